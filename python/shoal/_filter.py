"""Applying a shader to pictures and clips."""

from collections.abc import Iterable
from typing import Unpack

from . import _values
from ._options import Options, Source
from ._output import Encoding, Format
from ._shader import Shader
from ._values import StrPath


class FilterOptions(Options, Encoding, total=False):
    """The options of any shader, and those of the file."""


def split_options(
    inputs: StrPath | Iterable[StrPath], output: StrPath, duration: float | None, given: FilterOptions
) -> tuple[Options, Encoding]:
    """The pixels' type is left to follow the first input, unless the file decides it."""
    _values.check_keywords(given, FilterOptions.__annotations__)
    options, encoding = Options(), Encoding()
    for key, value in given.items():
        (encoding if key in Encoding.__annotations__ else options)[key] = value  # type: ignore[literal-required]
    options["footage"] = _values.listed(inputs)
    if not options["footage"]:
        raise ValueError("a filter needs a picture or a clip")
    if duration is not None:
        options["overlap"] = _values.positive("duration", duration)
    form, depth = Format.of(output), encoding.get("depth")
    options["dtype"] = form.dtype_for(depth) if depth or form.dtype != "uint8" else None
    return options, encoding


def filter(  # noqa: A001, as the command is named
    source: Source,
    inputs: StrPath | Iterable[StrPath],
    output: StrPath,
    *,
    frame: int | None = None,
    frames: int | range | None = None,
    duration: float | None = None,
    **options: Unpack[FilterOptions],
) -> None:
    """Writes what `shoal filter` does. `inputs` are pictures, sequences ("in%04d.png"), clips or sounds.

    The output keeps the first one's size, rate, length, depth, colour tags and sound, unless an option says
    otherwise. For a transition, `duration` is how long its two inputs overlap.
    """
    shader_options, encoding = split_options(inputs, output, duration, options)
    with Shader(source, **shader_options) as shader:
        shader.save(output, frame=frame, frames=frames, **encoding)
