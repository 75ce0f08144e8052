"""What a probe of one pixel is asked, and what it finds."""

import re
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _native, _values

Face: TypeAlias = Literal["+x", "-x", "+y", "-y", "+z", "-z"]

_NARROWED_VALUES = 1024


class Probe(dict[str, Any]):
    """What `shoal probe --json` prints. There a NaN or an infinity is text; in the arrays it is a number."""

    __module__ = "shoal"

    @property
    def color(self) -> NDArray[np.float32] | None:
        """RGBA as the shader gave it, or None if the pixel was discarded."""
        return None if self["discarded"] else np.array(self["color"], object).astype(np.float32)

    def history(self, variable: str, line: int | None = None) -> NDArray[np.float64]:
        """The values that one line gave a variable, a row for each. `line` chooses among several lines.

        Where there were more than the probe's `iterations`, the rows are the first ones and the last.
        """
        found = [
            each for each in self["variables"] if each["name"] == variable and line in (None, each["line"])
        ]
        if not found:
            where = f" from line {line}" if line else ""
            known = ", ".join(f"{each['name']} (line {each['line']})" for each in self["variables"][:20])
            raise KeyError(f"the probe has no value of {variable!r}{where}; it has: {known or 'none'}")
        if len(found) > 1:
            places = ", ".join(f"{each['file']}:{each['line']}" for each in found)
            raise ValueError(f"{variable!r} is assigned at {places}; choose one line")
        rows = [value["value"] for value in found[0]["values"]]
        if len({len(row) for row in rows}) > 1:
            raise ValueError(
                f"the line assigns parts of {variable!r} of several sizes; see probe['variables']"
            )
        return np.array(rows, object).astype(np.float64)


def native_options(
    pixel: tuple[int, int],
    frame: int,
    render_pass: str | None,
    face: Face,
    variable: str | None,
    file: str | None,
    line: int | None,
    iterations: int | None,
) -> _native.ProbeOptions:
    x, y = _values.pair("pixel", pixel, "x, y")
    return _native.ProbeOptions(
        _values.whole("x", x),
        _values.whole("y", y),
        _values.whole("frame", frame, most=_values.MAX_COUNT - 1),
        _values.optional_text(render_pass),
        _values.choice("face", face, ("+x", "-x", "+y", "-y", "+z", "-z")),
        # A part, such as hit.normal, stands for its whole variable.
        _values.optional_text(variable and re.split(r"[.[]", variable)[0]),
        _values.optional_text(file),
        _values.count("line", line),
        _values.count("iterations", iterations) or (_NARROWED_VALUES if variable or line else 0),
    )
