"""A still, a stack or a sequence in the scene, seen as frames. Pixels and RAS convert here and nowhere else."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np
import slicer
import vtk
from numpy.typing import NDArray

from obgyn.errors import ScanError
from obgyn.geometry.shapes import Floats
from obgyn.scans.scan import Frames, check_size, to_grey
from obgyn.scans.series import windowed
from obgyn_slicer import views


@contextmanager
def plain_wrappers() -> Iterator[None]:
    """For going through a clip's frames, on the main thread.

    VTK wraps images in Python subclasses. It remembers each such wrapper that is dropped, and goes through all of them
    at every next one, so that a clip would take a time that grows with the square of its length.
    """
    subclasses = {
        base: type(base())
        for base in (vtk.vtkImageData, vtk.vtkPointData)
        if type(base()) is not base
    }
    for base in subclasses:
        base.override(None)
    try:
        yield
    finally:
        for base, subclass in subclasses.items():
            base.override(subclass)


def volume_of(node: Any) -> Any:
    """The volume itself, or the one through which a sequence is browsed."""
    if not node.IsA("vtkMRMLSequenceNode"):
        return node
    sequences = slicer.modules.sequences.logic()
    browser = sequences.GetFirstBrowserNodeForSequenceNode(node)
    if browser is None:
        browser = slicer.mrmlScene.AddNewNodeByClass(
            "vtkMRMLSequenceBrowserNode", f"{node.GetName()} browser"
        )
        browser.SetAndObserveMasterSequenceNodeID(node.GetID())
        sequences.UpdateProxyNodesFromSequences(browser)
    return browser.GetProxyNode(node)


class Image:
    def __init__(self, volume: Any) -> None:
        if (
            volume is None
            or not volume.IsA("vtkMRMLScalarVolumeNode")
            or volume.GetImageData() is None
        ):
            raise ScanError("This node holds no image.")
        self.volume = volume
        self.browser = slicer.modules.sequences.logic().GetFirstBrowserNodeForProxyNode(volume)
        self.sequence = self.browser.GetSequenceNode(volume) if self.browser else None
        self.is_volume = False
        """Whether its slices share one window, as those of an MR volume do."""
        with plain_wrappers():
            self._volumes = [slicer.util.arrayFromVolume(item) for item in self.items()]
        self.arrange((1, 1, 1))
        self.digest = self.current_digest()

    def arrange(self, mirror: Sequence[int], axes: Sequence[int] = (0, 1, 2)) -> None:
        """Index the pixels like their file. Column, row and frame run along the node's `axes`, backward at -1."""
        self.mirror, self.axes = tuple(mirror), tuple(axes)
        volumes = self._volumes
        if self.sequence and any(each.shape[:3] != (1, *volumes[0].shape[1:3]) for each in volumes):
            raise ScanError("The items of this sequence aren't 2D pictures of one size.")
        order, (x, y, z) = [2 - axis for axis in reversed(axes)], mirror
        self.arrays: list[NDArray[Any]] = [
            frame
            for each in volumes
            for frame in each.transpose(*order, *range(3, each.ndim))[::z, ::y, ::x]
        ]
        self.size = self.arrays[0].shape[1], self.arrays[0].shape[0]
        check_size(*self.size, len(self.arrays))

    @property
    def arrangement(self) -> str:
        return ",".join(map(str, (*self._as_reloaded(self.mirror, self.axes), *self.axes)))

    def rearrange(self, arrangement: str) -> None:
        """Scenes of release 0.1 give only the first two numbers."""
        numbers = list(map(int, arrangement.split(",")))
        numbers += [1, 1, 1, 0, 1, 2][len(numbers) :]
        self.arrange(self._as_reloaded(numbers[:3], numbers[3:]), numbers[3:])

    @property
    def _will_reverse(self) -> bool:
        """Slicer reverses the slices of a left-handed volume when it loads one, from a saved scene too."""
        matrix = vtk.vtkMatrix4x4()
        self.volume.GetIJKToRASMatrix(matrix)
        return self.sequence is None and matrix.Determinant() < 0

    def _as_reloaded(self, mirror: Sequence[int], axes: Sequence[int]) -> list[int]:
        return [
            -step if axis == 2 and self._will_reverse else step
            for step, axis in zip(mirror, axes, strict=True)
        ]

    def items(self) -> list[Any]:
        if self.sequence is None:
            return [self.volume]
        return [
            self.sequence.GetNthDataNode(index)
            for index in range(self.sequence.GetNumberOfDataNodes())
        ]

    def current_digest(self) -> str:
        """Changes when the node's pixels are replaced."""
        node = self.sequence.GetNthDataNode(0) if self.sequence else self.volume
        if node is None or node.GetImageData() is None:
            return ""
        array = slicer.util.arrayFromVolume(node)
        count = self.sequence.GetNumberOfDataNodes() if self.sequence else len(array)
        return f"{count}-{hashlib.sha256(array[-1 if self._will_reverse else 0].tobytes()).hexdigest()}"

    def frames(self) -> Frames:
        """A volume is windowed when its first slice is asked for, which is in the background."""
        arrays = self.arrays
        whole = cache(lambda: windowed(np.array(arrays)))
        return (
            Frames(len(arrays), lambda start: map(to_grey, whole()[start:]))
            if self.is_volume
            else Frames.of(arrays)
        )

    def pixel_to_ras(self, frame: int) -> Floats:
        """From (column, row, 0, 1) on a frame to the volume's own RAS, before any parent transform."""
        matrix = vtk.vtkMatrix4x4()
        self.volume.GetIJKToRASMatrix(matrix)
        to_ijk, sides = np.diag([0, 0, 0, 1.0]), (*self.size, len(self.arrays))
        for column, (axis, step, side) in enumerate(
            zip(self.axes, self.mirror, sides, strict=True)
        ):
            to_ijk[axis, column], to_ijk[axis, 3] = step, (side - 1) * (step < 0)
        to_ijk[:, 3] += to_ijk[:, 2] * (0 if self.sequence else frame)
        return np.asarray(slicer.util.arrayFromVTKMatrix(matrix) @ to_ijk)

    def pixel_to_world(self, frame: int) -> Floats:
        matrix = vtk.vtkMatrix4x4()
        slicer.vtkMRMLTransformNode.GetMatrixTransformBetweenNodes(
            self.volume.GetParentTransformNode(), None, matrix
        )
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
                index = self.sequence.GetItemNumberFromIndexValue(
                    master.GetNthIndexValue(index), False
                )
        elif len(self.arrays) > 1 and (nodes := self.facing_views()):
            origin = slicer.util.arrayFromVTKMatrix(nodes[0].GetSliceToRAS())[:, 3]
            index = round(np.linalg.solve(self.pixel_to_world(0), origin)[2])
        else:
            index = 0
        return int(np.clip(index, 0, len(self.arrays) - 1))

    def check_clicks(self, world: Floats) -> None:
        """A click in another view, or before a change of slice, would be projected onto this slice and look right."""
        if (
            self.is_volume
            and np.abs(
                np.linalg.solve(
                    self.pixel_to_world(self.frame), np.c_[world, np.ones(len(world))].T
                )[2]
            ).max()
            > 0.51
        ):
            raise ScanError(
                f"Those clicks aren't on the slice of {self.volume.GetName()} that is in view. Try again."
            )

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
