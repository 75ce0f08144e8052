"""Joins the baker's module, src/page/web and the licences into one HTML file, for cmake/Page.cmake.

usage: page.py MODULE.wasm SOURCES VERSION OUTPUT.html
"""

import base64
import hashlib
import html
import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
WEB = ROOT / "src/page/web"
WEBGL = ROOT / "src/bake/hosts/webgl"
DEBIAN = Path("/usr/share")

# A page that is opened as a file may not import modules, so the scripts of each list share one scope.
PAGE_SCRIPTS = ["words.js", "jobs.js", "files.js", "guesses.js", "inputs.js", "form.js", "main.js"]
WORKER_SCRIPTS = ["trial.js", "worker.js"]


def read(path: Path) -> str:
    return path.read_text(encoding="utf-8")


def fill(template: str, **blanks: str) -> str:
    return re.sub(r"\{\{(\w+)\}\}", lambda blank: blanks[blank[1]], template)


def runtime() -> str:
    """The WebGL host's module, as a function of the model that a bake would put into it."""
    body = fill(read(WEBGL / "network.js"), model="model").replace("\nexport ", "\n")
    return f"function runtimeFor(model) {{\n{body}\nreturn {{ createNetwork, Network }};\n}}\n"


def script(*parts: Path) -> str:
    text = "\n".join([runtime(), *map(read, parts)])
    assert not re.search("</script|<!--", text, re.IGNORECASE)
    return text


def licences(sources: Path) -> str:
    """Debian's copyright files name every author. The common licences that they refer to come last."""
    files = {"shoal": ROOT / "LICENSE"}
    files |= {folder.name: folder / "debian/copyright" for folder in sorted(sources.iterdir())}
    files |= {
        "ONNX's schema": DEBIAN / "doc/libonnx-dev/copyright",
        "wasi-libc": DEBIAN / "doc/wasi-libc/copyright",
        "LLVM's compiler-rt": DEBIAN / "doc/libclang-rt-19-dev-wasm32/copyright",
        "Apache License 2.0": DEBIAN / "common-licenses/Apache-2.0",
        "CC0 1.0": DEBIAN / "common-licenses/CC0-1.0",
    }
    return "\n".join(
        f'<details><summary>{name}</summary><pre tabindex="0">{html.escape(read(path))}</pre></details>'
        for name, path in files.items()
    )


def digest(text: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()


def main(module: str, sources: str, version: str, output: str) -> None:
    style = read(WEB / "page.css")
    code = script(WEBGL / "viewer.js", *(WEB / name for name in PAGE_SCRIPTS))
    page = fill(
        read(WEB / "page.html"),
        version=version,
        style=style,
        style_digest=digest(style),
        script=code,
        script_digest=digest(code),
        worker=script(*(WEB / name for name in WORKER_SCRIPTS)),
        module=base64.b64encode(Path(module).read_bytes()).decode(),
        licences=licences(Path(sources)),
    )
    Path(output).write_text(page, encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
