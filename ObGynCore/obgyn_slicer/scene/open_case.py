"""The case that is being worked on, with its pixels and its history."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from obgyn.cases.case import Case
from obgyn.cases.history import History
from obgyn.errors import ObGynError
from obgyn.scans.scan import Frames, Scan
from obgyn.tasks.registry import TASKS
from obgyn.tasks.task import Task
from obgyn_slicer.scene import store
from obgyn_slicer.scene.images import Image
from obgyn_slicer.scene.origins import scan_of
from obgyn_slicer.scene.store import CaseNode
from obgyn_slicer.scene.volumes import as_placed, is_on_volumes, volume_scan_of


class Pane(NamedTuple):
    """One series of a case. The case numbers its partner's frames after its own."""

    image: Image
    first_frame: int

    @property
    def frame(self) -> int:
        """The case's number for the frame in view."""
        return self.first_frame + self.image.frame


class OpenCase:
    """A stored case on its image. The source file may be gone: the case remembers what it said."""

    def __init__(self, task: Task, image: Image, stored: CaseNode) -> None:
        case = stored.read()
        stored.arrange(image)
        is_3d = case.source.stack or case.source.placement is not None
        image.is_volume = is_on_volumes(task) and is_3d
        self.image = image
        self.stored = stored
        self.history = History(case)
        self.partner: Image | None = None
        self._frames = image.frames()
        self._partner_frames: Frames | None = None
        if case.source.partner:
            partner = stored.partner()
            if partner:
                self.set_partner(partner)

    @property
    def panes(self) -> list[Pane]:
        """Each of its series that is in the scene."""
        panes = [Pane(self.image, 0)]
        if self.partner and self.history.case.source.partner:
            panes.append(Pane(self.partner, self.image.frame_count))
        return panes

    def pane_of(self, frame: int) -> Pane:
        """The series that has one of the case's frames."""
        if frame < self.image.frame_count:
            return Pane(self.image, 0)
        if self.partner is None:
            raise ObGynError("That series is no longer in the scene.")
        return Pane(self.partner, self.image.frame_count)

    def set_partner(self, image: Image | None) -> None:
        """Choose the second series, or none."""
        self.partner = image
        self._partner_frames = None
        self.stored.set_partner(image)
        if image:
            image.is_volume = True
            self._partner_frames = image.frames()

    def scan_for(self, case: Case) -> Scan:
        """The pixels, with a case's own source and scale. It may be read on any thread."""
        partner = None
        if case.source.partner and self._partner_frames:
            calibration = case.calibration_of(case.source.frames)
            partner = Scan(self._partner_frames, case.source.partner, calibration)
        return Scan(self._frames, case.source, case.calibration, partner=partner)

    def as_placed(self, case: Case) -> Case:
        """The case, with its series where they lie in the scene."""
        partner = case.source.partner
        if partner:
            if self.partner is None:
                raise ObGynError(
                    "The axial series is no longer in the scene. Choose it again, or choose none."
                )
            partner = as_placed(partner, self.partner)
        source = as_placed(case.source, self.image)
        return replace(case, source=replace(source, partner=partner))


def open_case(task: Task, image: Image) -> OpenCase:
    """The case that the scene holds for a task on this picture, or a new one."""
    siblings: dict[str, CaseNode] = {}
    for stored in store.all_stored():
        if stored.is_on(image):
            siblings.setdefault(stored.task_name, stored)
    if task.name in siblings:
        return OpenCase(task, image, siblings[task.name])
    case = _from_siblings(task, image, siblings) or _from_file(task, image)
    case = store.reclaim(task, case.source) or case
    return OpenCase(task, image, CaseNode.create(image, case))


def _from_siblings(task: Task, image: Image, siblings: dict[str, CaseNode]) -> Case | None:
    """A picture's scale, fetus and examination are the same for every measurement on it."""
    case = None
    for name, stored in siblings.items():
        if name not in TASKS or is_on_volumes(TASKS[name]) != is_on_volumes(task):
            continue
        sibling = stored.read()
        stored.arrange(image)
        if case is None:
            case = Case(task.name, sibling.source, sibling.calibration, options=task.options())
        case = replace(case, source=sibling.source)
        if sibling.calibration.regions:
            case = replace(case, calibration=sibling.calibration)
        if task.is_obstetric and TASKS[name].is_obstetric:
            case = replace(case, fetus=sibling.fetus, joined_to=sibling.joined_to)
    return case


def _from_file(task: Task, image: Image) -> Case:
    scan = volume_scan_of(image) if is_on_volumes(task) else scan_of(image)
    return task.new_case(scan)
