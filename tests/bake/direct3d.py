"""Microsoft's HLSL compiler, FXC, and Direct3D 11 under Wine, as a device for unity_player.py.

./dev installs FXC in a folder of the virtual environment, from requirements-fxc.txt. Direct3D is Wine's, over
Vulkan on lavapipe.
"""

import contextlib
import fcntl
import itertools
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tests.bake.unity_player import UNITY_DECLARATIONS, Node, Package
from tests.display import virtual_display
from tests.helpers import missing, require_tool

COMPILER_FOLDER = Path(sys.prefix) / "fxc"


@dataclass
class Texture:
    number: int
    size: tuple[int, int]
    dtype: str


class Direct3D:
    def __init__(self, process: subprocess.Popen[str], data: Path) -> None:
        self.process, self.data = process, data
        self.numbers = itertools.count()
        self.programs: dict[str, tuple[int, str]] = {}

    def ask(self, *words: object) -> str:
        assert self.process.stdin and self.process.stdout
        print(*words, file=self.process.stdin, flush=True)
        answer = ""
        while (line := self.process.stdout.readline()) != "done\n":
            assert line, f"it ended at '{words[0]}': {answer}"
            answer += line
        return answer

    def complaints(self, source: str) -> str:
        """FXC's errors and warnings for both stages of a pass."""
        if source not in self.programs:
            # Unity reads its own pragmas, and does not pass them on.
            self.data.write_text(
                UNITY_DECLARATIONS + re.sub("#pragma (target|vertex|fragment)", "//", source)
            )
            number = len(self.programs)
            self.programs[source] = (number, self.ask("compile", number))
        return self.programs[source][1]

    def compile(self, package: Package) -> list[str]:
        """The complaints about each pass that draws any, each with the line that it is about."""
        found = []
        for shader in package.shaders():
            for number, source in enumerate(filter(None, package.passes(shader))):
                if said := self.complaints(source):
                    lines = (UNITY_DECLARATIONS + source).splitlines()
                    quoted = [lines[int(line) - 1] for line in re.findall(r"pass\((\d+),", said)]
                    found.append("\n".join([f"{shader}, pass {number}:", said.strip(), *quoted, ""]))
        return found

    def upload(self, texels: NDArray[Any], dtype: str = "f4") -> Texture:
        texture = Texture(next(self.numbers), (texels.shape[1], texels.shape[0]), dtype)
        self.data.write_bytes(texels.astype(dtype).tobytes())
        self.ask("texture", texture.number, *texture.size, 4 * np.dtype(dtype).itemsize)
        return texture

    def read(self, texture: Texture) -> bytes:
        self.ask("read", texture.number)
        return self.data.read_bytes()

    def copy(self, target: Texture, source: Texture) -> None:
        self.ask("copy", target.number, source.number)

    def draw(self, source: str, target: Texture, textures: Node, values: Node) -> None:
        assert "error" not in self.complaints(source), self.complaints(source)
        program = self.programs[source][0]
        for name, texture in textures.items():
            self.ask("bind", program, texture.number, name)
        to_world = np.reshape(values["unity_ObjectToWorld"], (4, 4))
        vectors = [values["_ScreenParams"], values["unity_OrthoParams"], (*values["_WorldSpaceCameraPos"], 0)]
        self.data.write_bytes(np.vstack([*vectors, to_world.T]).astype("f4").tobytes())
        self.ask("draw", program, target.number)


@contextlib.contextmanager
def direct3d(renderer: str = "vulkan") -> Iterator[Direct3D]:
    """With the renderer "gl", Wine 8 gets depthwise convolutions wrong. One runs at a time."""
    library = next(COMPILER_FOLDER.rglob("d3dcompiler_47.dll"), None)
    if not library:
        missing("FXC is not installed; ./dev test --slow installs it")
    compiler, wine = map(require_tool, ("x86_64-w64-mingw32-gcc", "wine"))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "fxc.dll").write_bytes(library.read_bytes())
        source = Path(__file__).with_suffix(".c")
        flags = ["-Wall", "-Wextra", "-Werror", "-ld3d11"]
        subprocess.run([compiler, source, *flags, "-o", folder / "direct3d.exe"], check=True)
        environment = os.environ | {
            "WINEPREFIX": str(COMPILER_FOLDER / "wine"),  # 700 MB, so it is made once
            "WINEDEBUG": "-all",
            "WINEDLLOVERRIDES": "mscoree,mshtml,winemenubuilder.exe=",  # no downloads or desktop entries
            "WINE_D3D_CONFIG": f"csmt=0,renderer={renderer}",
        }
        # Wine's own processes keep the display, so the next run must not meet them.
        script = f"{wine} direct3d.exe; wineserver --kill; wineserver --wait"
        with (COMPILER_FOLDER / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            with (
                virtual_display(1280, 1024) as display,
                subprocess.Popen(
                    ["sh", "-c", script],
                    cwd=folder,
                    env=environment | {"DISPLAY": display},
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    text=True,
                ) as process,
            ):
                yield Direct3D(process, folder / "data")
