"""One shader's work on the client's side: which frames are missing, and where they go."""

import shutil
import zlib
from collections.abc import Callable
from pathlib import Path

from .. import _native, _options
from .._output import Format, Writer, write_file
from ._bundle import Bundle
from ._journal import Journal
from ._worker import RAW, Unpacked


class PictureJob:
    """A file for each frame."""

    def __init__(
        self,
        bundle: Bundle,
        frames: range,
        path_of: Callable[[int], Path],
        extension: str,
        quality: int | None,
        journal: Journal,
    ) -> None:
        self.bundle, self.frames, self.extension, self.quality = bundle, frames, extension, quality
        self._path_of, self._journal = path_of, journal
        self._fingerprint = bundle.fingerprint(extension, quality)

    def missing(self) -> list[int]:
        return [n for n in self.frames if not self._journal.has(self._path_of(n), f"{self._fingerprint}/{n}")]

    def store(self, frame: int, content: bytes) -> None:
        path = self._path_of(frame)
        path.parent.mkdir(parents=True, exist_ok=True)
        write_file(path, content)
        self._journal.add(path, f"{self._fingerprint}/{frame}", content)

    def finish(self) -> list[Path]:
        """Once every frame is there. Returns the files."""
        return [self._path_of(frame) for frame in self.frames]


class VideoJob(PictureJob):
    """Frames wait in a hidden folder beside the video. The client then encodes them, as one process would."""

    def __init__(
        self, bundle: Bundle, frames: range, path: Path, quality: int | None, journal: Journal
    ) -> None:
        parts = self._parts = path.with_name(f".{path.name}.frames")
        super().__init__(bundle, frames, lambda frame: parts / f"{frame}.{RAW}", RAW, None, Journal(parts))
        self._path, self._video_journal = path, journal
        self._video_fingerprint = bundle.fingerprint(Format.of(path).extension, quality, frames)
        self._is_done = journal.has(path, self._video_fingerprint)
        self._writer = Writer(
            path,
            _options.size_of(bundle.options),
            fps=_options.fps_of(bundle.options),
            first_frame=frames.start,
            alpha=bool(bundle.options.get("alpha")),
            quality=quality,
        )
        path.parent.mkdir(parents=True, exist_ok=True)
        self._writer.check()

    def missing(self) -> list[int]:
        return [] if self._is_done else super().missing()

    def finish(self) -> list[Path]:
        if not self._is_done:
            with self._writer as writer:
                self._add_sound(writer)
                writer.add(zlib.decompress(part.read_bytes()) for part in super().finish())
            self._video_journal.add(self._path, self._video_fingerprint)
        shutil.rmtree(self._parts, ignore_errors=True)
        return [self._path]

    def _add_sound(self, writer: Writer) -> None:
        if not Format.of(self._path).has_sound:
            return
        unpacked = Unpacked(self.bundle, None)
        length = _native.RenderOptions(frame_count=len(self.frames), sound_only=True)
        try:
            with unpacked.client_paths():
                unpacked.shader._handle.run(lambda: unpacked.shader._write(writer, length))
        finally:
            unpacked.close()
