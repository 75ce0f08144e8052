"""Runs the shoal program and compares pictures, for the tests and for the runners in bench/.

The program is $SHOAL, or build/shoal. Mesa's two software drivers are reached through `--device gl`.
"""

import math
import os
import re
import signal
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

    def __init__(self, device: str, status: int, message: str) -> None:
        super().__init__(f"status {status} on {device}: {message}")
        self.device = device
        self.status = status
        self.message = message

    @property
    def kind(self) -> str:
        """The cause without its place, names and numbers, so that like failures fall together."""
        if self.status < 0:
            return f"signal {signal.Signals(-self.status).name}"
        if re.search(r"timed out|time-out", self.message):
            return "time-out"
        lines = [line for line in self.message.splitlines() if not re.search(r"^\s|\b(warning|note):", line)]
        cause = re.sub(r"^(shoal: )?(.*?:\d+(:\d+)?: |\S*/[^:]*: )?", "", lines[0] if lines else "")
        cause = re.sub(r"\b\d+\b", "N", re.sub(r"(?<!\w)'[^']*'|\"[^\"]*\"", "'_'", cause))[:100]
        return cause if self.status == 1 else f"status {self.status}: {cause}"


def device_options(device: str) -> list[str]:
    return ["--device", "gl" if device.partition("@")[0] in MESA_DRIVERS else device]


def device_environment(device: str) -> dict[str, str]:
    """Picks the Mesa driver even where there is a GPU, and keeps compiled shaders out of every cache.

    `llvmpipe@PREFIX` is the driver of the Mesa that is installed under that folder.
    """
    environment = {"SHOAL_CACHE": "off"}
    driver, _, prefix = device.partition("@")
    if driver in MESA_DRIVERS:
        environment |= {
            "GALLIUM_DRIVER": driver,
            "LIBGL_ALWAYS_SOFTWARE": "true",
            "MESA_SHADER_CACHE_DISABLE": "true",
        }
    if prefix:
        environment |= {
            "LD_LIBRARY_PATH": f"{prefix}/lib",
            "__EGL_VENDOR_LIBRARY_FILENAMES": f"{prefix}/share/glvnd/egl_vendor.d/50_mesa.json",
        }
    return environment


def run(
    *arguments: object,
    env: Mapping[str, str] | None = None,
    cwd: Path | None = None,
    timeout: float = 120,
    program: Path = SHOAL,
) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [program, *map(str, arguments)],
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
    try:
        result = run(*arguments, *device_options(device), env=device_environment(device), timeout=timeout)
    except subprocess.TimeoutExpired:
        raise ShoalFailedError(device, 1, f"timed out, and was killed after {timeout:g} s") from None
    if result.returncode != 0:
        raise ShoalFailedError(device, result.returncode, result.stderr.strip())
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
