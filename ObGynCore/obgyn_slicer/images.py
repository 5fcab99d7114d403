"""A still, a stack or a sequence in the scene, seen as frames. Pixels and RAS convert here and nowhere else."""

from __future__ import annotations

import hashlib
from typing import Any

import numpy as np
import slicer
import vtk
from numpy.typing import NDArray

from obgyn.errors import ScanError
from obgyn.geometry.shapes import Floats
from obgyn.scans.scan import Frames, check_size
from obgyn_slicer import views


def volume_of(node: Any) -> Any:
    """The volume itself, or the one through which a sequence is browsed."""
    if not node.IsA("vtkMRMLSequenceNode"):
        return node
    sequences = slicer.modules.sequences.logic()
    browser = sequences.GetFirstBrowserNodeForSequenceNode(node)
    if browser is None:
        browser = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSequenceBrowserNode", f"{node.GetName()} browser")
        browser.SetAndObserveMasterSequenceNodeID(node.GetID())
        sequences.UpdateProxyNodesFromSequences(browser)
    return browser.GetProxyNode(node)


class Image:
    def __init__(self, volume: Any) -> None:
        if volume is None or not volume.IsA("vtkMRMLScalarVolumeNode") or volume.GetImageData() is None:
            raise ScanError("This node holds no image.")
        self.volume = volume
        self.browser = slicer.modules.sequences.logic().GetFirstBrowserNodeForProxyNode(volume)
        self.sequence = self.browser.GetSequenceNode(volume) if self.browser else None
        self.mirror = (1, 1)
        """-1 for an axis along which Slicer's reader reversed the file's pixels."""
        self.arrays = self._arrays()
        self.size = self.arrays[0].shape[1], self.arrays[0].shape[0]
        check_size(*self.size, len(self.arrays))
        self.digest = self.current_digest()

    def items(self) -> list[Any]:
        if self.sequence is None:
            return [self.volume]
        return [self.sequence.GetNthDataNode(index) for index in range(self.sequence.GetNumberOfDataNodes())]

    def _arrays(self) -> list[NDArray[Any]]:
        volumes = [slicer.util.arrayFromVolume(item) for item in self.items()]
        if self.sequence and any(each.shape[:3] != (1, *volumes[0].shape[1:3]) for each in volumes):
            raise ScanError("The items of this sequence aren't 2D pictures of one size.")
        return [frame for each in volumes for frame in each]

    def current_digest(self) -> str:
        """Changes when the node's pixels are replaced."""
        node = self.sequence.GetNthDataNode(0) if self.sequence else self.volume
        if node is None or node.GetImageData() is None:
            return ""
        array = slicer.util.arrayFromVolume(node)
        count = self.sequence.GetNumberOfDataNodes() if self.sequence else len(array)
        return f"{count}-{hashlib.sha256(array[0].tobytes()).hexdigest()}"

    def frames(self) -> Frames:
        x, y = self.mirror
        return Frames.of([array[::y, ::x] for array in self.arrays])

    def pixel_to_ras(self, frame: int) -> Floats:
        """From (column, row, 0, 1) on a frame to the volume's own RAS, before any parent transform."""
        matrix = vtk.vtkMatrix4x4()
        self.volume.GetIJKToRASMatrix(matrix)
        to_ijk = np.diag([*self.mirror, 1.0, 1.0])
        to_ijk[:2, 3] = [side - 1 if step < 0 else 0 for side, step in zip(self.size, self.mirror, strict=True)]
        to_ijk[2, 3] = 0 if self.sequence else frame
        return np.asarray(slicer.util.arrayFromVTKMatrix(matrix) @ to_ijk)

    def pixel_to_world(self, frame: int) -> Floats:
        matrix = vtk.vtkMatrix4x4()
        slicer.vtkMRMLTransformNode.GetMatrixTransformBetweenNodes(self.volume.GetParentTransformNode(), None, matrix)
        return np.asarray(slicer.util.arrayFromVTKMatrix(matrix) @ self.pixel_to_ras(frame))

    def facing_views(self) -> list[Any]:
        across, down = self.pixel_to_world(0)[:3, :2].T
        normal = np.cross(across, down)
        return views.facing(self.volume, normal / np.linalg.norm(normal))

    @property
    def frame(self) -> int:
        """The frame in view."""
        if self.sequence:
            index = max(0, self.browser.GetSelectedItemNumber())
            master = self.browser.GetMasterSequenceNode()
            if master is not self.sequence:
                index = self.sequence.GetItemNumberFromIndexValue(master.GetNthIndexValue(index), False)
        elif len(self.arrays) > 1 and (nodes := self.facing_views()):
            origin = slicer.util.arrayFromVTKMatrix(nodes[0].GetSliceToRAS())[:, 3]
            index = round(np.linalg.solve(self.pixel_to_world(0), origin)[2])
        else:
            index = 0
        return int(np.clip(index, 0, len(self.arrays) - 1))

    def go_to(self, frame: int) -> None:
        if self.sequence:
            value = self.sequence.GetNthIndexValue(frame)
            self.browser.SetSelectedItemNumber(
                self.browser.GetMasterSequenceNode().GetItemNumberFromIndexValue(value, False)
            )
        else:
            for node in self.facing_views():
                node.JumpSliceByOffsetting(*self.pixel_to_world(frame)[:3, 3])


def to_ras(matrix: Floats, pixels: Floats) -> Floats:
    return pixels @ matrix[:3, :2].T + matrix[:3, 3]


def to_pixels(matrix: Floats, ras: Floats) -> Floats:
    return np.asarray(np.linalg.solve(matrix[:3, :3], (ras - matrix[:3, 3]).T).T[:, :2])
