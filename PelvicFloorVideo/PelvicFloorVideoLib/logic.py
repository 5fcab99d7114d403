"""What the pelvic floor panel does beyond the shared steps."""

from __future__ import annotations

from typing import Any

from obgyn.cases.hint import Hint
from obgyn.errors import ObGynError
from obgyn.tasks.pelvic_floor.parts import ORGANS
from obgyn.tasks.pelvic_floor.task import PelvicFloorTask
from obgyn.tasks.registry import TASKS
from obgyn_slicer.logic import MeasurementLogic
from PelvicFloorVideoLib.segmentation import to_segmentation


class PelvicFloorVideoLogic(MeasurementLogic):
    task: PelvicFloorTask
    first_task = TASKS["pelvic-floor"]

    def set_orientation(self, orientation: str, overwrite: bool = False, wait: bool = True) -> None:
        """Say which way the picture lies. A proposal is made again, and key frames stay."""
        if self.case.proposal:
            self.measure(Hint(details={"orientation": orientation}), overwrite, wait)
        else:
            self.set_details(orientation=orientation)

    def set_interpolation(self, between: str) -> None:
        """Fill the frames between key frames by optical `flow`, or by `linear` interpolation."""
        case = self.task.check(self.settled().with_inputs(between=between))
        self._edited(case, -1, *self.task.edited_organs(case))

    def use_frame_as(self, phase: str) -> None:
        """Make the frame in view the `rest` or the `peak` frame."""
        if not self.case.drawing(self.frame):
            raise ObGynError("This frame has no outlines to measure.")
        self._change(
            self.settled().edited(details={**self.case.details, f"{phase}_frame": self.frame})
        )

    def go_to_phase(self, phase: str) -> None:
        self.go_to(self.task.phase_frame(self.case, f"{phase}_frame"))

    def next_key_frame(self) -> None:
        keys = sorted(self.case.key_frames)
        if not keys:
            raise ObGynError("There is no key frame yet. Correct an outline to make one.")
        self.go_to(next((key for key in keys if key > self.frame), keys[0]))

    def least_certain_frame(self) -> None:
        """Go to the least certain frame that isn't a key frame; from there, to the next least certain."""
        case = self.case
        certainty = case.proposal.certainty if case.proposal else {}
        ranked = sorted(certainty.keys() - case.key_frames.keys(), key=certainty.__getitem__)[:10]
        if not ranked:
            raise ObGynError("There is no uncorrected frame from the model.")
        self.go_to(
            ranked[(ranked.index(self.frame) + 1) % len(ranked) if self.frame in ranked else 0]
        )

    def show_landmarks(self, visible: bool) -> None:
        self.set_visible(
            [part.name for part in self.task.parts if part.name not in ORGANS], visible
        )

    def to_segmentation(self) -> Any:
        """The outlines as a segmentation, which for a sequence follows its browser."""
        case = self.settled()
        if not case.shapes or case.state == "rejected":
            raise ObGynError("There are no outlines to convert.")
        return to_segmentation(self.task, case, self._opened.image)
