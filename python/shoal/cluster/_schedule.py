"""Handing jobs' frames to a cluster, a few tasks at a time, so that memory does not follow their number."""

import contextlib
import math
import queue
import uuid
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import dask
import numpy as np
from distributed import Client, Future, KilledWorker, LocalCluster

from .. import _options
from .._errors import ShoalError
from .._handle import warn
from . import _worker
from ._job import PictureJob

_PATIENCE_SECONDS = 30
_MAX_TASK_FRAMES = 16
_MAX_TASK_BYTES = 32 << 20


@dataclass
class Report:
    """`files` are the outputs that are complete and up to date. `failed` has each bad shader's error."""

    __module__ = "shoal.cluster"

    files: list[Path] = field(default_factory=list)
    failed: dict[Path, ShoalError] = field(default_factory=dict)
    drawn: int = 0
    """Frames that this call drew."""
    reused: int = 0
    """Frames that an earlier call had left."""

    def __repr__(self) -> str:
        frames = f"{self.drawn} frames drawn, {self.reused} reused"
        return f"<{len(self.files)} files, {frames}, {len(self.failed)} shaders failed>"


@dataclass(eq=False)
class _Progress:
    """A job's first task goes alone, and tells whether it has feedback. If so, the rest go one by one.

    So do a filter's, since a decoder is quick only when it goes on from where it was. Its job is cut into
    ranges instead, each with a _Progress of its own.
    """

    shader: Path
    job: PictureJob
    unsent: deque[int]
    unfinished: int
    threads: int | None
    in_order: bool = True
    worker: str | None = None  # where the feedback's buffers or the range's decoder are
    running: int = 0
    part: int = 0
    task_frames: int = 1
    bundle: Any = None  # or its future

    @property
    def is_ready(self) -> bool:
        return bool(self.unsent) and not (self.in_order and self.running)


@contextlib.contextmanager
def local_client(**settings: Any) -> Iterator[Client]:
    with (
        # Otherwise a worker that happens to be restarting 15 s after an earlier death is dropped for good.
        dask.config.set({"distributed.deploy.lost-worker-timeout": "1000d"}),
        LocalCluster(
            threads_per_worker=1,
            memory_limit=None,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            **settings,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


class Schedule:
    def __init__(
        self,
        client: Client | None,
        on_frame: Callable[[Path, int], object] | None,
        size: tuple[int, int] | None = None,
    ) -> None:
        """`size` is that of the frames, where the options do not tell it."""
        if not isinstance(client, Client | None):
            raise TypeError(f"client must be a dask.distributed.Client, as in Client({client!r})")
        self.report = Report()
        self._given_client, self._on_frame = client, on_frame
        self._size = size
        self._id = uuid.uuid4().hex
        self._active: list[_Progress] = []
        self._sent: dict[Future[Any], tuple[_Progress, list[int]]] = {}
        self._suspects: deque[tuple[_Progress, list[int]]] = deque()
        self._completed: queue.SimpleQueue[Future[Any]] = queue.SimpleQueue()
        self._said: set[str] = set()

    def run(self, jobs: Iterable[tuple[Path, Callable[[], PictureJob]]], *, is_one_shader: bool) -> Report:
        """A job is planned only when there is room for it."""
        self._is_one_shader = is_one_shader
        self._waiting = (progress for job in jobs if (progress := self._plan(*job)))
        if first := next(self._waiting, None):
            self._active.append(first)
            given = self._given_client
            with contextlib.nullcontext(given) if given else local_client() as self._client:
                try:
                    self._run_tasks()
                finally:
                    self._clean_up()
        self.report.files.sort()
        return self.report

    def _plan(self, shader: Path, make_job: Callable[[], PictureJob]) -> _Progress | None:
        try:
            job = make_job()
        except ShoalError as error:
            self.report.failed[shader] = error
            return None
        missing = job.missing()
        self.report.reused += len(job.frames) - len(missing)
        if missing:
            return _Progress(
                shader, job, deque(missing), len(missing), job.bundle.options.get("threads") or 1
            )
        self._finish(shader, job)
        return None

    def _finish(self, shader: Path, job: PictureJob) -> None:
        try:
            self.report.files += job.finish()
        except ShoalError as error:
            self.report.failed[shader] = error

    def _run_tasks(self) -> None:
        while True:
            self._fill()
            # Every task on a dying worker shares the blame, so each suspect is tried again by itself.
            is_trial = not self._sent and bool(self._suspects)
            if is_trial:
                self._send(*self._suspects.popleft())
            if not self._sent:
                return
            self._receive(self._next_completed(), is_trial)

    def _next_completed(self) -> "Future[Any]":
        """Waits even with no workers, since a batch system or an adaptive cluster may yet start some."""
        while True:
            with contextlib.suppress(queue.Empty):
                return self._completed.get(timeout=_PATIENCE_SECONDS)
            if not self._client.nthreads():
                self._warn_once("the cluster has no workers; waiting for one")

    def _warn_once(self, message: str, note: str = "") -> None:
        if message not in self._said:
            self._said.add(message)
            warn(message + note)

    def _fill(self) -> None:
        self._threads = Counter[str](self._client.nthreads())
        self._slots = max(self._threads.total(), 1)
        while len(self._sent) < 2 * self._slots and not self._suspects:
            progress = next((active for active in self._active if active.is_ready), None)
            if not progress:
                if not (progress := next(self._waiting, None)):
                    return
                self._active.append(progress)
            count = min(progress.task_frames, len(progress.unsent))
            progress.running += 1
            self._send(progress, [progress.unsent.popleft() for _ in range(count)])

    def _send(self, progress: _Progress, frames: list[int]) -> None:
        job, is_last = progress.job, not progress.unsent
        if progress.bundle is None and not is_last:
            progress.bundle = self._client.submit(_worker.hold, job.bundle, pure=False)
        task = _worker.Task(
            self._id,
            f"{progress.shader}/{progress.part}",
            frames,
            job.extension,
            job.quality,
            progress.threads,
            is_last,
            job.depth,
        )
        where = {"workers": [progress.worker], "allow_other_workers": True} if progress.worker else {}
        bundle = job.bundle if progress.bundle is None else progress.bundle
        future = self._client.submit(_worker.render_frames, bundle, task, pure=False, **where)
        self._sent[future] = progress, frames
        future.add_done_callback(self._completed.put)

    def _receive(self, future: "Future[Any]", is_trial: bool) -> None:
        progress, frames = self._sent.pop(future)
        try:
            result = future.result() if progress in self._active else None
        except KilledWorker:
            if not is_trial:
                progress.bundle = progress.worker = None
                self._suspects.append((progress, frames))
                return
            result = ShoalError("every worker that drew it died", progress.job.bundle.name, kind="system")
        except MemoryError:
            result = ShoalError(
                "a worker has not enough memory for it", progress.job.bundle.name, kind="memory"
            )
        finally:
            future.release()
        progress.running -= 1
        if isinstance(result, ShoalError):
            self.report.failed[progress.shader] = result
            self._active = [active for active in self._active if active.job is not progress.job]
            self._suspects = deque(suspect for suspect in self._suspects if suspect[0] in self._active)
        elif result:
            self._learn(progress, result)
            self._store(progress, frames, result.frames)

    def _learn(self, progress: _Progress, result: _worker.Result) -> None:
        options = progress.job.bundle.options
        frame_bytes = (
            4 * math.prod(self._size or _options.size_of(options)) * np.dtype(options["dtype"]).itemsize
        )
        share = len(progress.job.frames) // (1 if result.has_feedback else 4 * self._slots)
        progress.task_frames = max(min(_MAX_TASK_FRAMES, _MAX_TASK_BYTES // frame_bytes, share), 1)
        progress.in_order = result.has_feedback or bool(options.get("footage"))
        if progress.in_order:
            progress.worker = result.worker
        if result.has_feedback and self._is_one_shader:
            progress.threads = options.get("threads")  # the machine has nothing else to do
        if progress.in_order and not result.has_feedback:
            self._share_out(progress)
        for message in result.warnings:
            self._warn_once(message, "" if self._is_one_shader else f" (first in {progress.shader})")

    def _share_out(self, progress: _Progress) -> None:
        """Gives the end of a range to workers that have none, such as all the others after the first task.

        They are named, since Dask would choose the busy one that already has the bundle.
        """
        free = self._threads - Counter(active.worker for active in self._active if active.worker)
        idle = list(free.elements())[: max(self._slots - len(self._active), 0)]
        size = len(progress.unsent) // (len(idle) + 1)
        for worker in idle if size >= progress.task_frames else ():
            frames = deque(reversed([progress.unsent.pop() for _ in range(size)]))
            progress.unfinished -= size
            self._active.append(
                replace(progress, unsent=frames, unfinished=size, worker=worker, running=0, part=frames[0])
            )

    def _store(self, progress: _Progress, frames: list[int], contents: list[bytes]) -> None:
        for frame, content in zip(frames, contents, strict=True):
            progress.job.store(frame, content)
            progress.unfinished -= 1
            self.report.drawn += 1
            if self._on_frame:
                self._on_frame(progress.shader, frame)
        if not progress.unfinished:
            self._active.remove(progress)
            if all(active.job is not progress.job for active in self._active):
                self._finish(progress.shader, progress.job)

    def _clean_up(self) -> None:
        """Leaves nothing on a cluster that outlives the job. One that has gone needs no cleaning."""
        self._active.clear()
        if self._client.status == "running":
            with contextlib.suppress(OSError):
                self._client.cancel(list(self._sent))
                self._client.run(_worker.forget, self._id, on_error="ignore")
