"""Real mpv on llvmpipe, in a window that nobody sees."""

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from tests.display import virtual_display
from tests.helpers import require_tool

SCREENSHOT = """
mp.register_event("playback-restart", function()
    mp.commandv("screenshot-to-file", mp.get_opt("shown"), "window")
    mp.command("quit")
end)
"""

# Whatever mpv's version, it then does nothing to the picture but scale it bilinearly.
PLAIN = """--no-config --gpu-sw=yes --gpu-context=x11egl --no-keepaspect --no-osc --no-audio --dither=no
    --scale=bilinear --cscale=bilinear --dscale=bilinear --correct-downscaling=no --linear-downscaling=no
    --sigmoid-upscaling=no --msg-level=all=error"""


def play(
    shader: Path, video: Path, size: tuple[int, int], options: Sequence[str], output: str = "gpu"
) -> None:
    """The window's `size` is a width and a height. mpv only logs a faulty shader, so look at the pixels."""
    window = [f"--vo={output}", f"--geometry={size[0]}x{size[1]}", f"--glsl-shader={shader}"]
    environment = os.environ | {"allow_glsl_extension_directive_midshader": "true"}  # as other drivers do
    with virtual_display(max(size[0], 640), max(size[1], 480)) as display:
        subprocess.run(
            [require_tool("mpv"), *PLAIN.split(), *window, *options, "--", video],
            env=environment | {"DISPLAY": display},
            stdin=subprocess.DEVNULL,
            check=True,
            timeout=600,
        )


def screenshot(
    shader: Path, video: Path, size: tuple[int, int], *options: str, output: str = "gpu"
) -> NDArray[np.uint8]:
    """The window's RGB at the first frame."""
    with TemporaryDirectory() as folder:
        script, shown = Path(folder, "screenshot.lua"), Path(folder, "shown.png")
        script.write_text(SCREENSHOT)
        taking = ["--pause", f"--script={script}", f"--script-opts=shown={shown}"]
        play(shader, video, size, [*taking, *options], output)
        with Image.open(shown) as file:
            return np.asarray(file.convert("RGB"))
