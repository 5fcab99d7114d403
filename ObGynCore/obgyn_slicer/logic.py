"""All that a module's panel does, without a widget. Each module's logic names its task and adds its own steps."""

from __future__ import annotations

from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from obgyn.batch.outputs import DEFAULT_FORMATS
from obgyn.cases.case import Case
from obgyn.cases.hint import Hint
from obgyn.errors import ObGynError, WouldOverwrite
from obgyn.exports.summary import Summary, summarise
from obgyn.geometry.shapes import XY, Ruler, Shape
from obgyn.pregnancy.examination import Examination
from obgyn.progress import Progress
from obgyn.scans.scan import Scan
from obgyn.tasks.task import Task
from obgyn_slicer import desktop
from obgyn_slicer.learning import Learning
from obgyn_slicer.opening_logic import OpeningLogic
from obgyn_slicer.review import Review
from obgyn_slicer.sharing import Sharing


class MeasurementLogic(OpeningLogic):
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
        super().__init__(self.first_task)
        self._instances[type(self)] = self
        self.review, self.learning, self.sharing = Review(self), Learning(self), Sharing(self)
        self.workspace.resume()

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

    # The scale

    def set_scale(self, x_mm: float, y_mm: float | None = None) -> None:
        self._change(self.settled().with_inputs(self.case.calibration.typed(x_mm, y_mm)))

    def confirm_scale(self) -> None:
        self._change(self.settled().with_inputs(self.case.calibration.confirmed()))

    def calibrate(self, length_mm: float, ends: ArrayLike | None = None) -> None:
        """Take the scale from two points that are `length_mm` apart. Without `ends`, the user clicks them."""
        if ends is None:
            self.case.calibration.typed(
                1.0
            )  # A protected scale is refused before the clicks, not after.
            prompt = f"Click two marks of the depth ruler that are {length_mm:g} mm apart."
            self._ask(2, 2, prompt, lambda points: self.calibrate(length_mm, points))
        else:
            self._change(
                self.settled().with_inputs(
                    self.case.calibration.from_ruler(Ruler.of(ends), length_mm)
                )
            )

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
            return self._warmed(
                task.adopt(replace(case, details=given.details), proposal, scan, progress)
            )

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
            lambda at: self.measure(
                Hint(tuple(at[0].tolist()), frame=self.frame), overwrite, False
            ),
        )

    def summary(self) -> Summary:
        return summarise(self.task, self.case)

    def values(self) -> dict[str, float | None]:
        return {each.name: each.value for each in self.summary().measurements}

    def show_chart(self, index: int = 0, wait: bool = True) -> None:
        def show(_: object = None) -> None:
            self._plot(lambda: self._charts(self.case)[index:][:1])

        case = self.settled()
        if wait or self.job:
            show()
        else:
            self._start(lambda _: self._charts(case), show)

    # Correcting

    def draw(self, name: str, clicks: ArrayLike | None = None) -> None:
        """Draw a part by hand on the frame in view. Without `clicks`, the user makes them."""
        part = self.task.part(name)
        if clicks is None:
            self._ask(
                part.shape.clicks,
                part.shape.clicks or 3,
                part.prompt,
                lambda points: self.draw(name, points),
                name,
            )
        else:
            pixel = self.case.calibration.pixel_at(
                np.mean(np.asarray(clicks), axis=0), self._frame_for(name)
            )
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
        (self.workspace.hidden.difference_update if visible else self.workspace.hidden.update)(
            names
        )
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
            raise ObGynError(
                " ".join(
                    ["There is no value to approve.", *(each.note for each in measurements[:1])]
                )
            )
        self._change(self._signed(case))

    def reject(self) -> None:
        self._change(self._signed(self.settled().reviewed("rejected")))

    def export(
        self,
        folder: str | Path,
        formats: Collection[str] = DEFAULT_FORMATS,
        overwrite: bool = False,
        wait: bool = True,
    ) -> str:
        """Write the case, always, and the other formats. Returns the stem of the files' names."""
        return self.sharing.export(Path(folder), formats, overwrite, wait)

    def examination_and_scans(self) -> tuple[Examination | None, Callable[[Case], Scan]]:
        """The examination that a report spans, if any, and each case's pixels. Neither needs the main thread."""
        return None, self._opened.scan_for

    # What the steps above share

    def _current(self, case: Case) -> Case:
        """The case with what the scene now says of its source."""
        return case

    def _frame_for(self, name: str) -> int:
        image, first = self._pane(name)
        return first + image.frame

    def _signed(self, case: Case) -> Case:
        return replace(
            case, reader=self.review.worklist.reader if self.review.worklist else self.reader
        )

    def _guard(self, overwrite: bool) -> None:
        if self.review.blind:
            raise ObGynError("In blind mode there is no proposal. Draw by hand.")
        if self.task.would_lose_work(self.settled()) and not overwrite:
            raise WouldOverwrite(
                "Measuring again replaces your work on this image. Undo can bring it back."
            )

    def _stored(self) -> None:
        self.review.autosave()
