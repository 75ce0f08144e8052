"""One shader's work on the client's side: which frames are missing, and where they go."""

import hashlib
import shutil
import zlib
from collections.abc import Callable
from pathlib import Path

from .. import _native, _options
from .._output import Encoding, Format, Writer, write_file
from .._shader import Shader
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
        depth: int | None = None,
    ) -> None:
        self.depth = depth
        self.bundle, self.frames, self.extension, self.quality = bundle, frames, extension, quality
        self._path_of, self._journal = path_of, journal
        self._fingerprint = bundle.fingerprint(extension, quality, *([depth] if depth else []))

    def missing(self) -> list[int]:
        return [n for n in self.frames if not self._journal.has(self._path_of(n), f"{self._fingerprint}/{n}")]

    def store(self, frame: int, content: bytes) -> None:
        path = self._path_of(frame)
        path.parent.mkdir(parents=True, exist_ok=True)
        self._journal.add(path, f"{self._fingerprint}/{frame}", content)
        write_file(path, content)

    def finish(self) -> list[Path]:
        """Once every frame is there. Returns the files."""
        return [self._path_of(frame) for frame in self.frames]


class VideoJob(PictureJob):
    """Frames wait in a hidden folder beside the video. The client then encodes them, as one process would."""

    def __init__(
        self, bundle: Bundle, frames: range, path: Path, journal: Journal, writer: Writer, *settings: object
    ) -> None:
        """`settings` are those of the writer that change the file."""
        parts = self._parts = path.with_name(f".{path.name}.frames")
        super().__init__(bundle, frames, lambda frame: parts / f"{frame}.{RAW}", RAW, None, Journal(parts))
        self._path, self._video_journal = path, journal
        self._video_fingerprint = bundle.fingerprint(Format.of(path).extension, *settings, frames)
        self._is_done = journal.has(path, self._video_fingerprint)
        self._writer = writer
        path.parent.mkdir(parents=True, exist_ok=True)
        self._writer.check()

    def missing(self) -> list[int]:
        return [] if self._is_done else super().missing()

    def finish(self) -> list[Path]:
        if not self._is_done:
            with self._writer as writer:
                self._add_sound(writer)
                writer.add(zlib.decompress(part.read_bytes()) for part in super().finish())
                self._video_journal.add(self._path, "unfinished", b"")
            self._video_journal.add(self._path, self._video_fingerprint)
        shutil.rmtree(self._parts, ignore_errors=True)
        return [self._path]

    def _add_sound(self, writer: Writer) -> None:
        if not Format.of(self._path).has_sound:
            return
        unpacked = Unpacked(self.bundle, None)
        try:
            with unpacked.client_paths():
                self._prepare(unpacked.shader, writer)
        finally:
            unpacked.close()

    def _prepare(self, shader: Shader, writer: Writer) -> None:
        length = _native.RenderOptions(frame_count=len(self.frames), sound_only=True)
        shader._handle.run(lambda: shader._write(writer, length))


def render_job(bundle: Bundle, frames: range, path: Path, quality: int | None, journal: Journal) -> VideoJob:
    options = bundle.options
    size, fps, alpha = _options.size_of(options), _options.fps_of(options), bool(options.get("alpha"))
    writer = Writer(path, size, fps=fps, first_frame=frames.start, alpha=alpha, quality=quality)
    return VideoJob(bundle, frames, path, journal, writer, quality)


class FilteredVideoJob(VideoJob):
    """`shader` is open on the client's own files, and tells the writer what to keep of them."""

    def __init__(
        self, bundle: Bundle, frames: range, path: Path, journal: Journal, shader: Shader, encoding: Encoding
    ) -> None:
        sound = encoding.get("sound")
        heard = sound and hashlib.sha256(Path(sound).read_bytes()).hexdigest()
        writer = shader._writer(path, frames.start, encoding)
        super().__init__(bundle, frames, path, journal, writer, sorted(encoding.items()), heard)
        self._shader = shader

    def _add_sound(self, writer: Writer) -> None:
        self._prepare(self._shader, writer)
