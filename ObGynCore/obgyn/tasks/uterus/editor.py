"""What moving a point, a ruler or the box does."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import TypeVar

from obgyn.cases.case import Case
from obgyn.errors import ObGynError
from obgyn.geometry.shapes import Drawing, Point, Ruler, Shape
from obgyn.messages import Message
from obgyn.progress import Progress, ignore_progress
from obgyn.scans.scan import Scan, Source
from obgyn.tasks.editor import Editor
from obgyn.tasks.uterus.parts import BOX, OUTLINE, SHARED_RULERS, plane_of
from obgyn.tasks.uterus.proposer import UterusProposer, has_own_marks
from obgyn.tasks.uterus.stance import Stance

T = TypeVar("T")


class UterusEditor(Editor):
    """Each series has its shapes on one slice."""

    def guides(self, case: Case, frame: int) -> Drawing:
        """The rulers between the points."""
        drawing = case.drawing(frame)
        rulers = {}
        for name, (start, end) in SHARED_RULERS.items():
            if start in drawing and end in drawing:
                rulers[name] = Ruler(drawing[start].points + drawing[end].points)
        return rulers

    def edit(self, case: Case, frame: int, name: str, shape: Shape | None) -> Case:
        """Drawing on another slice of a series brings the rest of its shapes along."""
        if shape:
            stance = Stance.of(case, frame)
            _check_plane(name, stance)
            if name in SHARED_RULERS:
                return self._move_ends(case, frame, name, shape)
            case = _moved_to_slice(case, frame, stance)
        observable = replace(case, options=replace(case.options, observable=True))
        return observable.with_shape(frame, name, shape)

    def _move_ends(self, case: Case, frame: int, name: str, ruler: Shape) -> Case:
        for point_name, end in zip(SHARED_RULERS[name], ruler.points, strict=True):
            point = Point((end,))
            if case.drawing(frame).get(point_name) != point:
                case = self.edit(case, frame, point_name, point)
        return case

    def needs_settling(self, case: Case, name: str) -> bool:
        """A moved box is measured again, unless a point is the user's own."""
        if name != BOX or has_own_marks(case):
            return False
        return UterusProposer().hint_from(case).box is not None

    def settle(
        self, case: Case, scan: Scan, frame: int, name: str, progress: Progress = ignore_progress
    ) -> Case:
        """Measure in the box."""
        if not self.needs_settling(case, name):
            return case
        proposer = UterusProposer()
        scan = replace(scan, source=case.source, calibration=case.calibration)
        hint = replace(proposer.hint_from(case), options=case.options)
        return proposer.adopt(case, proposer.propose(scan, hint, progress), scan)


def with_series(case: Case, source: Source) -> Case:
    """The case with another axial series, or none. What lay on the earlier one goes."""

    def sagittal(by_frame: Mapping[int, T]) -> dict[int, T]:
        return {frame: value for frame, value in by_frame.items() if frame < source.frames}

    proposal = case.proposal
    if proposal:
        proposal = replace(proposal, shapes=sagittal(proposal.shapes))
    kept = replace(
        case, shapes=sagittal(case.shapes), key_frames=sagittal(case.key_frames), proposal=proposal
    )
    if case.state == "approved" and kept.shapes != case.shapes:
        kept = kept.edited()
    return replace(kept, source=source)


def _check_plane(name: str, stance: Stance) -> None:
    if name == BOX or stance.plane == plane_of(name):
        return
    raise ObGynError(
        Message(
            "The {name} is placed on the {wanted} series, and this one is {plane}.",
            name=name,
            wanted=plane_of(name),
            plane=stance.plane,
        )
    )


def _moved_to_slice(case: Case, frame: int, stance: Stance) -> Case:
    """The outline belongs to the slice that it was found on, so it doesn't come along."""
    for earlier in case.shapes:
        if earlier == frame or earlier not in stance.frames:
            continue
        shapes = dict(case.shapes)
        moved = dict(shapes.pop(earlier))
        moved.pop(OUTLINE, None)
        shapes[frame] = moved
        key_frames = dict(case.key_frames)
        if earlier in key_frames:
            key_frames[frame] = key_frames.pop(earlier)
        case = replace(case, shapes=shapes, key_frames=key_frames)
    return case
