"""Checking and running MN-Core 2 assembly, with arrays in the board's memories."""

from collections.abc import Mapping
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _native, _options, _values
from ._errors import call
from ._findings import CheckError, Finding
from ._handle import Closable, Handle
from ._native import lib
from ._options import Source
from ._values import StrPath

Memory: TypeAlias = Literal["grf0", "grf1", "lm0", "lm1", "l1bm", "l2bm", "pdm", "dram"]
Place: TypeAlias = Memory | tuple[Memory, int]

_PES = 4096
_COPIES = {"grf0": _PES, "grf1": _PES, "lm0": _PES, "lm1": _PES, "l1bm": 64, "l2bm": 8, "pdm": 4, "dram": 4}
_WORD_BYTES = 4


def _locate(place: Place) -> tuple[int, int, int]:
    """The kind of memory as the library numbers it, how many of them a board has, and the address."""
    name, address = place if isinstance(place, tuple) and len(place) == 2 else (place, 0)
    kind = _values.choice("a memory", name, _native.MEMORIES)
    return kind, _COPIES[str(name)], _values.whole("an address", address)


def _on_board(what: str, dtype: DTypeLike) -> np.dtype[Any]:
    """The board puts the upper half of a long word first, so its memories read as big-endian bytes."""
    found = np.dtype(dtype)
    if found.kind not in "iuf" or found.itemsize > 8:
        raise TypeError(f"{what} must be integers or floats of at most 64 bits, not {found}")
    return found.newbyteorder(">")


def _words(place: Place, value: ArrayLike) -> NDArray[np.uint32]:
    """A row for each memory that is to be written."""
    what, copies = f"the input for {place!r}", _locate(place)[1]
    if not isinstance(value, np.ndarray | np.generic):
        raise TypeError(f"{what} must be a NumPy array, since its dtype says which bits are stored")
    array = np.ascontiguousarray(value, _on_board(what, value.dtype))
    if not array.size or array.shape[-1] * array.itemsize % _WORD_BYTES:
        raise ValueError(
            f"{what} must fill whole words of 32 bits, unlike {array.shape[-1]} of {value.dtype}"
        )
    rows = array.reshape(-1, array.shape[-1]).view(">u4").astype(np.uint32)
    if len(rows) > copies:
        raise ValueError(f"{what} has {len(rows)} rows, but a board has only {copies} such memories")
    return np.broadcast_to(rows, (copies, rows.shape[1])) if array.ndim == 1 else rows


class Emulation(Closable):
    """What `emulate` returns: the board as the program left it, and the program's counts.

    `output` has the lines that `d get` printed. `mau_ops` and `alu_ops` count the steps that use each unit.
    """

    __module__ = "shoal"

    steps: int
    mau_ops: int
    alu_ops: int
    output: list[str]

    def __init__(self, timeout: float | None = None) -> None:
        self.steps = self.mau_ops = self.alu_ops = 0
        self.output = []
        self._handle = Handle("emulation", timeout)
        self._handle.open(lambda: call(lib.shoal_board_create), lib.shoal_board_free)

    def read(self, place: Place, count: int, dtype: DTypeLike = np.float32) -> NDArray[Any]:
        """The first `count` values at a place, with a row for each of the board's memories of that kind."""
        kind, copies, address = _locate(place)
        stored = _on_board("dtype", dtype)
        length = -(-_values.whole("count", count, 1) * stored.itemsize // _WORD_BYTES)

        def read_row(index: int) -> NDArray[np.uint32]:
            row = np.empty(length, np.uint32)
            call(lib.shoal_board_read, self._handle.pointer, kind, index, address, row.ctypes.data, length)
            return row

        words = self._handle.run(lambda: np.array([read_row(index) for index in range(copies)], ">u4"))
        return words.view(stored)[:, :count].astype(stored.newbyteorder("="))

    def __repr__(self) -> str:
        return (
            f"<shoal.Emulation of {self.steps} steps, {self.mau_ops} MAU and {self.alu_ops} ALU operations>"
        )

    # The rest are for work that the handle is running.

    def _write(self, place: Place, words: NDArray[np.uint32]) -> None:
        kind, _, address = _locate(place)
        for index, row in enumerate(words):
            call(lib.shoal_board_write, self._handle.pointer, kind, index, address, row.ctypes.data, row.size)

    def _run(self, name: str, text: bytes | None, options: _native.EmulateOptions) -> None:
        findings: list[Finding] = []
        options.on_complaint = _native.ComplaintCallback(
            lambda _, line, rule, message: findings.append(
                Finding(rule.decode(), message.decode(errors="replace"), name, line, None, 1)
            )
        )
        options.on_output = _native.TextCallback(
            lambda _, line: self.output.append(line.decode(errors="replace"))
        )
        options.cancel, options.board = self._handle.cancel, self._handle.pointer
        counts = _native.Emulation()
        if text is None:
            call(lib.shoal_emulate, _values.text(name), options, counts)
        else:
            call(lib.shoal_emulate_source, _values.text(name), text, len(text), options, counts)
        if findings:
            raise CheckError._of(findings)
        self.steps, self.mau_ops, self.alu_ops = counts.steps, counts.mau_ops, counts.alu_ops


def emulate(
    program: Source,
    inputs: Mapping[Any, ArrayLike] | None = None,
    *,
    check: bool = True,
    run: bool = True,
    name: StrPath | None = None,
    threads: int | None = None,
    timeout: float | None = None,
) -> Emulation:
    """Checks and runs MN-Core 2 assembly, a path or text, as `shoal emulate` does.

    `inputs` are stored first. A key is a memory, as "lm0", or a memory and an address, as ("lm0", 8). An
    array with one axis goes to every memory of that kind; otherwise each row goes to the next one.

    A program that breaks a rule raises `CheckError`, unless `check` is false. With `run` false, it is only
    checked and counted.
    """
    if not check and not run:
        raise ValueError("check and run cannot both be false")
    if not isinstance(inputs, Mapping | None):
        raise TypeError("inputs must be a dict by memory, as in {'lm0': x}")
    path, text = _options.split_source(program, name, marks="\n$")
    stored = {place: _words(place, value) for place, value in (inputs or {}).items()}
    options = _native.EmulateOptions(not check, not run, _values.count("threads", threads))
    emulation = Emulation(timeout)

    def work() -> None:
        for place, words in stored.items():
            emulation._write(place, words)
        emulation._run(path, text, options)

    try:
        emulation._handle.run(work)
    except BaseException:
        emulation.close()
        raise
    return emulation
