"""Comparing two pictures, sequences or clips."""

import sys
from dataclasses import dataclass

from . import _native, _values
from ._errors import call
from ._handle import Handle, run_once
from ._native import lib
from ._values import StrPath


@dataclass(frozen=True)
class Comparison:
    """What `shoal compare --json` prints. It is true if the two agree, so it can be asserted.

    The figures from `psnr` on are None when the sizes differ.
    """

    __module__ = "shoal"

    agree: bool
    verdict: str  # agree, size, length, not_finite or values
    sizes: tuple[tuple[int, int], ...]
    frame_counts: tuple[int, ...]
    psnr: float | None = None
    mean_psnr: float | None = None
    worst_frame: int | None = None
    frames_failed: int | None = None
    differing_pixels: int | None = None
    not_finite_pixels: int | None = None
    max_difference: float | None = None
    pixel: tuple[int, int] | None = None
    channel: int | None = None

    def __bool__(self) -> bool:
        return self.agree


def compare(
    a: StrPath,
    b: StrPath,
    *,
    psnr: float = _native.DEFAULT_PSNR,
    diff: StrPath | None = None,
    timeout: float | None = None,
) -> Comparison:
    """Tells whether every frame of two files agrees to `psnr` dB. `diff` gets a picture of the difference."""
    options = _native.CompareOptions(psnr=psnr or sys.float_info.min, diff=_values.optional_text(diff))
    found = _native.Comparison()

    def work(handle: Handle) -> None:
        options.cancel = handle.cancel
        call(lib.shoal_compare, _values.text(a), _values.text(b), options, found)

    run_once(work, timeout)
    verdict = list(_native.VERDICTS)[found.verdict]
    sizes = tuple(zip(found.widths, found.heights, strict=True))
    if not found.frames_compared:
        return Comparison(False, verdict, sizes, tuple(found.frame_counts))
    return Comparison(
        verdict == "agree", verdict, sizes, tuple(found.frame_counts), found.psnr, found.mean_psnr,
        found.worst_frame, found.frames_failed, found.differing_pixels, found.not_finite_pixels,
        found.max_difference, (found.x, found.y), found.channel,
    )  # fmt: skip
