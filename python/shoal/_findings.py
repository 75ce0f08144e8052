"""What a checker finds in a compute kernel, or in MN-Core 2 assembly."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from ._errors import ShoalError


@dataclass(frozen=True)
class Finding:
    """One kind of fault on one line. The message describes the first of `count` times.

    A kernel's `kind` is out_of_range, divergent_barrier, race, uninitialized, undefined_shuffle,
    undefined_shift, divergent_matrix or subgroup_size. In assembly it is the rule that is broken.
    """

    __module__ = "shoal"

    kind: str
    message: str
    file: str
    line: int | None
    source_line: str | None
    count: int


class CheckError(ShoalError):
    """What `check` found. The message and the place are those of the first of the `findings`."""

    __module__ = "shoal"

    findings: Sequence[Finding] = ()

    @classmethod
    def _of(cls, findings: Sequence[Finding]) -> Self:
        first = findings[0]
        error = cls(first.message, first.file, first.line, None, first.source_line)
        error.findings = findings
        return error
