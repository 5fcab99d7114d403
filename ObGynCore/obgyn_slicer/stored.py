"""Cases in the scene: a hidden node for each image and task, which is saved and closed with the scene."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import slicer

from obgyn.cases.case import Case
from obgyn.cases.history import History
from obgyn.errors import ObGynError
from obgyn.scans.scan import Frames, Scan, Source
from obgyn.tasks.registry import TASKS
from obgyn.tasks.task import Task
from obgyn_slicer.images import Image
from obgyn_slicer.origins import scan_of
from obgyn_slicer.volumes import volume_scan_of

_TASK = "ObGynBiometry.task"
_known: dict[str, tuple[int, Case]] = {}
"""Each node's case, with the node's time of modification. A clip's takes long to parse."""


@dataclass
class OpenCase:
    image: Image
    scan: Scan
    history: History
    node: Any
    partner: Image | None = None
    partner_frames: Frames | None = None

    def store(self) -> None:
        store(self.node, self.history.case)

    @property
    def panes(self) -> list[tuple[Image, int]]:
        """Each series in the scene, with the number of its first frame."""
        paired = self.partner and self.history.case.source.partner
        return [
            (self.image, 0),
            *([(self.partner, len(self.image.arrays))] if self.partner and paired else []),
        ]

    def pane_of(self, frame: int) -> tuple[Image, int]:
        """A frame's image, and its number there."""
        if frame < len(self.image.arrays):
            return self.image, frame
        if self.partner is None:
            raise ObGynError("That series is no longer in the scene.")
        return self.partner, frame - len(self.image.arrays)

    def scan_for(self, case: Case) -> Scan:
        """The pixels, with a case's own source and scale."""
        other = case.source.partner
        partner = (
            Scan(self.partner_frames, other, case.calibration_of(case.source.frames))
            if other and self.partner_frames
            else None
        )
        return Scan(self.scan.frames, case.source, case.calibration, partner=partner)

    def set_partner(self, image: Image | None) -> None:
        self.node.SetNodeReferenceID("partner", None)
        if image:
            image.is_volume = True
            _link_partner(self.node, image)
        self.partner, self.partner_frames = image, image.frames() if image else None


def _restored(image: Image, case: Case, node: Any) -> OpenCase:
    """The source file may be gone, or be the scene's own copy. The case remembers what it said."""
    image.rearrange(node.GetParameter("mirror"))
    image.is_volume = _is_volume(case)
    opened = OpenCase(
        image, Scan(image.frames(), case.source, case.calibration), History(case), node
    )
    if case.source.partner and (volume := node.GetNodeReference("partner")):
        partner, (arrangement, _, digest) = (
            Image(volume),
            node.GetParameter("partner").partition(" "),
        )
        if partner.digest == digest:
            partner.rearrange(arrangement)
            opened.set_partner(partner)
    return opened


def frames_of(node: Any) -> Frames:
    image = Image(node.GetNodeReference("volume"))
    image.rearrange(node.GetParameter("mirror"))
    return image.frames()


def _is_volume(case: Case) -> bool:
    return TASKS[case.task].modality == "MR" and (
        case.source.stack or case.source.placement is not None
    )


def _nodes() -> list[Any]:
    return [
        node
        for node in slicer.util.getNodesByClass("vtkMRMLScriptedModuleNode")
        if node.GetAttribute(_TASK)
    ]


def stored_cases(tasks: Collection[str]) -> list[tuple[Any, Case]]:
    """The cases of the scene's volumes for these tasks, with their nodes."""
    nodes = (
        node
        for node in _nodes()
        if node.GetAttribute(_TASK) in tasks and node.GetNodeReference("volume")
    )
    return [(node, _case_of(node)) for node in nodes]


def store(node: Any, case: Case) -> None:
    node.SetParameter("case", case.to_json().strip())
    _remember(node, case)


def _case_of(node: Any) -> Case:
    modified, case = _known.get(node.GetID(), (None, None))
    if case is None or modified != node.GetMTime():
        _remember(node, case := Case.from_json(node.GetParameter("case")))
    return case


def _remember(node: Any, case: Case) -> None:
    for gone in [key for key in _known if slicer.mrmlScene.GetNodeByID(key) is None]:
        del _known[gone]
    _known[node.GetID()] = node.GetMTime(), case


def _new_node(task: str, image: Image) -> Any:
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLScriptedModuleNode", f"{task} case")
    node.SetAttribute(_TASK, task)
    node.SetParameter("digest", image.digest)
    node.SetParameter("mirror", image.arrangement)
    node.SetNodeReferenceID("volume", image.volume.GetID())
    return node


def attach(volumes: list[Any], case: Case) -> None:
    """Give the series that we have just loaded the case that belongs to their scan."""
    store(node := _new_node(case.task, Image(volumes[0])), case)
    for partner in map(Image, volumes[1:]):
        _link_partner(node, partner)


def attach_scan(volumes: list[Any], task: Task, scan: Scan) -> None:
    attach(volumes, _reclaimed(task, scan.source) or Case(task.name, scan.source, scan.calibration))


def _link_partner(node: Any, partner: Image) -> None:
    node.SetParameter("partner", f"{partner.arrangement} {partner.digest}")
    node.SetNodeReferenceID("partner", partner.volume.GetID())


def _reclaimed(task: Task, source: Source) -> Case | None:
    """Work on a volume that was deleted comes back when its scan is loaded again."""
    for node in reversed(_nodes()):
        if node.GetAttribute(_TASK) == task.name and node.GetNodeReference("volume") is None:
            earlier = task.check(_case_of(node))
            same = replace(earlier.source, partner=None) == replace(source, partner=None)
            if same and earlier.source.same_scan(source) and earlier.has_user_work:
                slicer.mrmlScene.RemoveNode(node)
                return replace(earlier, source=source) if source.partner else earlier
    return None


def forget(volume: Any, task: str) -> None:
    """Drop a volume's case for a task, and those of its other cases that hold no work."""
    for node in _nodes():
        if node.GetNodeReference("volume") is volume and (
            node.GetAttribute(_TASK) == task or not _case_of(node).has_user_work
        ):
            slicer.mrmlScene.RemoveNode(node)


def open_case(task: Task, image: Image) -> OpenCase:
    """The case that the scene holds for this picture, or a new one."""
    nodes = {
        node.GetAttribute(_TASK): node
        for node in reversed(_nodes())
        if node.GetNodeReference("volume") is image.volume
        and node.GetParameter("digest") == image.digest
    }
    if node := nodes.get(task.name):
        return _restored(image, task.check(_case_of(node)), node)
    case = None
    for other in (
        node
        for name, node in reversed(nodes.items())
        if TASKS.get(name, task).modality == task.modality
    ):
        # A picture's scale, fetus and examination are the same for every measurement on it.
        sibling = _case_of(other)
        shared = {
            name: sibling.details[name]
            for name in ("fetus", "examination")
            if name in sibling.details
        }
        calibration = (
            case.calibration if case and not sibling.calibration.regions else sibling.calibration
        )
        case = Case(
            task.name,
            sibling.source,
            calibration,
            details={**(case.details if case else {}), **shared},
        )
        image.rearrange(other.GetParameter("mirror"))
    if case is None:
        scan = volume_scan_of(image) if task.modality == "MR" else scan_of(image)
        case = Case(task.name, scan.source, scan.calibration)
    case = _reclaimed(task, case.source) or case
    store(node := _new_node(task.name, image), case)
    return _restored(image, case, node)
