"""What the tests of commands and media share: small shaders, ffmpeg, and processes that run for a while."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from tests.helpers import SHOAL, Shoal, require_tool

T = TypeVar("T")

AWKWARD_NAMES = ["two words", "海の絵", "-dash", "pipe:0", "100%", "a,b=c", "$(x);'\""]


def image(color: str, before: str = "") -> str:
    """A shader that paints an expression, in which `p` is the pixel's position."""
    return f"{before}\nvoid mainImage(out vec4 color, vec2 p) {{ color = {color}; }}\n"


GRADIENT = image("vec4(p / iResolution.xy, 0.25, 0.5)")
ENDLESS = (
    "void mainImage(out vec4 c, vec2 p) { c = vec4(p, 0, 1); while (c.x > -1.0) c.x = abs(sin(c.x)); }\n"
)


def gradient(width: int, height: int) -> NDArray[np.float64]:
    """What GRADIENT draws, top row first."""
    x, y = np.meshgrid((np.arange(width) + 0.5) / width, (np.arange(height)[::-1] + 0.5) / height)
    return np.stack([x, y, np.full_like(x, 0.25), np.full_like(x, 0.5)], axis=-1)


def ffmpeg(*arguments: object, data: bytes = b"") -> bytes:
    command = [require_tool("ffmpeg"), "-v", "error", "-y", *map(str, arguments)]
    return subprocess.run(command, input=data, stdout=subprocess.PIPE, check=True).stdout


def names_in(folder: Path) -> set[str]:
    return {path.name for path in folder.iterdir()}


@contextmanager
def running(
    shoal: Shoal, *arguments: object, env: Mapping[str, str] | None = None, nohup: bool = False
) -> Iterator["subprocess.Popen[str]"]:
    """Starts a command, with its messages on a pipe, and kills it if the test leaves it running.

    An ignored SIGHUP is inherited, so it is set either way: the tests may themselves run under nohup.
    """
    with subprocess.Popen(
        ["env", "--ignore-signal=HUP" if nohup else "--default-signal=HUP", SHOAL, *map(str, arguments)],
        cwd=shoal.folder,
        env={**os.environ, **(env or {})},
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_for(condition: Callable[[], T], what: str, seconds: float = 30) -> T:
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return result


def peak_megabytes(shoal: Shoal, *arguments: object) -> float:
    """The most memory that a command, or any one of its children, held at once."""
    # A child's peak starts at its parent's, so a small process starts the command, and not pytest.
    script = """if True:
        import os, sys
        _, status, usage = os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)
        print(status, usage.ru_maxrss)"""
    command = [sys.executable, "-S", "-c", script, str(SHOAL), *map(str, arguments)]
    status, kibibytes = map(int, subprocess.check_output(command, cwd=shoal.folder).split()[-2:])
    assert status == 0
    return kibibytes / 1024
