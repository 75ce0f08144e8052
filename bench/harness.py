"""Runs the shoal program and compares pictures, for the runners here and for the tests.

The program is $SHOAL, or build/shoal. Mesa's two software drivers are reached through `--device gl`.
"""

import math
import os
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

ROOT = Path(__file__).resolve().parent.parent
SHOAL = Path(os.environ.get("SHOAL", ROOT / "build" / "shoal")).resolve()
MESA_DRIVERS = ("llvmpipe", "softpipe")

Picture = NDArray[np.float32]


class ShoalFailedError(Exception):
    """The program ended with a status other than 0; a negative one is a signal."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(f"status {status}: {message}")
        self.status = status
        self.message = message


def device_options(device: str) -> list[str]:
    return ["--device", "gl" if device in MESA_DRIVERS else device]


def device_environment(device: str) -> dict[str, str]:
    """Picks the Mesa driver even where there is a GPU, and keeps compiled shaders out of every cache."""
    environment = {"SHOAL_CACHE": "off"}
    if device in MESA_DRIVERS:
        environment |= {
            "GALLIUM_DRIVER": device,
            "LIBGL_ALWAYS_SOFTWARE": "true",
            "MESA_SHADER_CACHE_DISABLE": "true",
        }
    return environment


def run(
    *arguments: object,
    env: Mapping[str, str] | None = None,
    cwd: Path | None = None,
    timeout: float = 120,
) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [SHOAL, *map(str, arguments)],
        env={**os.environ, **(env or {})},
        cwd=cwd,
        timeout=timeout,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        check=False,
    )


def run_on(device: str, *arguments: object, timeout: float = 120) -> str:
    """Runs a command on `cpu`, `interp`, `llvmpipe` or `softpipe`, and returns its standard output."""
    result = run(*arguments, *device_options(device), env=device_environment(device), timeout=timeout)
    if result.returncode != 0:
        raise ShoalFailedError(result.returncode, result.stderr.strip())
    return result.stdout


def render(
    shader: Path, *options: object, size: str = "13x9", device: str = "cpu", timeout: float = 120
) -> Picture:
    """Returns the unclamped picture as [height, width, 4], top row first."""
    with tempfile.TemporaryDirectory(prefix="shoal-") as folder:
        output = Path(folder) / "picture.npy"
        run_on(device, "render", shader, "-o", output, "--size", size, *options, timeout=timeout)
        picture: Picture = np.load(output)
    return picture


def displayed(picture: Picture) -> NDArray[np.uint8]:
    """The 8-bit RGB that a screen would show."""
    colour = np.clip(np.nan_to_num(picture[..., :3]), 0, 1)
    return np.rint(colour * 255).astype(np.uint8)


def psnr(first: Picture, second: Picture) -> float:
    """Peak signal-to-noise ratio of two pictures as displayed, in dB; infinite when they are equal."""
    if first.shape[:-1] != second.shape[:-1]:
        raise ValueError(f"the pictures differ in size: {first.shape} and {second.shape}")
    error = float(np.mean((displayed(first).astype(np.float64) - displayed(second)) ** 2))
    return 10 * math.log10(255**2 / error) if error else math.inf
