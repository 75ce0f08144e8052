"""Files that the library writes: whole, or not at all."""

import ctypes
import os
import re
import shlex
import threading
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self, TypedDict, Unpack

from . import _native, _values
from ._errors import ShoalError, call, call_for_text
from ._native import lib
from ._values import StrPath


class Encoding(TypedDict, total=False):
    """The command line's options for a file. `encoder` holds more of ffmpeg's, as text or a list."""

    quality: int | None
    depth: int | None
    sound: StrPath | None
    mute: bool
    encoder: str | Iterable[str] | None


@dataclass(frozen=True)
class Format:
    kind: str  # picture, sequence, video or sound
    extension: str
    dtype: str  # of the rows that it takes
    has_sound: bool

    @classmethod
    def of(cls, path: StrPath) -> Self:
        found = _native.OutputFormat()
        call(lib.shoal_output_format, _values.text(path), None, found)
        kind = list(_native.OUTPUT_KINDS)[found.kind]
        return cls(kind, found.extension.decode(), "float32" if found.floats else "uint8", found.sound)

    def dtype_for(self, depth: int | None) -> str:
        return "float32" if _values.count("depth", depth) > 8 else self.dtype


def frame_range(frames: int | range) -> range:
    """`frames` is a count or a range, as in `--frames N` and `--frames A:B`."""
    frames = frames if isinstance(frames, range) else range(_values.whole("frames", frames, 1))
    if not frames or frames.step != 1 or frames.start < 0 or frames.stop > _values.MAX_COUNT:
        raise ValueError(f"frames must be a count, or a range of consecutive frames from 0 up, not {frames}")
    return frames


def sequence_name(pattern: StrPath, frame: int) -> str:
    return os.fsdecode(call_for_text(lib.shoal_sequence_name, _values.text(pattern), frame))


def sequence_files(pattern: str) -> dict[int, str]:
    """The files that a name such as "in%04d.png" stands for, by number. Any other name has none."""
    if Path(pattern).exists() or not Path(pattern).parent.is_dir():
        return {}
    found = {}
    for path in Path(pattern).parent.iterdir():
        runs = re.findall(r"(?=([0-9]{1,9}))", path.name)
        for number in {int(run[:end]) for run in runs for end in range(1, len(run) + 1)}:
            if Path(sequence_name(pattern, number)) == path:
                found[number] = str(path)
    return found


def check_apart(path: StrPath | None, sources: Iterable[StrPath], frames: range | None = None) -> None:
    """Raises if writing would replace a source. A writer's file has `frames`."""
    if path is None:
        return
    output, paths = _native.Output(_values.text(path)), _values.texts(list(sources))
    if frames is not None:
        output.format = ctypes.pointer(_native.OutputFormat())
        output.first_frame, output.frame_count = frames.start, len(frames)
        call(lib.shoal_output_format, output.path, None, output.format)
    try:
        call(lib.shoal_check_output, output, paths, len(paths))
    except ShoalError as error:
        raise ValueError(error.message) from None


def write_file(path: StrPath, content: bytes) -> None:
    call(lib.shoal_write_file, _values.text(path), content, len(content))


class Writer:
    """A picture, a sequence, a video or a sound. Leaving the `with` block by an exception discards it."""

    def __init__(
        self,
        path: StrPath,
        size: tuple[int, int],
        *,
        fps: float = 0,
        first_frame: int = 0,
        alpha: bool = False,
        **encoding: Unpack[Encoding],
    ) -> None:
        _values.check_keywords(encoding, Encoding.__annotations__)
        given = encoding.get("encoder") or ()
        words = _values.texts(shlex.split(given) if isinstance(given, str) else map(str, given))
        self._path = _values.text(path)
        self._options = _native.WriterOptions(
            width=size[0],
            height=size[1],
            fps=fps,
            first_frame=first_frame,
            alpha=alpha,
            quality=_values.count("quality", encoding.get("quality")),
            depth=_values.count("depth", encoding.get("depth")),
            mute=bool(encoding.get("mute")),
            sound_file=_values.optional_text(encoding.get("sound")),
            encoder_options=words,
            encoder_option_count=len(words),
        )
        self._freeing = threading.Lock()
        self.pointer: int | None = None

    def __enter__(self) -> Self:
        self.pointer = call(lib.shoal_writer_open, self._path, self._options)
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        try:
            if kind is None:
                call(lib.shoal_writer_finish, self.pointer)
        finally:
            with self._freeing:
                lib.shoal_writer_free(self.pointer)
                self.pointer = None

    def check(self) -> None:
        """Fails now if the file could not be written later."""
        lib.shoal_writer_free(call(lib.shoal_writer_open, self._path, self._options))

    def add(self, frames: Iterable[bytes]) -> None:
        """Each is packed RGBA, of the writer's size and its format's type."""
        for pixels in frames:
            call(lib.shoal_writer_add_rows, self.pointer, pixels, self._options.height)

    def cancel(self) -> None:
        """From any thread."""
        with self._freeing:
            if self.pointer:
                lib.shoal_writer_cancel(self.pointer)
