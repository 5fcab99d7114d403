"""Work on a thread, with progress and cancelling. Its result arrives on the main thread."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any

import qt

from obgyn.errors import Cancelled, MissingPackage, ObGynError
from obgyn.progress import Progress

_POLL_MS, _YIELD_S = 10, 0.008


def failure_of(future: Future[Any]) -> ObGynError | None:
    """What finished work ended in, for the user. A fault of ours is also logged with its traceback."""
    error = future.exception()
    if error is None or isinstance(error, ObGynError):
        return error
    if isinstance(error, ModuleNotFoundError):
        return MissingPackage(
            f"This step needs the package {error.name}. Measure offers to install it."
        )
    logging.getLogger(__name__).error("Background work failed unexpectedly", exc_info=error)
    return ObGynError(f"This step failed unexpectedly, and changed nothing: {error!r}")


class Job:
    """`work` must touch neither Qt nor MRML. `done` gets the finished future, and isn't called after `cancel`."""

    def __init__(
        self,
        work: Callable[[Progress], Any],
        done: Callable[[Future[Any]], None],
        tick: Callable[[], None],
    ):
        self.share = 0.0
        self._future: Future[Any] = Future()
        self._done, self._tick, self._over = done, tick, False
        self._timer = qt.QTimer()
        self._timer.connect("timeout()", self._poll)
        self._timer.start(_POLL_MS)
        threading.Thread(target=self._run, args=(work,), name="obgyn").start()

    def _run(self, work: Callable[[Progress], Any]) -> None:
        try:
            self._future.set_result(work(self._progress))
        except Exception as error:
            self._future.set_exception(error)

    def _progress(self, share: float) -> None:
        # Python waits for this thread as it ends. Stopping a daemon inside ONNX Runtime would abort the process.
        if self._over or not threading.main_thread().is_alive():
            raise Cancelled("Cancelled.")
        self.share = share

    def _poll(self) -> None:
        # Slicer's idle event loop holds Python's lock, so the thread runs only while we wait here.
        if wait([self._future], _YIELD_S).done:
            self.finish()
        else:
            self._tick()

    def finish(self) -> None:
        """Wait for the result, and deliver it."""
        if not self._over:
            wait([self._future])
            self.cancel()
            self._done(self._future)

    def cancel(self) -> None:
        self._over = True
        self._timer.stop()
        self._timer.disconnect("timeout()", self._poll)
