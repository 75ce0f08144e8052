"""The library's errors as exceptions."""

import ctypes
import os
from collections.abc import Callable
from typing import Any, Literal, Self, TypeAlias, get_args

from . import _native
from ._native import lib

Kind: TypeAlias = Literal[
    "input", "argument", "unsupported", "limit", "file", "system", "memory", "interrupted",
    "timed_out", "internal", "assertion",
]  # fmt: skip

# The keyword for each field or function that the library names in its messages.
TERMS = {
    "ShoalAnimation.frame_count": "ramp_frames=",
    "ShoalKernelOptions.check": "check=True",
    "ShoalKernelOptions.constants": "uniforms=",
    "ShoalKernelOptions.ignored": "ignore=",
    "ShoalOptions.asserts": "asserts=",
    "ShoalOptions.channels": "channels=",
    "ShoalOptions.confine_dir": "confine=",
    "ShoalOptions.force": "force=True",
    "ShoalOptions.free_names": "free=",
    "ShoalOptions.include_dirs": "include_dirs=",
    "ShoalOptions.inputs": "shoal.filter",
    "ShoalOptions.max_iterations": "max_iterations=",
    "ShoalOptions.media_dir": "media=",
    "ShoalOptions.target": "target=",
    "ShoalOptions.duration": "duration=",
    "ShoalOptions.fps": "fps=",
    "ShoalOptions.width": "size=",
    "ShoalRenderOptions.frame_count": "frames=",
    "ShoalWriterOptions.encoder_options": "encoder=",
    "ShoalWriterOptions.first_frame": "frame=",
    "ShoalWriterOptions.mute": "mute=",
    "ShoalWriterOptions.sound_file": "sound=",
    "ShoalAnalyzeOptions.tiles": "tiles=",
    "ShoalFitOptions.bounds": "bounds=",
    "ShoalFitOptions.max_draws": "draws=",
    "ShoalTensorOptions.bit_cast": "bit_cast=",
    "ShoalTensorOptions.max_nodes": "max_nodes=",
    "ShoalTensorOptions.tile": "tile=",
    "ShoalBakeOptions.detect": "detect=",
    "ShoalBakeOptions.force": "force=True",
    "ShoalBakeOptions.samples": "samples=",
    "ShoalBakeOptions.constants": "constants=",
    "ShoalBakeOptions.shapes": "shape=",
    "ShoalBakeOptions.states": "states=",
    "ShoalPictureOptions.result_range": "result_range=",
    "ShoalPictureOptions.result": "result=",
    "SHOAL_DEVICE_CPU": 'device="cpu"',
    "SHOAL_DEVICE_INTERP": 'device="interp"',
    "SHOAL_HOST_GL": 'to="gl"',
    "shoal_bake()": "shoal.bake",
    "shoal_analysis_report()": "shoal.analyze",
    "shoal_export_vsm()": 'to="vsm"',
    "ShoalKernelOptions.entry": "entry=",
    "shoal_kernel_bind()": "buffers=",
    "shoal_kernel_dispatch()": "shoal.Kernel",
    "shoal_kernel_load()": "buffers=",
    "shoal_kernel_set()": "uniforms=",
    "shoal_matrix_report()": "shoal.matrix",
    "shoal_set_uniform()": "uniforms=",
}


def in_python_terms(message: bytes) -> str:
    text = message.decode(errors="replace")
    for in_c, in_python in TERMS.items():
        text = text.replace(in_c, in_python)
    return text


class ShoalError(Exception):
    """A call failed, for the reason that `kind` gives.

    `file`, `line`, `column` and `source_line` are None when they are not known.
    """

    __module__ = "shoal"

    def __init__(
        self,
        message: str,
        file: str | None = None,
        line: int | None = None,
        column: int | None = None,
        source_line: str | None = None,
        kind: Kind = "input",
    ) -> None:
        super().__init__(message, file, line, column, source_line)
        self.message = message
        self.file = file
        self.line = line
        self.column = column
        self.source_line = source_line
        self.kind = kind

    @classmethod
    def _from_native(cls, error: _native.Error) -> Self:
        return cls(
            in_python_terms(error.message),
            os.fsdecode(error.file) or None,
            error.line or None,
            error.column or None,
            error.source_line.decode(errors="replace") or None,
            get_args(Kind)[error.kind - 1],
        )

    def __str__(self) -> str:
        """As the command prints it: the place and the message, then the source line and a caret."""
        error = _native.Error(line=self.line or 0, column=self.column or 0)
        for field in ("message", "file", "source_line"):
            room = getattr(_native.Error, field).size - 1
            setattr(error, field, (getattr(self, field) or "").encode(errors="replace")[:room])
        text = lib.shoal_error_text(error, ctypes.create_string_buffer(_native.ERROR_TEXT_SIZE))
        return str(text.decode(errors="replace").rstrip("\n")) if self.file else self.message


class TimedOutError(ShoalError):
    """A call took longer than its `timeout`."""

    __module__ = "shoal"


class ShoalWarning(UserWarning):
    """What the command would print as a warning, such as that a stand-in replaces a missing texture."""

    __module__ = "shoal"


def call(function: Callable[..., Any], *arguments: object) -> Any:
    """Calls a function whose last argument is a ShoalError, and raises that if it fails."""
    error = _native.Error()
    result = function(*arguments, error)
    if not result:
        raise ShoalError._from_native(error)
    return result


def call_for_text(function: Callable[..., Any], *arguments: object) -> bytes:
    """The same for a function whose result is text that must be freed."""
    text = call(function, *arguments)
    try:
        return ctypes.string_at(text)
    finally:
        lib.shoal_free(text)
