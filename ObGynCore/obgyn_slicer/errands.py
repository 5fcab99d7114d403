"""Long work that goes on while the user measures, one piece at a time."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import Future
from typing import TYPE_CHECKING, TypeVar

from obgyn.errors import ObGynError
from obgyn.progress import Progress
from obgyn_slicer.jobs import Job, failure_of
from obgyn_slicer.processes import Processes

if TYPE_CHECKING:
    from obgyn_slicer.logic import MeasurementLogic

T = TypeVar("T")


class Errands:
    """With `wait=False` a method returns at once, and leaves its end in `status` or `failure`."""

    def __init__(self, logic: MeasurementLogic) -> None:
        self._logic = logic
        self.job: Job | Processes | None = None
        self.status = ""
        self.failure: ObGynError | None = None
        self.revision = 0
        """Counts the changes, so that a panel reads the disk only after one."""

    def cancel(self) -> None:
        if self.job:
            self.job.cancel()
            self.job, self.status = None, "Cancelled."
            self._changed()

    def _changed(self) -> None:
        self.revision += 1
        self._logic.notify()

    def _in_thread(
        self, status: str, work: Callable[[Progress], T], done: Callable[[T], None], wait: bool
    ) -> None:
        def finished(future: Future[T]) -> None:
            self._finished(failure_of(future), lambda: done(future.result()))

        self._begin(status, lambda: Job(work, finished, self._logic.notify), wait)

    def _begin(self, status: str, start: Callable[[], Job | Processes], wait: bool) -> None:
        if self.job:
            raise ObGynError(
                f"Other work is still running. Wait for it, or cancel it. {self.status}"
            )
        self.status, self.failure, self.job = status, None, start()
        self._changed()
        if wait and self.job:
            self.job.finish()
            if self.failure:
                raise self.failure

    def _finished(self, failure: ObGynError | None, done: Callable[[], None]) -> None:
        self.job, self.status, self.failure = None, "", failure
        try:
            if not failure:
                done()
        except ObGynError as error:
            self.failure = error
        self._changed()
