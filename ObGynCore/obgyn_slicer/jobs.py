"""Work on a thread, with progress and cancelling. Its result arrives on the main thread."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any

from obgyn.errors import Cancelled, MissingPackage, ObGynError
from obgyn.messages import Message
from obgyn.progress import Progress
from obgyn_slicer.protocols import EventLoop

_POLL_MS = 10
"""How often the main thread looks for the result. Chosen by hand: less than a frame of video."""
_YIELD_S = 0.008
"""How long it then waits, which leaves the work most of each interval."""
_TICK_S = 0.1
"""Between two showings of the progress, each of which takes time from the work."""


def failure_of(future: Future[Any]) -> ObGynError | None:
    """What finished work ended in, for the user. A fault of ours is logged with its traceback."""
    error = future.exception()
    if error is None or isinstance(error, ObGynError):
        return error
    if isinstance(error, ModuleNotFoundError):
        return MissingPackage(
            Message(
                "This step needs the package {name}. Measure offers to install it.", name=error.name
            )
        )
    logging.getLogger(__name__).error("Background work failed unexpectedly", exc_info=error)
    return ObGynError(
        Message("This step failed unexpectedly, and changed nothing: {error}", error=repr(error))
    )


class Job:
    """Runs `work`, which must touch neither Qt nor the scene.

    `done` gets the finished future, unless the job was cancelled. `tick` is called meanwhile.
    """

    def __init__(
        self,
        loop: EventLoop,
        work: Callable[[Progress], Any],
        done: Callable[[Future[Any]], None],
        tick: Callable[[], None] | None = None,
    ) -> None:
        self.share = 0.0
        """How much of the work is done, from 0 to 1."""
        self._future: Future[Any] = Future()
        self._done = done
        self._tick = tick
        self._next_tick_s = time.monotonic() + _TICK_S
        self._is_over = False
        self._timer = loop.every(_POLL_MS, self._poll)
        threading.Thread(target=self._run, args=(work,), name="obgyn").start()

    def finish(self) -> None:
        """Wait for the result, and deliver it."""
        if not self._is_over:
            wait([self._future])
            self.cancel()
            self._done(self._future)

    def cancel(self) -> None:
        """Drop the result. The work stops when it next reports progress."""
        self._is_over = True
        self._timer.stop()

    def _run(self, work: Callable[[Progress], Any]) -> None:
        try:
            self._future.set_result(work(self._progress))
        except Exception as error:
            self._future.set_exception(error)

    def _progress(self, share: float) -> None:
        # Python waits for this thread as it ends. Stopping a daemon thread inside ONNX Runtime
        # would abort the process.
        if self._is_over or not threading.main_thread().is_alive():
            raise Cancelled("Cancelled.")
        self.share = share

    def _poll(self) -> None:
        # Slicer's idle event loop holds Python's lock, so the thread runs only while we wait here.
        if wait([self._future], _YIELD_S).done:
            self.finish()
        elif self._tick and time.monotonic() >= self._next_tick_s:
            self._next_tick_s = time.monotonic() + _TICK_S
            self._tick()
