"""Fetal head: HC, BPD, OFD and cephalic index from an ellipse on the outer edge of the skull."""

from __future__ import annotations

from obgyn.cases.case import Case, Proposal
from obgyn.cases.hint import Hint
from obgyn.geometry.shapes import Drawing, Ellipse, Ruler
from obgyn.pregnancy import growth
from obgyn.progress import Progress
from obgyn.scans.scan import Scan
from obgyn.tasks.lengths import length
from obgyn.tasks.task import Measurement, Part, Task

_PLAUSIBLE_MM = {"HC": (30, 420), "BPD": (8, 120), "OFD": (10, 150)}
"""Wider than any fetus that can be measured. A value outside points to a wrong scale."""


class HeadTask(Task):
    name, headline, takes_others = "head", ("HC",), True
    detail_types = growth.DETAIL_TYPES
    parts = (
        Part(
            "head",
            Ellipse,
            (255, 214, 0),
            "Click both ends of the skull's long axis, then one side.",
            mask_label=1,
        ),
        Part(
            "BPD",
            Ruler,
            (0, 220, 255),
            "Click the outer edge of each parietal bone.",
            locked="while derived",
        ),
        Part(
            "OFD",
            Ruler,
            (120, 255, 120),
            "Click the outer edges of the frontal and occipital bones.",
            locked="while derived",
        ),
    )

    def _propose(self, scan: Scan, hint: Hint, progress: Progress) -> Proposal:
        from obgyn.tasks.head.finder import find_head

        model, method = self.load_model(hint)
        judge = self.judge_for(model)
        frame, skull, doubts = find_head(judge, scan, hint, progress)
        ellipse = skull.ellipse
        if judge is not model:
            from obgyn.tasks.head.other_models import skull_by

            ellipse, doubts = skull_by(model, scan, frame, ellipse, doubts)
        return Proposal(
            method, {frame: {"head": ellipse}}, doubts, certainty={frame: skull.certainty}
        )

    def guides(self, case: Case, frame: int) -> Drawing:
        head = case.drawing(frame).get("head")
        if not isinstance(head, Ellipse):
            return {}
        ends = head.aligned(case.calibration.pixel_at(head.centre, frame)).points
        return {"BPD": Ruler(ends[2:]), "OFD": Ruler(ends[:2])}

    def measure(self, case: Case) -> list[Measurement]:
        frame = self.main_frame(case)
        drawn, found = case.drawing(frame), {}
        for name, shape in self.visible(case, frame).items():
            # An axis takes the ellipse's scale, even where its end leaves the calibrated region.
            extent = drawn.get(name, drawn.get("head", shape)).trace()
            notes = ["Outer to outer."] if name == "BPD" else []
            if isinstance(shape, Ellipse):
                found["HC"] = length(
                    "HC", shape.circumference, extent, case, frame, _PLAUSIBLE_MM["HC"], notes
                )
            elif isinstance(shape, Ruler):
                found[name] = length(
                    name, shape.length, extent, case, frame, _PLAUSIBLE_MM[name], notes
                )
        measurements = [found[name] for name in _PLAUSIBLE_MM if name in found]
        bpd, ofd = found.get("BPD"), found.get("OFD")
        if bpd and ofd and bpd.value and ofd.value and bpd.unit == ofd.unit:
            measurements.append(
                Measurement("cephalic_index", 100 * bpd.value / ofd.value, "%", frame=frame)
            )
        return growth.interpreted(measurements, case.details, case.source.study_date)
