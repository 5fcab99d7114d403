"""All that a module's panel does, without a widget. Each module's logic names its task and adds its own steps."""

from __future__ import annotations

from collections.abc import Callable, Collection
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from slicer.ScriptedLoadableModule import ScriptedLoadableModuleLogic

from obgyn.batch.outputs import DEFAULT_FORMATS
from obgyn.cases.case import Case, Details
from obgyn.errors import Cancelled, DocumentError, MissingPackage, ObGynError, WouldOverwrite
from obgyn.exports.summary import Summary, summarise
from obgyn.geometry.shapes import XY, Floats, Ruler, Shape
from obgyn.phantoms.samples import SAMPLES
from obgyn.pregnancy.examination import Examination
from obgyn.scans.scan import Input, Scan
from obgyn.tasks.registry import TASKS
from obgyn.tasks.task import Chart, Hint, Progress, Task
from obgyn_slicer import desktop, loading, reopening, stored
from obgyn_slicer.clicks import Clicks
from obgyn_slicer.images import Image, to_pixels
from obgyn_slicer.jobs import Job, failure_of
from obgyn_slicer.learning import Learning
from obgyn_slicer.loading import Decoded
from obgyn_slicer.plots import Plot
from obgyn_slicer.review import Review
from obgyn_slicer.sharing import Sharing
from obgyn_slicer.stored import OpenCase
from obgyn_slicer.workspace import Workspace

T = TypeVar("T")


class MeasurementLogic(ScriptedLoadableModuleLogic):
    """There is one of each kind, so the console and the panel work on the same case.

    Methods raise `ObGynError`, with a message for the user. Coordinates are pixel columns and rows.
    """

    first_task: ClassVar[Task]
    _instances: ClassVar[dict[type, Any]] = {}

    def __new__(cls) -> Self:
        instance: Self = cls._instances.get(cls) or super().__new__(cls)
        return instance

    def __init__(self) -> None:
        if type(self) in self._instances:
            return
        super().__init__()
        self._instances[type(self)] = self
        self.listeners: list[Callable[[], None]] = []
        self.failure: ObGynError | None = None
        """What the last background work ended in."""
        self.job: Job | None = None
        self._measuring: Job | None = None
        self.clicks: Clicks | None = None
        self.plot = Plot()
        self._plotted: Callable[[], list[Chart]] = list
        self._unsettled: list[tuple[int, str]] = []
        self.review, self.learning, self.sharing = Review(self), Learning(self), Sharing(self)
        self.workspace = Workspace(
            self.first_task, self.getParameterNode, self.notify, self._entered, self._leave, self._edited
        )
        self.workspace.resume()

    @property
    def task(self) -> Task:
        return self.workspace.task

    @property
    def reader(self) -> str:
        """Who is at work. The name goes on each correction and decision."""
        return desktop.setting("Reader") or desktop.login_name()

    def set_reader(self, name: str) -> None:
        """An open worklist goes on as the new reader's."""
        worklist, name = self.review.worklist, " ".join(name.split())
        if name != self.reader:
            self.review.close()
            desktop.remember("Reader", name)
            if worklist:
                self.review.open(worklist.folder, worklist.bookmark.blind or None)
        self.notify()

    def close(self) -> None:
        self.learning.cancel()
        if self.sharing.job:
            self.sharing.job.finish()
        with suppress(ObGynError):  # A case that can't be saved stays in the scene.
            self.review.close()
        self.workspace.close()
        self._instances.pop(type(self), None)

    # The image

    def open(self, path: str | Path, wait: bool = True) -> Any:
        """Load a scan or a folder; or an exported case or one of our SRs, with its scans. Returns the volume."""
        path, task = Path(path).absolute(), self.task
        if reopening.is_stored_work(path):
            return self._read(reopening.reader_of(path), self._show_work, wait)
        return self._read_scan(lambda: task.open(self._input(path)), wait)

    def open_sample(self, wait: bool = True) -> Any:
        sample = next((each for each in SAMPLES if each.task == self.task.name), SAMPLES[0])
        folder = desktop.scratch_folder()
        return self._read_scan(lambda: loading.sample_scan(sample, folder), wait)

    def _read_scan(self, read: Callable[[], Scan], wait: bool) -> Any:
        def show(decoded: Decoded) -> Any:
            self.select(volume := loading.load(decoded, self.task))
            return volume

        return self._read(lambda progress: Decoded.of(read(), progress), show, wait)

    def _read(self, work: Callable[[Progress], T], show: Callable[[T], Any], wait: bool) -> Any:
        """Files are read in the background. If that needs a package, it is offered, and they are read again."""
        shown = []

        def attempt(progress: Progress) -> T | None:
            with suppress(MissingPackage):
                return work(progress)
            return None

        def done(found: T | None) -> None:
            if found is None:
                desktop.ensure_packages()
                self._start(work, done)
            else:
                shown.append(show(found))

        if self._unsettled:
            self.settled()
        self.cancel()
        self._start(attempt, done)
        if wait:
            self.wait()
        return shown[0] if shown else None

    def _show_work(self, work: reopening.Work) -> Any:
        own = [each for each in work.cases if each[0].task in self.task_names()] or work.cases[:1]
        for case, decoded in work.cases:
            if decoded and (case, decoded) not in own:  # Another module's part of the same examination.
                stored.attach(loading.show(decoded), TASKS[case.task].check(case))
        for case, decoded in own:
            self._show_case(self._adopt_file(case), decoded)
        self._adopt_details(work.details)
        return self.volume

    def _show_case(self, case: Case, decoded: Decoded | None) -> None:
        if decoded:
            blank = Case(case.task, decoded.scan.source, decoded.scan.calibration)
            stored.attach(volumes := loading.show(decoded), blank)
            self.select(volumes[0])
        elif (
            self.volume
            and case.source.same_scan(self.case.source)
            and case.source.all_frames <= self.case.source.all_frames
        ):
            case = replace(case, source=self.case.source)
        else:
            raise DocumentError(f"The case's scan is no longer at {case.source.file}. Open the scan, then the case.")
        self._change(case)
        self.show_measured()

    def task_names(self) -> Collection[str]:
        return (self.task.name,)

    def _input(self, path: Path) -> Input:
        """Called on any thread."""
        return Input(path)

    def _adopt_file(self, case: Case) -> Case:
        return self.task.check(case)

    def _adopt_details(self, details: Details) -> None:
        """Called with the details of the examination that a report was made of."""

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

    # The scale

    def set_scale(self, x_mm: float, y_mm: float | None = None) -> None:
        self._change(self.settled().with_inputs(self.case.calibration.typed(x_mm, y_mm)))

    def confirm_scale(self) -> None:
        self._change(self.settled().with_inputs(self.case.calibration.confirmed()))

    def calibrate(self, length_mm: float, ends: ArrayLike | None = None) -> None:
        """Take the scale from two points that are `length_mm` apart. Without `ends`, the user clicks them."""
        if ends is None:
            self.case.calibration.typed(1.0)  # A protected scale is refused before the clicks, not after.
            prompt = f"Click two marks of the depth ruler that are {length_mm:g} mm apart."
            self._ask(2, 2, prompt, lambda points: self.calibrate(length_mm, points))
        else:
            self._change(self.settled().with_inputs(self.case.calibration.from_ruler(Ruler.of(ends), length_mm)))

    # Measuring

    def measure(self, hint: Hint | None = None, overwrite: bool = False, wait: bool = True) -> None:
        """Propose shapes. With `wait=False` it returns at once, and a failure is left in `failure`."""
        opened, case, task = self._opened, self._current(self.settled()), self.task
        self._guard(overwrite)
        desktop.ensure_packages()
        given = hint or self.task.hint_from(case)
        given = replace(given, details={**case.details, **given.details})
        scan = opened.scan_for(case)

        def work(progress: Progress) -> Case:
            proposal = task.propose(scan, given, progress)
            return self._warmed(task.adopt(replace(case, details=given.details), proposal, scan, progress))

        def done(measured: Case) -> None:
            self._change(measured)
            self.show_measured()

        self._start(work, done)
        self._measuring = self.job
        if wait:
            self.wait()

    def pick(self, overwrite: bool = False) -> None:
        """Measure what the user clicks in."""
        self._guard(overwrite)
        self._ask(
            1,
            1,
            "Click in it.",
            lambda at: self.measure(Hint(tuple(at[0].tolist()), frame=self.frame), overwrite, False),
        )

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

    def summary(self) -> Summary:
        return summarise(self.task, self.case)

    def values(self) -> dict[str, float | None]:
        return {each.name: each.value for each in self.summary().measurements}

    def show_chart(self, index: int = 0, wait: bool = True) -> None:
        def show(_: object = None) -> None:
            self._plot(lambda: self.task.charts(self.case)[index:][:1])

        case, task = self.settled(), self.task
        if wait or self.job:
            show()
        else:
            self._start(lambda _: task.charts(case), show)

    def _plot(self, charts: Callable[[], list[Chart]]) -> None:
        """Show a chart, and keep it up to date for as long as there is one."""
        if not (found := charts()):
            raise ObGynError("There is nothing to plot yet. Measure first.")
        self._plotted = charts
        self.plot.update(found[0])
        self.plot.show()

    # Correcting

    def draw(self, name: str, clicks: ArrayLike | None = None) -> None:
        """Draw a part by hand on the frame in view. Without `clicks`, the user makes them."""
        part = self.task.part(name)
        if clicks is None:
            self._ask(
                part.shape.clicks, part.shape.clicks or 3, part.prompt, lambda points: self.draw(name, points), name
            )
        else:
            pixel = self.case.calibration.pixel_at(np.mean(np.asarray(clicks), axis=0), self._frame_for(name))
            self.set_shape(name, part.shape.from_clicks(clicks, pixel))

    def set_shape(self, name: str, shape: Shape | None) -> None:
        """Replace a part on the frame in view, or remove it with None."""
        if shape is not None and not isinstance(shape, self.task.part(name).shape):
            raise ObGynError(f"{name} can't be a {shape.kind}.")
        self.workspace.hidden.discard(name)
        frame = self._frame_for(name)
        self._edited(self.task.edit(self.case, frame, name, shape), frame, name)

    def drag(self, name: str, handle: int, to: XY) -> None:
        frame = self._frame_for(name)
        self._edited(self.workspace.drag(self.case, frame, name, handle, to), frame, name)

    def set_details(self, **details: str | float | None) -> None:
        self._change(self.task.check(self.settled().with_inputs(None, **details)))

    def set_visible(self, names: Collection[str], visible: bool) -> None:
        (self.workspace.hidden.difference_update if visible else self.workspace.hidden.update)(names)
        self.workspace.refresh()

    def undo(self) -> None:
        self.settled()
        self._opened.history.undo()
        self._change(self.case)

    def redo(self) -> None:
        self.settled()
        self._opened.history.redo()
        self._change(self.case)

    def reset(self) -> None:
        """Go back to the proposal."""
        case = self.settled()
        if case.proposal is None:
            raise ObGynError("There is no proposal to go back to.")
        self._change(case.with_proposal(case.proposal))

    # Reviewing

    def approve(self) -> None:
        case = self.settled().reviewed("approved")
        measurements = self.task.measure(case)
        if case.shapes and not any(each.value is not None for each in measurements):
            raise ObGynError(" ".join(["There is no value to approve.", *(each.note for each in measurements[:1])]))
        self._change(self._signed(case))

    def reject(self) -> None:
        self._change(self._signed(self.settled().reviewed("rejected")))

    def export(
        self, folder: str | Path, formats: Collection[str] = DEFAULT_FORMATS, overwrite: bool = False, wait: bool = True
    ) -> str:
        """Write the case, always, and the other formats. Returns the stem of the files' names."""
        return self.sharing.export(Path(folder), formats, overwrite, wait)

    def examination_and_scans(self) -> tuple[Examination | None, Callable[[Case], Scan]]:
        """The examination that a report spans, if any, and each case's pixels. Neither needs the main thread."""
        return None, self._opened.scan_for

    # What the steps above share

    def _entered(self) -> None:
        """Called when an image has been selected."""

    def _current(self, case: Case) -> Case:
        """The case with what the scene now says of its source."""
        return case

    def _pane(self, name: str) -> tuple[Image, int]:
        """The image that a part is drawn on, and the number of its first frame."""
        return self._opened.image, 0

    def _frame_for(self, name: str) -> int:
        image, first = self._pane(name)
        return first + image.frame

    def _signed(self, case: Case) -> Case:
        return replace(case, reader=self.review.worklist.reader if self.review.worklist else self.reader)

    def _guard(self, overwrite: bool) -> None:
        if self.review.blind:
            raise ObGynError("In blind mode there is no proposal. Draw by hand.")
        if self.task.would_lose_work(self.settled()) and not overwrite:
            raise WouldOverwrite("Measuring again replaces your work on this image. Undo can bring it back.")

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

    def _completed(self, case: Case) -> Case:
        """What a module adds to every changed case."""
        return case

    def _warmed(self, case: Case) -> Case:
        """Fill the caches that `_publish` reads, while still in the background."""
        case.to_json()
        if self.plot.chart_node is not None:
            TASKS[case.task].charts(case)
        return case

    def _publish(self) -> None:
        self._opened.store()
        self.review.autosave()
        if self.plot.chart_node and not self._unsettled:
            charts = self._plotted()
            self.plot.update(charts[0]) if charts else self.plot.clear()
        self.workspace.refresh()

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

    def _ask(self, count: int | None, fewest: int, prompt: str, then: Callable[[Floats], None], part: str = "") -> None:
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

    def _leave(self) -> None:
        if self._unsettled:
            self.settled()
        was_measuring = self.job is not None and self.job is self._measuring
        self.cancel()
        self.failure = Cancelled("Measuring was stopped, as its image was closed or left.") if was_measuring else None
        self.plot.clear()

    def fail(self, error: ObGynError | None) -> None:
        self.failure = error
        self.notify()

    def notify(self) -> None:
        for listener in self.listeners:
            listener()
