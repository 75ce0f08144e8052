"""A compiler between shaders and tensor programs.

>>> import shoal
>>> shoal.render("void mainImage(out vec4 c, vec2 p) { c = vec4(iTime); }", size=(4, 2), time=3).shape
(2, 4, 4)
"""

import importlib
from types import ModuleType
from typing import TYPE_CHECKING

from ._analyze import Analysis, analyze, machines
from ._bake import BakeSummary, bake
from ._checks import check, probe
from ._compare import Comparison, compare
from ._emulate import Emulation, emulate
from ._errors import ShoalError, ShoalWarning, TimedOutError
from ._export import ExportOptions, export
from ._filter import FilterOptions, filter  # noqa: A004
from ._findings import CheckError, Finding
from ._fit import Fit, fit
from ._gradient_check import GradientCheck, check_gradient
from ._kernel import Kernel, KernelOptions, dispatch, reference
from ._matrix import MatrixReport, matrix
from ._native import lib as _lib
from ._network import Detection, Network, Outputs, infer
from ._options import Channel, DeviceOptions, Options
from ._probe import Probe
from ._shader import Shader, render, save

__all__ = [
    "Analysis",
    "BakeSummary",
    "Channel",
    "CheckError",
    "Comparison",
    "Detection",
    "DeviceOptions",
    "Emulation",
    "ExportOptions",
    "FilterOptions",
    "Finding",
    "Fit",
    "GradientCheck",
    "Kernel",
    "KernelOptions",
    "MatrixReport",
    "Network",
    "Options",
    "Outputs",
    "Probe",
    "Shader",
    "ShoalError",
    "ShoalWarning",
    "TimedOutError",
    "analyze",
    "bake",
    "check",
    "check_gradient",
    "compare",
    "dispatch",
    "emulate",
    "export",
    "filter",
    "fit",
    "infer",
    "machines",
    "matrix",
    "probe",
    "reference",
    "render",
    "save",
]
__version__: str = _lib.shoal_version().decode()

if TYPE_CHECKING:
    from . import cluster as cluster
    from . import torch as torch
else:

    def __getattr__(name: str) -> ModuleType:
        """These are imported when first used, since Dask and PyTorch are optional and slow to load."""
        if name in ("cluster", "torch"):
            return importlib.import_module(f".{name}", __name__)
        raise AttributeError(f"module 'shoal' has no attribute {name!r}")
