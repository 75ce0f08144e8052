"""The installed program and library and the Debian package, used as install.md and c-api.md say."""

import os
import re
import shlex
import shutil
import subprocess

import numpy as np
import pytest
from PIL import Image

from tests.helpers import ROOT, SHOAL, output_of, require_tool

pytestmark = pytest.mark.unsanitized
BUILD = SHOAL.parent


def follow(page, home):
    """Runs a page's commands, apart from those that build shoal itself, need root or install a wheel."""
    blocks = re.findall(r"(?<!-->\n)```sh\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)
    lines = [
        line for line in "".join(blocks).splitlines() if not line.startswith(("cmake -B build ", "sudo "))
    ]
    environment = os.environ | {"HOME": str(home), "PATH": f"{home}/.local/bin:{os.environ['PATH']}"}
    output_of("bash", "-euc", "\n".join(lines), cwd=home, env=environment)


def picture(path):
    return np.asarray(Image.open(path).convert("RGB"))


@pytest.fixture
def kept_manifest():
    """Installing overwrites the list of files by which the developer's own installation is removed."""
    path = BUILD / "install_manifest.txt"
    earlier = path.read_bytes() if path.exists() else None
    yield
    path.unlink(missing_ok=True)
    if earlier is not None:
        path.write_bytes(earlier)


@pytest.mark.slow
def test_the_installation_guides(shoal, kept_manifest):
    """One test, since the steps build on each other."""
    for tool in ("dpkg-shlibdeps", "file", "pkg-config"):
        require_tool(tool)
    home = shoal.folder
    (home / "build").symlink_to(BUILD)
    shutil.copytree(ROOT / "examples", home / "examples")
    follow("guides/install.md", home)
    follow("reference/c-api.md", home)

    shoal("render", "examples/ocean.glsl", "--time", 10, "-o", "large.png")
    shoal("render", "examples/ocean.glsl", "--time", 10, "--size", "640x360", "-o", "small.png")
    assert np.array_equal(picture(home / "ocean.png"), picture(home / "large.png"))
    for name in ("first.ppm", "second.ppm"):
        assert np.array_equal(picture(home / name), picture(home / "small.png"))

    check_moved_prefix((home / ".local").rename(home / "moved prefix"))
    check_package(next(home.glob("shoal_*.deb")), home / "unpacked")


def check_moved_prefix(prefix):
    for path in prefix.rglob("*"):
        if path.suffix in (".pc", ".cmake"):
            assert str(ROOT) not in path.read_text()
    for path in (prefix / "bin/shoal", prefix / "lib/libshoal.so"):
        assert str(BUILD) not in output_of("readelf", "--dynamic", path).replace(str(path), "")
    assert f"{prefix}/" in output_of("ldd", prefix / "bin/shoal")
    examples = prefix / "share/doc/shoal/examples"
    output_of(prefix / "bin/shoal", "bake", examples / "upscaler/upscaler.onnx", "-o", prefix / "baked")
    assert "rdna3" in output_of(prefix / "bin/shoal", "machines")


def check_package(package, folder):
    def names(field):
        return set(re.findall(r"(?:^|, )(\S+?)(?=[ ,\n])", output_of("dpkg-deb", "--field", package, field)))

    assert {"libc6", "libpng16-16", "libjansson4"} <= {name.removesuffix("t64") for name in names("Depends")}
    llvm = next(name for name in names("Depends") if name.startswith("libllvm")).removeprefix("libllvm")
    assert {f"llvm-{llvm}", "ffmpeg", "libsdl2-2.0-0", "libegl1"} <= names("Recommends")
    output_of("dpkg-deb", "--extract", package, folder)
    for path in ("man/man1/shoal.1.gz", "zsh/vendor-completions/_shoal", "doc/shoal/copyright"):
        assert (folder / "usr/share" / path).is_file()
    example = folder / "usr/share/doc/shoal/examples/pool.glsl"
    output_of(folder / "usr/bin/shoal", "render", example, "--size", "32x18", "-o", folder / "pool.png")
    assert picture(folder / "pool.png").std() > 10


def test_the_guide_quotes_the_example():
    quoted = re.findall(r"```c\n(.*?)```", (ROOT / "docs/reference/c-api.md").read_text(), re.DOTALL)[0]
    assert " ".join(quoted.split()) in " ".join((ROOT / "examples/c/render.c").read_text().split())


def test_exactly_the_declared_functions_are_exported():
    declarations = output_of("cc", "-E", "-P", *ROOT.glob("include/*.h"))
    listing = output_of("nm", "--dynamic", "--defined-only", BUILD / "lib/libshoal.so.0")
    exported = {line.split()[-1].split("@")[0] for line in listing.splitlines()} - {"SHOAL_0"}
    assert exported == set(re.findall(r"\b(shoal_\w+)\(", declarations))


def test_the_librarys_own_code_calls_nothing_that_prints_or_exits():
    listing = output_of("nm", "--undefined-only", "--print-file-name", BUILD / "libshoal.a")
    uses = set(re.findall(r":(\w+)\.c\.o: +U (\S+)", listing))
    uses.remove(("isolate", "_exit"))  # ends the copy of the process that it made, never the caller's
    used = {name for _, name in uses}
    assert "malloc" in used
    banned = r"(__)?(std(out|err)|v?printf|puts|putchar|perror|v?(err|warn)x?|(_|quick_)?[eE]xit)(_chk)?"
    assert [name for name in used if re.fullmatch(banned, name)] == []


@pytest.mark.parametrize("language", [("c", "-std=c99"), ("c++", "-std=c++11")], ids=["c", "c++"])
def test_each_header_compiles_alone(language):
    output_of(
        "cc",
        "-x",
        *language,
        "-fsyntax-only",
        "-Wall",
        "-Wextra",
        "-pedantic",
        "-Werror",
        *ROOT.glob("include/*.h"),
    )


def test_every_missing_library_is_named_at_once(tmp_path):
    hidden = [f"-DCMAKE_FIND_ROOT_PATH_MODE_{kind}=ONLY" for kind in ("INCLUDE", "LIBRARY")]
    command = ["cmake", f"-S{ROOT}", f"-B{tmp_path}", f"-DCMAKE_FIND_ROOT_PATH={tmp_path}", *hidden]
    command += ["-DLLVM_CONFIG=/bin/false", "-DSHOAL_TESTS=ON"]
    environment = os.environ | {"PKG_CONFIG_LIBDIR": str(tmp_path), "PKG_CONFIG_PATH": ""}
    result = subprocess.run(command, capture_output=True, text=True, env=environment, check=False)
    assert result.returncode != 0
    assert result.stderr.count("CMake Error") == 1
    advised = set(re.findall(r"apt-get install (.*)", result.stderr)[0].split())
    installed_by_dev = set(
        re.findall(r"^build_packages=\((.*?)\)", (ROOT / "dev").read_text(), re.M | re.S)[0].split()
    )
    programs = {"gcc", "g++", "cmake", "ninja-build", "pkgconf", "protobuf-c-compiler"}
    assert advised == installed_by_dev - programs | {"libcmocka-dev"}


def test_the_man_page_has_every_command_and_option(shoal):
    source = shoal("--generate", "man").stdout
    command = [require_tool("groff"), "-man", "-ww", "-Tascii", "-P-cbou", "-rLL=200n"]
    result = subprocess.run(command, input=source, capture_output=True, text=True, check=True)
    assert not result.stderr
    for name in re.findall(r"^  ([a-z]+)  +[A-Z]", shoal("--help").stdout, re.MULTILINE):
        assert f"\n   shoal {name} " in result.stdout
        for option in re.findall(r"^  (-[-\w]+)", shoal(name, "--help").stdout, re.MULTILINE):
            assert re.search(rf"^ +{option}\b", result.stdout, re.MULTILINE)
    variables = {
        name for path in ROOT.glob("src/**/*.c") for name in re.findall(r'\("(SHOAL_\w+)"', path.read_text())
    }
    assert [name for name in variables if name not in result.stdout] == []
    shoal("--generate", "csh", status=2)


COMPLETIONS = {
    "rend": "render",
    "render --thr": "render --threads",
    "render --device in": "render --device interp",
    "render --math=p": "render --math=precise",
    "export --to to": "export --to torch",
    "analyze --machine mi100,h": "analyze --machine mi100,h100",
    "render oc": "render ocean.glsl",
    "render --channel 0=oc": "render --channel 0=ocean.glsl",
    "render -I o": "render -I other/",
    "render --time oc": "render --time oc",
}
# Each shell loads the script, and makes Ctrl-T print the line and clear it.
SHELLS = {
    "bash": (
        ["--norc"],
        """source <(shoal --generate bash); bind -x '"\\C-t": echo "<$READLINE_LINE>"; READLINE_LINE='""",
    ),
    "zsh": (
        ["-f"],
        "autoload -U compinit; compinit -uD; source <(shoal --generate zsh); "
        """show() { print "<$BUFFER>"; BUFFER= }; zle -N show; bindkey '^T' show""",
    ),
    "fish": (
        ["--no-config", "--private"],
        """shoal --generate fish | source; bind \\ct 'echo "<"(commandline)">"; commandline ""'""",
    ),
}


@pytest.mark.parametrize("shell", SHELLS)
def test_completion_in_a_terminal(shoal, shell):
    options, setup = SHELLS[shell]
    shoal.write("ocean.glsl", "")
    shoal.write("other/file", "")
    typed = f"{setup}\n" + "".join(f"shoal {line}\t\x14" for line in COMPLETIONS) + "exit\n"
    command = shlex.join([require_tool(shell), *options, "-i"])
    environment = os.environ | {
        "PATH": f"{BUILD}:{os.environ['PATH']}",
        "HOME": str(shoal.folder),
        "TERM": "xterm",
    }
    screen = output_of("script", "-qec", command, "/dev/null", input=typed, cwd=shoal.folder, env=environment)
    assert re.findall(r"<shoal ([^<>]*?) ?>", screen) == list(COMPLETIONS.values())
