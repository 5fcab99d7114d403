"""Cases in the scene: a hidden node for each image and task, saved and closed with the scene.

A node has the attribute `ObGynBiometry.task`, the references `volume` and `partner`, and the
parameters `case`, `digest`, `mirror` and `partner`. Saved scenes depend on these names.
"""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import NamedTuple

import slicer

from obgyn.cases.case import Case
from obgyn.scans.scan import Frames, Scan, Source
from obgyn.tasks.loading import case_from_json
from obgyn.tasks.task import Task
from obgyn_slicer.scene.images import Image
from obgyn_slicer.scene.nodes import Node, add_data_node, data_nodes

_TASK = "ObGynBiometry.task"


class _Parsed(NamedTuple):
    case: Case
    modified: int
    """VTK's time of modification of the node, when it held this case."""


_parsed: dict[str, _Parsed] = {}
"""By node ID. A clip's case takes long to parse."""


@dataclass(frozen=True)
class CaseNode:
    """The node that holds one case."""

    node: Node

    @staticmethod
    def create(image: Image, case: Case) -> CaseNode:
        """Add a node for a case on an image."""
        node = add_data_node(f"{case.task} case", _TASK, case.task)
        node.SetParameter("digest", image.digest)
        node.SetParameter("mirror", image.arrangement)
        node.SetNodeReferenceID("volume", image.volume.GetID())
        stored = CaseNode(node)
        stored.write(case)
        return stored

    @property
    def task_name(self) -> str:
        """The name of the case's task, without reading the case."""
        return str(self.node.GetAttribute(_TASK))

    @property
    def volume(self) -> Node:
        """The volume that the case is on, or None once that has been deleted."""
        return self.node.GetNodeReference("volume")

    def is_on(self, image: Image) -> bool:
        """Whether the case was made on this volume, with the pixels that it holds."""
        return self.volume is image.volume and self.node.GetParameter("digest") == image.digest

    def read(self) -> Case:
        """The case."""
        parsed = _parsed.get(self.node.GetID())
        if parsed and parsed.modified == self.node.GetMTime():
            return parsed.case
        case = case_from_json(self.node.GetParameter("case"))
        self._keep_parsed(case)
        return case

    def write(self, case: Case) -> None:
        """Replace the case."""
        self.node.SetParameter("case", case.to_json().strip())
        self._keep_parsed(case)

    def _keep_parsed(self, case: Case) -> None:
        for node_id in list(_parsed):
            if slicer.mrmlScene.GetNodeByID(node_id) is None:
                del _parsed[node_id]
        _parsed[self.node.GetID()] = _Parsed(case, self.node.GetMTime())

    def arrange(self, image: Image) -> None:
        """Index an image's pixels as the case's shapes expect."""
        image.rearrange(self.node.GetParameter("mirror"))

    def frames(self) -> Frames:
        """The pixels that the case's shapes lie on."""
        image = Image(self.volume)
        self.arrange(image)
        return image.frames()

    def partner(self) -> Image | None:
        """The second series, if it is still in the scene and unchanged."""
        volume = self.node.GetNodeReference("partner")
        if volume is None:
            return None
        image = Image(volume)
        arrangement, _, digest = self.node.GetParameter("partner").partition(" ")
        if image.digest != digest:
            return None
        image.rearrange(arrangement)
        return image

    def set_partner(self, image: Image | None) -> None:
        """Link a second series, or none."""
        self.node.SetNodeReferenceID("partner", None)
        if image:
            self.node.SetParameter("partner", f"{image.arrangement} {image.digest}")
            self.node.SetNodeReferenceID("partner", image.volume.GetID())

    def remove(self) -> None:
        """Take the case out of the scene."""
        slicer.mrmlScene.RemoveNode(self.node)


def all_stored() -> list[CaseNode]:
    """Every case of the scene, oldest first, with those whose volume has been deleted."""
    return list(map(CaseNode, data_nodes(_TASK)))


def stored_for(task_names: Collection[str]) -> list[CaseNode]:
    """The cases of the scene's volumes for these tasks."""
    return [each for each in all_stored() if each.task_name in task_names and each.volume]


def attach(volumes: list[Node], case: Case) -> None:
    """Give the series that we have just loaded the case that belongs to their scan."""
    stored = CaseNode.create(Image(volumes[0]), case)
    if len(volumes) > 1:
        stored.set_partner(Image(volumes[1]))


def attach_scan(volumes: list[Node], task: Task, scan: Scan) -> None:
    """Give the series that we have just loaded their earlier work, or else a blank case."""
    attach(volumes, reclaim(task, scan.source) or task.new_case(scan))


def reclaim(task: Task, source: Source) -> Case | None:
    """Take back the work on a scan whose volume was deleted, if there is any."""
    for stored in reversed(all_stored()):
        if stored.task_name != task.name or stored.volume is not None:
            continue
        earlier = stored.read()
        same_series = replace(earlier.source, partner=None) == replace(source, partner=None)
        if same_series and earlier.source.same_scan(source) and earlier.has_user_work:
            stored.remove()
            if source.partner:
                return replace(earlier, source=source)
            return earlier
    return None


def forget(volume: Node, task_name: str) -> None:
    """Drop a volume's case for a task, and those of its other cases that hold no work."""
    for stored in all_stored():
        if stored.volume is not volume:
            continue
        if stored.task_name == task_name or not stored.read().has_user_work:
            stored.remove()
