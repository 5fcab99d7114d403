"""The abdomen's ellipse, and the measurements that are one ruler."""

from __future__ import annotations

from pathlib import Path
from typing import ClassVar

from obgyn.cases.case import Case, Proposal
from obgyn.cases.hint import Hint
from obgyn.errors import Refusal
from obgyn.geometry.shapes import Ellipse, Ruler
from obgyn.pregnancy import growth
from obgyn.progress import Progress
from obgyn.scans.scan import Scan
from obgyn.tasks.lengths import length
from obgyn.tasks.task import Measurement, Part, Task

_YELLOW = (255, 214, 0)


class _OneShape(Task):
    detail_types = growth.DETAIL_TYPES
    measured: ClassVar[str]
    plausible_mm: ClassVar[tuple[float, float]]

    def _propose(self, scan: Scan, hint: Hint, progress: Progress) -> Proposal:
        raise Refusal("This measurement has no model. Draw it by hand.")

    def measure(self, case: Case) -> list[Measurement]:
        frame = self.main_frame(case)
        shape = case.drawing(frame).get(self.parts[0].name)
        if not isinstance(shape, Ellipse | Ruler):
            return []
        size = shape.circumference if isinstance(shape, Ellipse) else shape.length
        found = length(self.measured, size, shape.trace(), case, frame, self.plausible_mm)
        return growth.interpreted([found], case.details, case.source.study_date)


class AbdomenTask(_OneShape):
    name, measured, plausible_mm = "abdomen", "AC", (30, 480)
    headline = ("AC",)
    parts = (
        Part(
            "abdomen",
            Ellipse,
            _YELLOW,
            "Click the skin at both ends of one diameter, then one side.",
            1,
        ),
    )

    def needs_box(self, model: Path | None) -> bool:
        return True

    def _propose(self, scan: Scan, hint: Hint, progress: Progress) -> Proposal:
        from obgyn.tasks.abdomen.finder import find_abdomen

        model, method = self.load_model(hint)
        frame, ellipse, doubts = find_abdomen(model, scan, hint)
        return Proposal(method, {frame: {"abdomen": ellipse}}, doubts)


class FemurTask(_OneShape):
    name, measured, plausible_mm, has_model = "femur", "FL", (3, 100), False
    parts = (
        Part("FL", Ruler, _YELLOW, "Click both ends of the shaft, without the distal epiphysis."),
    )


class CrownRumpTask(_OneShape):
    name, measured, plausible_mm, has_model = "crl", "CRL", (1, 130), False
    parts = (Part("CRL", Ruler, _YELLOW, "Click the crown, then the rump."),)


class ThirdDiameterTask(_OneShape):
    name, measured, plausible_mm, has_model = "sac-third", "sac_third", (1, 120), False
    parts = (
        Part(
            "third diameter",
            Ruler,
            _YELLOW,
            "On the image at right angles, click the sac's two inner edges.",
        ),
    )
