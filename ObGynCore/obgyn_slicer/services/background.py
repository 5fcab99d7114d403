"""Long work that goes on while the user measures, one piece at a time."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from functools import partial
from typing import TypeVar

from obgyn.errors import ModelError, ObGynError
from obgyn.messages import Message, joined
from obgyn.progress import Progress
from obgyn_slicer.jobs import Job, failure_of
from obgyn_slicer.protocols import EventLoop
from obgyn_slicer.services.processes import Processes
from obgyn_slicer.signals import Signal

T = TypeVar("T")


class BackgroundWork:
    """Runs a service's job, and keeps what a panel shows of it.

    With `wait=False` a method returns at once, and the end is left in `status` or `failure`.
    """

    def __init__(self, loop: EventLoop, changed: Signal[[]]) -> None:
        self.job: Job | Processes | None = None
        self.status = ""
        self.failure: ObGynError | None = None
        self.revision = 0
        """Counts the changes, so that a panel reads the disk only after one."""
        self._loop = loop
        self._changed = changed

    def in_thread(
        self, status: str, work: Callable[[Progress], T], done: Callable[[T], None], wait: bool
    ) -> None:
        """Run `work` on a thread. `done` gets its result."""

        def finished(future: Future[T]) -> None:
            self._end(failure_of(future), lambda: done(future.result()))

        self._begin(status, partial(Job, self._loop, work, finished, self._changed.emit), wait)

    def in_process(
        self,
        status: str,
        commands: Sequence[list[str]],
        wait: bool,
        done: Callable[[], None] | None = None,
        tick: Callable[[], None] | None = None,
    ) -> None:
        """Run commands in turn. `done` is called if all succeed, and `tick` meanwhile."""

        def finished(failure: str) -> None:
            self._end(ModelError(failure) if failure else None, done)

        self._begin(status, partial(Processes, self._loop, commands, finished, tick), wait)

    def cancel(self) -> None:
        """Stop the job, if there is one."""
        if self.job:
            self.job.cancel()
            self.job = None
            self.set_status(Message("Cancelled."))

    def set_status(self, status: str) -> None:
        """Say what has happened."""
        self.status = status
        self.announce_change()

    def announce_change(self) -> None:
        """Have the panel read again what the service keeps on the disk."""
        self.revision += 1
        self._changed.emit()

    def _begin(self, status: str, start: Callable[[], Job | Processes], wait: bool) -> None:
        if self.job:
            busy = Message("Other work is still running. Wait for it, or cancel it.")
            raise ObGynError(joined([busy, self.status]))
        job = start()
        self.job = job
        self.failure = None
        self.set_status(status)
        if wait:
            job.finish()
            if self.failure:
                raise self.failure

    def _end(self, failure: ObGynError | None, done: Callable[[], None] | None) -> None:
        self.job = None
        self.status = ""
        self.failure = failure
        try:
            if done and failure is None:
                done()
        except ObGynError as error:
            self.failure = error
        self.announce_change()
