"""Ramps and scripts, as the library takes them."""

import ctypes
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _native, _values
from ._output import frame_range
from ._values import StrPath


def is_text(script: StrPath) -> bool:
    """A script's text has a line for its version, and no path has a line end."""
    return isinstance(script, str) and "\n" in script


def _ramp(name: str, ends: tuple[ArrayLike, ArrayLike]) -> _native.Ramp:
    what = f"the ramp of {name!r}"
    if not isinstance(ends, tuple | list) or len(ends) != 2:
        raise TypeError(f"{what} must be (start, end), not {ends!r}")
    start, end = (_values.numbers(what, one).astype(np.float64).ravel() for one in ends)
    if start.size != end.size:
        raise ValueError(f"{what} has {start.size} numbers at its start, but {end.size} at its end")
    # Unlike an address, a pointer keeps what it points to alive.
    start_at, end_at = (
        ctypes.cast((ctypes.c_double * one.size)(*one), ctypes.c_void_p) for one in (start, end)
    )
    return _native.Ramp(_values.text(name), start_at, end_at, start.size)


def native(
    script: StrPath | None,
    ramps: Mapping[str, tuple[ArrayLike, ArrayLike]] | None,
    frames: int | range | None,
) -> Any:
    """A pointer for ShoalOptions.animation, or None."""
    if script is None and not ramps:
        return None
    if not isinstance(ramps or {}, Mapping):
        raise TypeError("ramps must be a dict by name, as in {'gain': (0, 1)}")
    listed = [_ramp(name, ends) for name, ends in (ramps or {}).items()]
    span = range(0) if frames is None else frame_range(frames)
    animation = _native.Animation(
        ramps=(_native.Ramp * len(listed))(*listed),
        ramp_count=len(listed),
        first_frame=span.start,
        frame_count=len(span),
    )
    if script is not None and is_text(script):
        animation.script, animation.script_text = b"<script>", _values.text(script)
    elif script is not None:
        animation.script = _values.text(script)
    return ctypes.pointer(animation)
