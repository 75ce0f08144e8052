"""A machine's matrix instructions, and GEMM kernels around them."""

import json
from typing import Any, Literal

from . import _native, _values
from ._errors import call_for_text
from ._native import lib
from ._values import StrPath


class MatrixReport(dict[str, Any]):
    """What `shoal matrix --json` prints. `str` gives what it prints otherwise: tables, or a kernel."""

    _text = ""

    def __str__(self) -> str:
        return self._text


def matrix(
    machine: StrPath,
    form: str | None = None,
    *,
    wave: int | None = None,
    cost: tuple[int, int, int] | None = None,
    gemm: tuple[int, int, int] | None = None,
    unsigned: Literal["a", "b", "both"] | None = None,
    transposed_b: bool = False,
    accumulators: Literal["agpr", "vgpr"] | None = None,
) -> MatrixReport:
    """Lists forms, or describes one. Given (M, N, K), `cost` prices a product and `gemm` makes its kernel."""
    if cost and gemm:
        raise ValueError("give either cost or gemm")
    if not gemm and (unsigned or transposed_b or accumulators):
        raise ValueError("unsigned, transposed_b and accumulators are for gemm")
    _values.choice("unsigned", unsigned, (None, "a", "b", "both"))
    m, n, k = (_values.count("a size", size) for size in gemm or cost or (None, None, None))
    options = _native.MatrixOptions(
        form=_values.optional_text(form),
        wave_size=_values.count("wave", wave),
        m=m,
        n=n,
        k=k,
        a_is_unsigned=unsigned in ("a", "both"),
        b_is_unsigned=unsigned in ("b", "both"),
        b_is_transposed=transposed_b,
        accumulators=_values.choice("accumulators", accumulators, _native.ACCUMULATORS),
    )

    def ask(kind: str) -> str:
        function = lib.shoal_matrix_gemm if gemm else lib.shoal_matrix_report
        text = call_for_text(function, _values.text(machine), options, list(_native.REPORTS).index(kind))
        return text.decode(errors="replace")

    report = MatrixReport(json.loads(ask("json")))
    report._text = report["assembly"] if gemm else ask("text")
    return report
