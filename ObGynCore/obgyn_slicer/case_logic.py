"""The open case, its changes, and the one piece of work or of clicking that is going on."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace
from typing import Any, TypeVar

from slicer.ScriptedLoadableModule import ScriptedLoadableModuleLogic

from obgyn.cases.case import Case
from obgyn.errors import Cancelled, ObGynError
from obgyn.geometry.shapes import Floats
from obgyn.progress import Progress
from obgyn.tasks.registry import TASKS
from obgyn.tasks.task import Chart, Task
from obgyn_slicer.clicks import Clicks
from obgyn_slicer.images import Image, to_pixels
from obgyn_slicer.jobs import Job, failure_of
from obgyn_slicer.plots import Plot
from obgyn_slicer.stored import OpenCase
from obgyn_slicer.workspace import Workspace

T = TypeVar("T")


class CaseLogic(ScriptedLoadableModuleLogic):
    def __init__(self, task: Task) -> None:
        super().__init__()
        self.listeners: list[Callable[[], None]] = []
        self.failure: ObGynError | None = None
        """What the last background work ended in."""
        self.job: Job | None = None
        self._measuring: Job | None = None
        self.clicks: Clicks | None = None
        self.plot = Plot()
        self._plotted: Callable[[], list[Chart]] = list
        self._charted: tuple[Case, list[Chart]] | None = None
        self._unsettled: list[tuple[int, str]] = []
        self.workspace = Workspace(
            task, self.getParameterNode, self.notify, self._entered, self._leave, self._edited
        )

    @property
    def task(self) -> Task:
        return self.workspace.task

    def select(self, node: Any) -> None:
        """Work on a volume or a sequence of the scene, or on none."""
        self.workspace.select(node)

    @property
    def volume(self) -> Any:
        return self.workspace.opened.image.volume if self.workspace.opened else None

    @property
    def _opened(self) -> OpenCase:
        if self.workspace.opened is None:
            raise ObGynError("Open or select an image first.")
        return self.workspace.opened

    @property
    def case(self) -> Case:
        return self.workspace.case or self._opened.history.case

    @property
    def frame(self) -> int:
        return self._opened.image.frame

    def go_to(self, frame: int) -> None:
        image, index = self._opened.pane_of(frame)
        image.go_to(index)

    def show_measured(self) -> None:
        self.go_to(self.task.main_frame(self.case))

    # What a module may add to

    def _entered(self) -> None:
        """Called when an image has been selected."""

    def _pane(self, name: str) -> tuple[Image, int]:
        """The image that a part is drawn on, and the number of its first frame."""
        return self._opened.image, 0

    def _completed(self, case: Case) -> Case:
        """What a module adds to every changed case."""
        return case

    def _signed(self, case: Case) -> Case:
        """The case with the name of whoever is at work."""
        return case

    def _stored(self) -> None:
        """Called after every change to the case."""

    # Changing the case

    def settled(self) -> Case:
        """The case, once the consequences of the last edit are worked out."""
        if self.job and self._unsettled:
            self.job.finish()
        return self.case

    def _change(self, case: Case) -> None:
        """Make one step of undo. A proposal that is still being made would overwrite it, so it is dropped."""
        if self.job:
            self.job.cancel()
        self.job = self.failure = None
        self._opened.history.push(self._completed(case))
        self._publish()

    def _edited(self, case: Case, frame: int, *names: str) -> None:
        case = self._signed(case)
        self._unsettled += [(frame, name) for name in names if self.task.needs_settling(case, name)]
        self._change(case)
        if not self._unsettled:
            return
        scan, edits = self._opened.scan_for(case), list(dict.fromkeys(self._unsettled))

        def work(progress: Progress) -> Case:
            settled = case
            for edit in edits:
                settled = self.task.settle(settled, scan, *edit, progress)
            return self._warmed(settled)

        def done(settled: Case) -> None:
            self._opened.history.case = settled
            self._publish()

        self._start(work, done)

    def _warmed(self, case: Case) -> Case:
        """Fill the caches that `_publish` reads, while still in the background."""
        case.to_json()
        if self.plot.chart_node is not None:
            self._charts(case)
        return case

    def _charts(self, case: Case) -> list[Chart]:
        """On any thread. The last ones are kept: a clip's take long, and a decision doesn't change them."""
        case, last = replace(case, state="proposed", reader="", decided_at=""), self._charted
        if last is None or last[0] != case:
            last = self._charted = case, TASKS[case.task].charts(case)
        return last[1]

    def _publish(self) -> None:
        self._opened.store()
        self._stored()
        if self.plot.chart_node and not self._unsettled:
            charts = self._plotted()
            self.plot.update(charts[0]) if charts else self.plot.clear()
        self.workspace.refresh()

    def _plot(self, charts: Callable[[], list[Chart]]) -> None:
        """Show a chart, and keep it up to date for as long as there is one."""
        if not (found := charts()):
            raise ObGynError("There is nothing to plot yet. Measure first.")
        self._plotted = charts
        self.plot.update(found[0])
        self.plot.show()

    # Waiting for a thread or for the user

    def _start(self, work: Callable[[Progress], T], done: Callable[[T], None]) -> None:
        def finished(future: Future[T]) -> None:
            self.job, self._unsettled = None, []
            try:
                self.failure = failure_of(future)
                if not self.failure:
                    done(future.result())
            except ObGynError as error:
                self.failure = error
            finally:
                self.notify()

        if self.job:
            self.job.cancel()
        self.failure, self.job = None, Job(work, finished, self.notify)
        self.notify()

    def _ask(
        self,
        count: int | None,
        fewest: int,
        prompt: str,
        then: Callable[[Floats], None],
        part: str = "",
    ) -> None:
        image, _ = self._pane(part)

        def clicked(world: Floats) -> None:
            self.clicks = None
            try:
                if len(world) >= fewest:
                    image.check_clicks(world)
                    then(to_pixels(image.pixel_to_world(image.frame), world))
            except ObGynError as error:
                self.failure = error
            self.notify()

        self.cancel()
        self.failure, self.clicks = None, Clicks(count, prompt, clicked)
        self.notify()

    def wait(self) -> None:
        """Finish the background work, and raise its failure."""
        while self.job:
            self.job.finish()
            if self.failure:
                raise self.failure

    @property
    def can_cancel(self) -> bool:
        return bool(self.clicks or (self.job and not self._unsettled))

    def cancel(self) -> None:
        """Stop measuring, or stop waiting for clicks."""
        if self.job and not self._unsettled:
            self.job.cancel()
            self.job = None
        if self.clicks:
            self.clicks.cancel()
            self.clicks = None
        self.notify()

    def _leave(self) -> None:
        if self._unsettled:
            self.settled()
        was_measuring = self.job is not None and self.job is self._measuring
        self.cancel()
        self.failure = (
            Cancelled("Measuring was stopped, as its image was closed or left.")
            if was_measuring
            else None
        )
        self.plot.clear()
        self._charted = None

    def fail(self, error: ObGynError | None) -> None:
        self.failure = error
        self.notify()

    def notify(self) -> None:
        for listener in self.listeners:
            listener()
