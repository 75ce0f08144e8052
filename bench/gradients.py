"""What the runners for gradients share: the checkout's Python package, and the names to differentiate by."""

import contextlib
import os
import re
import sys
import warnings
from pathlib import Path

from bench.runners import render_passes
from tests.harness import ROOT

os.environ.setdefault("SHOAL_LIBRARY", str(ROOT / "build/lib/libshoal.so"))
sys.path.insert(0, str(ROOT / "python"))

import shoal

__all__ = ["free_names", "shoal"]

warnings.simplefilter("ignore", shoal.ShoalWarning)

_CONSTANT = re.compile(r"^(?:#define\s+(\w+)\s+-?\d*\.\d*\s*$|const\s+(?:float|vec[234])\s+(\w+)\s*=)", re.M)


def free_names(path: Path, most: int = 3) -> list[str]:
    """The first few float constants and macros of a shader or a Shadertoy project that can be freed."""
    text = path.read_text(errors="replace")
    if path.suffix == ".json":
        text = "\n".join(each["code"] for each in render_passes(path))
    names = []
    for name in list(dict.fromkeys(map("".join, _CONSTANT.findall(text))))[:most]:
        with (
            contextlib.suppress(shoal.ShoalError),
            shoal.Shader(path, free=name, size=(2, 2), device="interp"),
        ):
            names.append(name)
    return names
