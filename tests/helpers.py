"""What the tests share, apart from the fixtures in conftest.py."""

import os
import shutil
import subprocess
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import pytest

from tests import harness
from tests.harness import ROOT, SHOAL, Picture, psnr

__all__ = [
    "ROOT",
    "SHARED",
    "SHOAL",
    "Shoal",
    "assert_green",
    "missing",
    "output_of",
    "psnr",
    "require_tool",
    "slow_after",
]

SHARED = ROOT.parent / "shared"


def missing(reason: str) -> NoReturn:
    """Skips a test that cannot run on this machine. In CI everything must be installed, so it fails."""
    if os.environ.get("CI") == "true":
        pytest.fail(reason)
    pytest.skip(reason)


def require_tool(name: str) -> str:
    return shutil.which(name) or missing(f"{name} is not installed")


def output_of(*command: object, **options: Any) -> str:
    """Runs another program, which must succeed. The options are those of subprocess.run."""
    result = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, timeout=300, check=False, **options
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return str(result.stdout)


def slow_after(count: int, cases: Iterable[object]) -> list[object]:
    """Parameters for many cases of one feature. The first few are quick, and only they are sanitized."""
    marks = [pytest.mark.slow, pytest.mark.unsanitized]
    return [case if index < count else pytest.param(case, marks=marks) for index, case in enumerate(cases)]


def assert_green(picture: Picture) -> None:
    """A self-checking shader paints every pixel pure green; any other colour says which check failed."""
    wrong = np.argwhere(np.any(picture[..., :3] != (0, 1, 0), axis=-1))
    if len(wrong):
        row, column = wrong[0]
        pixel = f"{column},{len(picture) - 1 - row}"
        pytest.fail(f"{len(wrong)} pixels are not green; pixel {pixel} is {picture[row, column]}")


class Shoal:
    """Runs the program in a test's own temporary folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def __call__(
        self,
        *arguments: object,
        status: int = 0,
        env: Mapping[str, str] | None = None,
        timeout: float = 120,
    ) -> subprocess.CompletedProcess[str]:
        """Runs a command and checks its exit status."""
        result = harness.run(*arguments, env=env, cwd=self.folder, timeout=timeout)
        assert result.returncode == status, f"status {result.returncode}, not {status}:\n{result.stderr}"
        return result

    def write(self, name: str, content: str | bytes) -> Path:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def render(
        self, shader: Path | str, *options: object, size: str = "13x9", device: str = "cpu"
    ) -> Picture:
        """Renders a file, or source text, to float32 [height, width, 4], top row first.

        The device is `cpu`, `interp`, `llvmpipe` or `softpipe`. Paths in the options must be absolute.
        """
        path = shader if isinstance(shader, Path) else self.write("shader.glsl", shader)
        return harness.render(path, *options, size=size, device=device)
