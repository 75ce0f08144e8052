"""The library's errors as exceptions."""

import ctypes
import os
from collections.abc import Callable
from typing import Any, Self

from . import _native
from ._native import lib


class ShoalError(Exception):
    """Bad input. `file`, `line`, `column` and `source_line` are None when they are not known."""

    __module__ = "shoal"

    def __init__(
        self,
        message: str,
        file: str | None = None,
        line: int | None = None,
        column: int | None = None,
        source_line: str | None = None,
    ) -> None:
        super().__init__(message, file, line, column, source_line)
        self.message = message
        self.file = file
        self.line = line
        self.column = column
        self.source_line = source_line

    @classmethod
    def _from_native(cls, error: _native.Error) -> Self:
        return cls(
            error.message.decode(errors="replace"),
            os.fsdecode(error.file) or None,
            error.line or None,
            error.column or None,
            error.source_line.decode(errors="replace") or None,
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
