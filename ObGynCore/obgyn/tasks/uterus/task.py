"""The task: key points on a sagittal series, and the width on the axial one that goes with it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import numpy as np

from obgyn.cases.case import Case, Details, Proposal
from obgyn.cases.hint import Hint
from obgyn.errors import ObGynError, Refusal
from obgyn.geometry.shapes import XY, Drawing, Point, Ruler, Shape, Shapes, bounds
from obgyn.geometry.views import View
from obgyn.models import library
from obgyn.models.card import Card
from obgyn.progress import Progress, ignore_progress
from obgyn.scans.scan import Input, Scan, Source
from obgyn.scans.series import open_series, paired
from obgyn.tasks.task import Measurement, Task
from obgyn.tasks.uterus import measures
from obgyn.tasks.uterus.parts import (
    BOX,
    MARKED,
    OUTLINE,
    PARTS,
    POINTS,
    SHARED_RULERS,
    THICKNESS,
    WIDTH,
)
from obgyn.tasks.uterus.stance import ANTERIOR, Stance

T = TypeVar("T")
KEY_POINTS = (*POINTS, "thickness 1", "thickness 2", "width 1", "width 2")
_AWAY_MM = {"sagittal": (20, 36), "axial": (32, 48)}
"""Slices this far from the measured one teach a model where not to measure."""


class UterusTask(Task):
    name, parts, headline = "uterus", PARTS, tuple(measures.SIZES)
    detail_types = {"plane": ("sagittal", "axial"), "anterior": tuple(ANTERIOR), "observable": bool}
    modality, key_points = "MR", MARKED

    def inputs(self, paths: Iterable[Path], clips: bool | None = None) -> list[Input]:
        from obgyn.scans.studies import find_studies

        return find_studies(paths)

    def open(self, given: Input) -> Scan:
        scan = open_series(given.path)
        try:
            partner = open_series(given.partner) if given.partner else None
        except ObGynError as error:
            raise type(error)(f"Its axial series: {error}") from error
        return paired(scan, partner) if partner else scan

    def can_use(self, card: Card) -> bool:
        own = card.architecture
        return (
            own.maps == ("box", *KEY_POINTS)
            and set(own.scores) <= {"sagittal", "axial"}
            and bool(own.scores)
        )

    def needs_box(self, model: Path | None) -> bool:
        return model in (None, library.shipped(self.name)) and (
            bool(model) or library.chosen(self.name) == library.DEFAULT
        )

    def check_ready(self, model: Path | None) -> None:
        """Without the assist each boxed scan says so, and the others still get their own messages."""
        if not self.needs_box(model):
            super().check_ready(model)

    def _propose(self, scan: Scan, hint: Hint, progress: Progress) -> Proposal:
        from obgyn.tasks.uterus.assisted import from_box
        from obgyn.tasks.uterus.trained import by_model

        case = Case(self.name, scan.source, scan.calibration, details=hint.details)
        if "coronal" in Stance.by_plane(case):
            raise Refusal(
                "This series is coronal. The uterus is measured on a sagittal and an axial one."
            )
        if hint.slice_file:
            from obgyn.scans.dicom_series import slices_of

            files = [each.path for each in slices_of(hint.slice_file)]
            hint = replace(
                hint, frame=files.index(hint.slice_file) if hint.slice_file in files else None
            )
        if self.needs_box(hint.model):
            return from_box(case, scan, hint, progress)
        return by_model(*self.load_model(hint), case, scan, hint, progress)

    def measure(self, case: Case) -> list[Measurement]:
        return measures.measure(case)

    def evidence(self, case: Case, measurement: Measurement) -> list[tuple[int, Shape]]:
        name = measurement.name
        names: tuple[str, ...] = (
            ("body", "cervix")
            if name.endswith(("3pt", "flexion"))
            else (name.replace("volume", "length"),)
        )
        names += (THICKNESS, WIDTH) if name.startswith("volume") else ()
        return [
            (frame, shape)
            for frame in case.shapes
            for key, shape in self.visible(case, frame).items()
            if key in names
        ]

    def guides(self, case: Case, frame: int) -> Drawing:
        drawing = case.drawing(frame)
        return {
            name: Ruler(drawing[start].points + drawing[end].points)
            for name, (start, end) in SHARED_RULERS.items()
            if start in drawing and end in drawing
        }

    def edit(self, case: Case, frame: int, name: str, shape: Shape | None) -> Case:
        """A series has its shapes on one slice. Drawing on another slice brings the rest along."""
        stance, wanted = Stance.of(case, frame), "axial" if name == WIDTH else "sagittal"
        if shape and name != BOX and stance.plane != wanted:
            raise ObGynError(
                f"The {name} is placed on the {wanted} series, and this one is {stance.plane}."
            )
        if name in SHARED_RULERS and shape:
            for point, place in zip(SHARED_RULERS[name], shape.points, strict=True):
                if case.drawing(frame).get(point) != Point((place,)):
                    case = self.edit(case, frame, point, Point((place,)))
            return case
        for old in (
            each for each in case.shapes if each in stance.frames and each != frame and shape
        ):
            kept = {key: each for key, each in case.shapes[old].items() if key != OUTLINE}
            shapes = {key: each for key, each in case.shapes.items() if key != old} | {frame: kept}
            keys = {frame if key == old else key: each for key, each in case.key_frames.items()}
            case = replace(case, shapes=shapes, key_frames=keys)
        return case.with_inputs(observable=None).with_shape(frame, name, shape)

    def with_series(self, case: Case, source: Source) -> Case:
        """The case with another axial series, or none. What lay on the earlier one goes."""

        def sagittal(by_frame: Mapping[int, T]) -> dict[int, T]:
            return {frame: each for frame, each in by_frame.items() if frame < source.frames}

        proposal = case.proposal and replace(case.proposal, shapes=sagittal(case.proposal.shapes))
        kept = replace(
            case,
            shapes=sagittal(case.shapes),
            key_frames=sagittal(case.key_frames),
            proposal=proposal,
        )
        changed = kept.state == "approved" and kept.shapes != case.shapes
        return replace(kept.edited() if changed else kept, source=source)

    def _own_marks(self, case: Case) -> bool:
        return any(
            name in case.drawing(frame)
            for frame, names in case.key_frames.items()
            for name in names
            if name != BOX
        )

    def would_lose_work(self, case: Case) -> bool:
        return case.state in ("approved", "rejected") or self._own_marks(case)

    def hint_from(self, case: Case) -> Hint:
        boxes = (
            Hint(box=bounds(each[BOX].array), frame=frame)
            for frame, each in case.shapes.items()
            if BOX in each
        )
        return next(boxes, Hint())

    def adopt(
        self, case: Case, proposal: Proposal, scan: Scan, progress: Progress = ignore_progress
    ) -> Case:
        return case.with_inputs(observable=None).with_proposal(proposal)

    def needs_settling(self, case: Case, name: str) -> bool:
        """A moved box is measured again, unless a point is the user's own."""
        return name == BOX and self.hint_from(case).box is not None and not self._own_marks(case)

    def settle(
        self, case: Case, scan: Scan, frame: int, name: str, progress: Progress = ignore_progress
    ) -> Case:
        if not self.needs_settling(case, name):
            return case
        scan = replace(scan, source=case.source, calibration=case.calibration)
        return self.adopt(
            case,
            self.propose(scan, replace(self.hint_from(case), details=case.details), progress),
            scan,
        )

    def shown(self, case: Case) -> list[tuple[int, View | None]]:
        return [
            (
                frame,
                Stance.of(case, frame).around(
                    np.vstack([shape.array for shape in drawing.values()]), 2.0, 520
                ),
            )
            for frame, drawing in sorted(case.shapes.items())
        ] or [(case.source.frames // 2, Stance.of(case, 0).whole(520))]

    def main_frame(self, case: Case) -> int:
        return min(
            (frame for frame in case.shapes if frame < case.source.frames),
            default=case.source.frames // 2,
        )

    def labelled(self, case: Case) -> Shapes:
        """As in the paper, the points hold for three consecutive slices."""
        found: dict[int, Drawing] = {}
        for stance in Stance.by_plane(case).values():
            frame = next((each for each in case.shapes if each in stance.frames), None)
            marks = {
                name: shape
                for name, shape in case.drawing(-1 if frame is None else frame).items()
                if name in MARKED
            }
            wanted: dict[int, Drawing] = {}
            if not case.shapes:
                wanted = {stance.frames[len(stance.frames) // 2] + step: {} for step in (-1, 0, 1)}
            elif frame is not None and marks.keys() >= (
                {WIDTH} if stance.plane == "axial" else {*POINTS, THICKNESS}
            ):
                pitch = stance.series.placement.pitch_mm if stance.series.placement else np.inf
                away = [
                    side * int(np.ceil(mm / pitch))
                    for mm in _AWAY_MM[stance.plane]
                    for side in (-1, 1)
                ]
                wanted = {frame + step: {} for step in away} | {
                    frame + step: marks for step in (-1, 0, 1)
                }
            found |= {index: drawing for index, drawing in wanted.items() if index in stance.frames}
        return found

    def standard_view(self, case: Case, frame: int) -> tuple[View | None, Details]:
        stance = Stance.of(case, frame)
        return stance.whole(), {"plane": stance.plane}

    def details_from(self, drawing: Drawing) -> Details:
        return {"plane": "axial"} if drawing.keys() & MARKED == {WIDTH} else {}

    def completed(self, drawing: Drawing, pixel: XY) -> Drawing:
        """An outline alone is taken for an upright sagittal one, and gives its key points."""
        if drawing.keys() & MARKED or OUTLINE not in drawing:
            return drawing
        from obgyn.tasks.uterus.anatomy import sagittal_anatomy

        found = sagittal_anatomy(drawing[OUTLINE].array * pixel)
        return {**drawing, **found.drawing(np.diag(np.reciprocal(pixel)))}
