"""Cases in the scene: a hidden node for each image and task, which is saved and closed with the scene."""

from __future__ import annotations

from dataclasses import dataclass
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
        self.node.SetParameter("case", self.history.case.to_json().strip())


def open_case(task: Task, image: Image) -> OpenCase:
    """The case that the scene holds for this picture, or a new one."""
    nodes = [
        node
        for node in slicer.util.getNodesByClass("vtkMRMLScriptedModuleNode")
        if node.GetAttribute(_TASK) == task.name and node.GetParameter("digest") == image.digest
    ]
    for node in nodes:
        if node.GetNodeReference("volume") is image.volume:
            # The source file may be gone, or be the scene's own copy. The case remembers what it said.
            case = task.check(Case.from_json(node.GetParameter("case")))
            x, y = map(int, node.GetParameter("mirror").split(","))
            image.mirror = (x, y)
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
        node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLScriptedModuleNode", f"{task.name} case")
        node.SetAttribute(_TASK, task.name)
        node.SetParameter("digest", image.digest)
    node.SetNodeReferenceID("volume", image.volume.GetID())
    node.SetParameter("mirror", ",".join(map(str, image.mirror)))
    opened = OpenCase(image, scan, History(case), node)
    opened.store()
    return opened
