"""Cases in the scene: a hidden node for each image and task, which is saved and closed with the scene."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import slicer

from obgyn.cases.case import Case
from obgyn.cases.history import History
from obgyn.scans.scan import Scan
from obgyn.tasks.task import Task
from obgyn_slicer.images import Image
from obgyn_slicer.origins import scan_of

_TASK = "ObGynBiometry.task"


@dataclass
class OpenCase:
    image: Image
    scan: Scan
    history: History
    node: Any

    def store(self) -> None:
        store(self.node, self.history.case)


def _nodes() -> list[Any]:
    return [node for node in slicer.util.getNodesByClass("vtkMRMLScriptedModuleNode") if node.GetAttribute(_TASK)]


def stored_cases(tasks: Collection[str]) -> list[tuple[Any, Case]]:
    """The cases of the scene's volumes for these tasks, with their nodes."""
    nodes = (node for node in _nodes() if node.GetAttribute(_TASK) in tasks and node.GetNodeReference("volume"))
    return [(node, _parsed(node.GetParameter("case"))) for node in nodes]


_parsed = lru_cache(maxsize=512)(Case.from_json)


def _mirror(node: Any) -> tuple[int, int]:
    x, y = map(int, node.GetParameter("mirror").split(","))
    return x, y


def store(node: Any, case: Case) -> None:
    node.SetParameter("case", case.to_json().strip())


def _new_node(task: str, image: Image) -> Any:
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLScriptedModuleNode", f"{task} case")
    node.SetAttribute(_TASK, task)
    node.SetParameter("digest", image.digest)
    node.SetParameter("mirror", "1,1")
    node.SetNodeReferenceID("volume", image.volume.GetID())
    return node


def attach(volume: Any, case: Case) -> None:
    """Give a volume that we have just loaded the case that belongs to its scan."""
    store(_new_node(case.task, Image(volume)), case)


def forget(volume: Any, task: str) -> None:
    """Drop a volume's case for a task, and those of its other cases that hold no work."""
    for node in _nodes():
        if node.GetNodeReference("volume") is volume and (
            node.GetAttribute(_TASK) == task or not _parsed(node.GetParameter("case")).has_user_work
        ):
            slicer.mrmlScene.RemoveNode(node)


def open_case(task: Task, image: Image) -> OpenCase:
    """The case that the scene holds for this picture, or a new one."""
    nodes = [
        node
        for node in _nodes()
        if node.GetAttribute(_TASK) == task.name and node.GetParameter("digest") == image.digest
    ]
    for node in nodes:
        if node.GetNodeReference("volume") is image.volume:
            # The source file may be gone, or be the scene's own copy. The case remembers what it said.
            case = task.check(Case.from_json(node.GetParameter("case")))
            image.mirror = _mirror(node)
            return OpenCase(image, Scan(image.frames(), case.source, case.calibration), History(case), node)
    scan = scan_of(image)
    case, node = Case(task.name, scan.source, scan.calibration), None
    for orphan in nodes:
        # Work on a volume that was deleted comes back when the scan is loaded again.
        if orphan.GetNodeReference("volume") is None:
            earlier = task.check(Case.from_json(orphan.GetParameter("case")))
            if earlier.source == scan.source and earlier.has_user_work:
                case, node = earlier, orphan
    if node is None:
        node = _new_node(task.name, image)
    for other in _nodes():
        # A picture's scale, fetus and examination are the same for every measurement on it.
        if (
            not case.shapes
            and other is not node
            and other.GetNodeReference("volume") is image.volume
            and other.GetParameter("digest") == image.digest
        ):
            sibling = _parsed(other.GetParameter("case"))
            shared = {name: sibling.details[name] for name in ("fetus", "examination") if name in sibling.details}
            calibration = sibling.calibration if sibling.calibration.regions else case.calibration
            case = replace(case, source=sibling.source, calibration=calibration, details={**case.details, **shared})
            image.mirror = _mirror(other)
            scan = Scan(image.frames(), case.source, calibration)
    node.SetNodeReferenceID("volume", image.volume.GetID())
    node.SetParameter("mirror", ",".join(map(str, image.mirror)))
    opened = OpenCase(image, scan, History(case), node)
    opened.store()
    return opened
