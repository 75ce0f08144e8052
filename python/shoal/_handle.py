"""Calling the library safely: one call at a time on an object, none after it is closed, and Ctrl-C.

ctypes releases the GIL, but Python hears of a signal only on its main thread, and between bytecodes. So the
main thread hands its work to another and waits. That thread holds the lock and the arguments to the end,
whatever is raised in the caller meanwhile.
"""

import atexit
import ctypes
import os
import threading
import warnings
import weakref
from collections.abc import Callable
from concurrent.futures import Future
from contextvars import ContextVar
from typing import Any, Self, TypeVar

from . import _native, _values
from ._errors import ShoalError, ShoalWarning, TimedOutError, call, in_python_terms
from ._native import lib

T = TypeVar("T")
_TIMED_OUT = list(_native.CANCEL_STATES).index("timed out")


# Takes warnings in place of the `warnings` module, whose own way of catching them is not safe on threads.
collected_warnings: ContextVar[list[str] | None] = ContextVar("collected_warnings", default=None)


def warn(message: str) -> None:
    if (collected := collected_warnings.get()) is not None:
        collected.append(message)
    else:
        warnings.warn(message, ShoalWarning, stacklevel=_values.caller_level())


def _start(thread: threading.Thread) -> None:
    try:
        thread.start()
    except RuntimeError as error:
        raise ShoalError(f"out of memory or of threads: {error}", kind="memory") from None


class _Owned:
    """What has to be freed, apart from the handle so that a finalizer can hold it."""

    def __init__(self) -> None:
        self.process = os.getpid()
        self.cancel: int = call(lib.shoal_cancel_create)
        self.pointer: int | None = None
        self.release: Callable[[int], object] = lib.shoal_close

    def free(self) -> None:
        if self.process != os.getpid():
            return  # freeing would wait for threads that a fork did not copy
        if self.pointer:
            self.release(self.pointer)
        if lib.shoal_cancel_wait(self.cancel, 1):  # only an OpenGL driver's step takes longer
            lib.shoal_cancel_destroy(self.cancel)
        else:
            atexit.register(_outlast_compiler, self.cancel, self.process)


def _outlast_compiler(cancel: int, process: int) -> None:
    """Destructors must not run under a driver's compiler that is still at work."""
    if process == os.getpid() and not lib.shoal_cancel_wait(cancel, 1):
        libc = ctypes.CDLL(None)
        libc.on_exit(libc._exit, None)  # runs once Python has finished, and is given the exit status


class Handle:
    """An object of the library, with the token that cancels work on it."""

    def __init__(self, what: str, timeout: float | None) -> None:
        self._what = what
        self._timeout = 0.0 if timeout is None else _values.positive("timeout", timeout)
        self._owned = _Owned()
        self._finalizer = weakref.finalize(self, self._owned.free)
        self._finalizer.atexit = False  # a daemon thread may still be using it
        self._in_use = threading.Lock()
        self._switching = threading.Lock()  # guards `_running`, so that only the right call is cancelled
        self._running: Future[Any] | None = None
        self._warnings: list[str] = []
        self.cancel = self._owned.cancel
        said = self._warnings
        self.on_warning = _native.TextCallback(lambda _, text: said.append(in_python_terms(text)))

    @property
    def pointer(self) -> int | None:
        """For work that is being run."""
        return self._owned.pointer

    @property
    def closed(self) -> bool:
        return not self._finalizer.alive

    def open(self, create: Callable[[], int], release: Callable[[int], object]) -> None:
        self._owned.release = release

        def work() -> None:
            self._owned.pointer = create()

        try:
            self.run(work)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        """Waits for a call on another thread to end."""
        if self._owned.process == os.getpid():
            with self._in_use:
                self._finalizer()

    def run(self, work: Callable[[], T], on_interrupt: Callable[[], object] = lambda: None) -> T:
        """Runs `work` alone and within the time limit. `on_interrupt` stops what the token does not."""
        if self._owned.process != os.getpid():
            raise RuntimeError(f"a {self._what} does not survive a fork; open it in the process that uses it")
        outcome: Future[T] = Future()
        said: list[str] = []
        try:
            if threading.current_thread() is threading.main_thread():
                _start(threading.Thread(target=self._settle, args=(outcome, work, said), daemon=True))
            else:
                self._settle(outcome, work, said)
            outcome.exception()
        except BaseException:
            self._interrupt(outcome, on_interrupt)
            raise
        try:
            for message in said:
                warn(message)
            return outcome.result()
        finally:
            del outcome  # or an exception's traceback would lead back to the exception

    def _settle(self, outcome: Future[T], work: Callable[[], T], said: list[str]) -> None:
        with self._in_use:
            try:
                with self._switching:
                    if not outcome.set_running_or_notify_cancel():
                        return
                    if self.closed:
                        raise ValueError(f"the {self._what} is closed")
                    lib.shoal_cancel_reset(self.cancel)
                    self._running = outcome
                outcome.set_result(self._within_time(work, said))
            except BaseException as error:
                outcome.set_exception(error)

    def _within_time(self, work: Callable[[], T], said: list[str]) -> T:
        lib.shoal_cancel_after(self.cancel, self._timeout)
        try:
            return work()
        except ShoalError as error:
            if lib.shoal_cancel_state(self.cancel) == _TIMED_OUT:
                raise TimedOutError(error.message, kind="timed_out") from None
            raise
        finally:
            lib.shoal_cancel_after(self.cancel, 0)
            said += self._warnings
            self._warnings.clear()
            with self._switching:
                self._running = None

    def _interrupt(self, outcome: Future[T], on_interrupt: Callable[[], object]) -> None:
        with self._switching:
            if outcome.cancel() or self._running is not outcome:
                return
            lib.shoal_cancel_request(self.cancel)
        on_interrupt()
        outcome.exception()


class Closable:
    """What the package's objects with a handle have in common."""

    _handle: Handle

    def close(self) -> None:
        """Frees the code, the data and the threads now, rather than when the object is collected."""
        self._handle.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> str:
        raise TypeError(f"a {type(self).__name__} cannot be copied or pickled; open another")


def run_once(work: Callable[[Handle], T], timeout: float | None) -> T:
    """Runs work that leaves no object open."""
    handle = Handle("call", timeout)
    try:
        return handle.run(lambda: work(handle))
    finally:
        handle.close()
