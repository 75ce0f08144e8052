"""What runs on a worker. Any task can run on any worker, at any time, and gives the same bytes."""

import contextlib
import shutil
import tempfile
import threading
import weakref
import zlib
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from distributed import get_worker

from .._errors import ShoalError
from .._handle import collected_warnings
from ._bundle import Bundle

RAW = "rgba-zlib"  # in place of an extension: the frames of a video, until they are encoded
_MAX_IDLE = 8


@dataclass(frozen=True)
class Task:
    run: str  # tells one call of the client's from another
    job: str  # and one of its shaders from another
    frames: list[int]
    extension: str
    quality: int | None
    threads: int | None
    is_last: bool
    depth: int | None = None


@dataclass(frozen=True)
class Result:
    frames: list[bytes]
    has_feedback: bool
    warnings: list[str]
    worker: str


class Unpacked:
    """A bundle's shader, open in a temporary folder."""

    def __init__(self, bundle: Bundle, threads: int | None, parent: str | None = None) -> None:
        self._root = Path(tempfile.mkdtemp(prefix="shoal-", dir=parent))
        self._remove = weakref.finalize(self, shutil.rmtree, self._root, ignore_errors=True)
        self._next_frame = 0
        try:
            with self.client_paths():
                self.shader = bundle.open(self._root / "files", threads)
        except BaseException:
            self._remove()
            raise

    @contextlib.contextmanager
    def client_paths(self) -> Iterator[None]:
        """Makes errors name the client's files."""
        prefix = str(self._root / "files")
        try:
            yield
        except ShoalError as error:
            message, file = error.message.replace(prefix, ""), error.file and error.file.removeprefix(prefix)
            raise type(error)(
                message, file, error.line, error.column, error.source_line, error.kind
            ) from None

    def draw(self, frame: int, task: Task) -> bytes:
        if self.shader.has_feedback:
            # One at a time, so that each frame has the whole time limit.
            for earlier in range(self._next_frame if self._next_frame <= frame else 0, frame):
                self.shader._pass_through(earlier)
        self._next_frame = frame + 1
        if task.extension == RAW:
            return zlib.compress(self.shader.render(frame).tobytes(), 1)
        path = self._root / f"frame.{task.extension}"
        self.shader.save(path, frame=frame, quality=task.quality, depth=task.depth)
        return path.read_bytes()

    def close(self) -> None:
        self.shader.close()
        self._remove()


# Shaders stay open between tasks, which saves compiling, and lets feedback go on from where it was.
_idle: list[tuple[Task, Unpacked]] = []
# A task that has begun cannot be cancelled, and so may end after its run.
_ended_runs: deque[str] = deque(maxlen=1000)
_idle_lock = threading.Lock()


def _take(task: Task) -> Unpacked | None:
    with _idle_lock:
        for index, (earlier, _) in enumerate(_idle):
            if (earlier.run, earlier.job, earlier.threads) == (task.run, task.job, task.threads):
                return _idle.pop(index)[1]
    return None


def _keep(task: Task, unpacked: Unpacked) -> None:
    with _idle_lock:
        _idle.append((task, unpacked))
    _close_unwanted()


def forget(run: str) -> None:
    with _idle_lock:
        _ended_runs.append(run)
    _close_unwanted()


def _close_unwanted() -> None:
    with _idle_lock:
        wanted = [entry for entry in _idle if entry[0].run not in _ended_runs][-_MAX_IDLE:]
        unwanted = [entry[1] for entry in _idle if entry not in wanted]
        _idle[:] = wanted
    for unpacked in unwanted:
        unpacked.close()


def hold(bundle: Bundle) -> Bundle:
    """As a task's result, a bundle is sent once to each worker and, unlike scattered data, is never lost."""
    return bundle


def render_frames(bundle: Bundle, task: Task) -> Result | ShoalError:
    """A bad shader's error is returned, since Dask would log it as a fault of the worker's."""
    said: list[str] = []
    token = collected_warnings.set(said)
    try:
        with contextlib.ExitStack() as closing:
            # Dask clears a worker's own folder, even after the worker has been killed.
            unpacked = _take(task) or Unpacked(bundle, task.threads, get_worker().local_directory)
            closing.callback(unpacked.close)
            with unpacked.client_paths():
                frames = [unpacked.draw(frame, task) for frame in task.frames]
            if not task.is_last:
                closing.pop_all()
                _keep(task, unpacked)
            return Result(frames, unpacked.shader.has_feedback, said, get_worker().address)
    except ShoalError as error:
        return error
    finally:
        collected_warnings.reset(token)
