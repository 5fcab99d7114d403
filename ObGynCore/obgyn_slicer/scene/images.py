"""A still, a stack or a sequence in the scene, seen as frames. Only here do pixels become RAS."""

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
from obgyn.geometry.shapes import Floats, Pixels
from obgyn.messages import Message
from obgyn.scans.scan import Frames, check_size, to_grey
from obgyn.scans.series import windowed
from obgyn_slicer.scene import views
from obgyn_slicer.scene.nodes import Node, is_in_scene

UNMIRRORED = (1, 1, 1)
OWN_AXES = (0, 1, 2)
_SLICE_AXIS = 2
_ON_SLICE = 0.51
"""How far from a slice's middle a click may lie, in slices: half of one, and room for rounding."""


@contextmanager
def plain_wrappers() -> Iterator[None]:
    """Make going through a clip's frames quick. For the main thread only.

    VTK wraps images in Python subclasses. It remembers each such wrapper that is dropped, and goes
    through all of them at every next one, so the time would grow with the square of the length.
    """
    subclasses = {}
    for base in (vtk.vtkImageData, vtk.vtkPointData):
        wrapper = type(base())
        if wrapper is not base:
            subclasses[base] = wrapper
            base.override(None)
    try:
        yield
    finally:
        for base, subclass in subclasses.items():
            base.override(subclass)


def volume_of(node: Node) -> Node:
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


def browser_of(volume: Node) -> Node:
    """The browser that plays a clip through this volume, or None."""
    return slicer.modules.sequences.logic().GetFirstBrowserNodeForProxyNode(volume)


def _voxels_of(node: Node) -> NDArray[Any]:
    """Slicer's `arrayFromVolume`, in a third of the time for the grey frames of a long clip."""
    if node.GetClassName() != "vtkMRMLScalarVolumeNode":
        return np.asarray(slicer.util.arrayFromVolume(node))
    image = node.GetImageData()
    scalars = memoryview(image.GetPointData().GetScalars())
    return np.asarray(scalars).reshape(image.GetDimensions()[::-1])


class Image:
    """A volume's frames, indexed like those of its file."""

    def __init__(self, volume: Node) -> None:
        is_picture = volume is not None and volume.IsA("vtkMRMLScalarVolumeNode")
        if not is_picture or volume.GetImageData() is None:
            raise ScanError("This node holds no image.")
        self.volume = volume
        self.browser = browser_of(volume)
        self.sequence: Node = self.browser.GetSequenceNode(volume) if self.browser else None
        self._master: Node = self.browser.GetMasterSequenceNode() if self.browser else None
        self.is_volume = False
        """Whether its slices share one window, as those of an MR volume do."""
        with plain_wrappers():
            self._voxels = list(map(_voxels_of, self.items()))
        if self.sequence:
            self._check_items()
        self.arrange()
        self.digest = self.current_digest()

    def _check_items(self) -> None:
        one_picture = (1, *self._voxels[0].shape[1:3])
        if any(voxels.shape[:3] != one_picture for voxels in self._voxels):
            raise ScanError("The items of this sequence aren't 2D pictures of one size.")

    def items(self) -> list[Node]:
        """The nodes that hold the pixels: a sequence's items, or the volume."""
        if self.sequence is None:
            return [self.volume]
        count = self.sequence.GetNumberOfDataNodes()
        return [self.sequence.GetNthDataNode(index) for index in range(count)]

    @property
    def frame_count(self) -> int:
        """The number of frames or slices."""
        return len(self.arrays)

    @property
    def is_in_scene(self) -> bool:
        """Whether none of its nodes has been deleted."""
        nodes = filter(None, (self.volume, self.browser, self.sequence, self._master))
        return all(map(is_in_scene, nodes))

    @property
    def is_whole(self) -> bool:
        """Whether it is in the scene, and a clip still plays as many frames as it had."""
        if self.sequence is None or not self.is_in_scene:
            return self.is_in_scene
        is_played = self.browser.GetSequenceNode(self.volume) is self.sequence
        return is_played and self.sequence.GetNumberOfDataNodes() == len(self._voxels)

    @property
    def is_stack(self) -> bool:
        """Whether several frames lie one behind the other, rather than in a sequence."""
        return self.sequence is None and self.frame_count > 1

    # How the pixels are indexed

    def arrange(self, mirror: Sequence[int] = UNMIRRORED, axes: Sequence[int] = OWN_AXES) -> None:
        """Let column, row and frame run along the node's `axes`, backward where `mirror` is -1."""
        self._mirror = tuple(mirror)
        self._axes = tuple(axes)
        # NumPy's axes are VTK's, reversed.
        order = [_SLICE_AXIS - axis for axis in reversed(axes)]
        column_step, row_step, frame_step = mirror
        is_turned = self._mirror != UNMIRRORED or self._axes != OWN_AXES
        self.arrays: list[NDArray[Any]] = []
        for voxels in self._voxels:
            if is_turned:
                voxels = voxels.transpose(*order, *range(3, voxels.ndim))
                voxels = voxels[::frame_step, ::row_step, ::column_step]
            self.arrays.extend(voxels)
        height, width = self.arrays[0].shape[:2]
        self.size = width, height
        check_size(width, height, self.frame_count)

    @property
    def arrangement(self) -> str:
        """The mirror and the axes, as a scene stores them."""
        numbers = (*self._as_reloaded(self._mirror, self._axes), *self._axes)
        return ",".join(map(str, numbers))

    def rearrange(self, arrangement: str) -> None:
        """Apply a stored `arrangement`. Scenes of release 0.1 give only its first two numbers."""
        numbers = list(map(int, arrangement.split(",")))
        numbers += (*UNMIRRORED, *OWN_AXES)[len(numbers) :]
        mirror, axes = numbers[:3], numbers[3:]
        self.arrange(self._as_reloaded(mirror, axes), axes)

    @property
    def _will_reverse(self) -> bool:
        """Slicer reverses a left-handed volume's slices as it loads it, from a saved scene too."""
        matrix = vtk.vtkMatrix4x4()
        self.volume.GetIJKToRASMatrix(matrix)
        return self.sequence is None and matrix.Determinant() < 0

    def _as_reloaded(self, mirror: Sequence[int], axes: Sequence[int]) -> list[int]:
        steps = list(mirror)
        if self._will_reverse:
            steps[axes.index(_SLICE_AXIS)] *= -1
        return steps

    # The pixels

    def current_digest(self) -> str:
        """A text that changes when the node's pixels are replaced."""
        node = self.sequence.GetNthDataNode(0) if self.sequence else self.volume
        if node is None or node.GetImageData() is None:
            return ""
        voxels = slicer.util.arrayFromVolume(node)
        count = self.sequence.GetNumberOfDataNodes() if self.sequence else len(voxels)
        first_slice = voxels[-1] if self._will_reverse else voxels[0]
        return f"{count}-{hashlib.sha256(first_slice.tobytes()).hexdigest()}"

    def frames(self) -> Frames:
        """The grey frames. A volume is windowed on first use, which is in the background."""
        arrays = self.arrays
        if not self.is_volume:
            return Frames.of(arrays)

        @cache
        def slices() -> NDArray[Any]:
            return windowed(np.array(arrays))

        def read_from(start: int) -> Iterator[Pixels]:
            return map(to_grey, slices()[start:])

        return Frames(len(arrays), read_from)

    # Where they lie

    def pixel_to_ras(self, frame: int) -> Floats:
        """The matrix from (column, row, 0, 1) on a frame to RAS, before any parent transform."""
        to_ijk = np.diag([0, 0, 0, 1.0])
        sides = (*self.size, self.frame_count)
        for index, axis in enumerate(self._axes):
            to_ijk[axis, index] = self._mirror[index]
            if self._mirror[index] < 0:
                to_ijk[axis, 3] = sides[index] - 1
        if self.sequence is None:
            to_ijk[:, 3] += to_ijk[:, 2] * frame
        ijk_to_ras = vtk.vtkMatrix4x4()
        self.volume.GetIJKToRASMatrix(ijk_to_ras)
        return np.asarray(slicer.util.arrayFromVTKMatrix(ijk_to_ras) @ to_ijk)

    def pixel_to_world(self, frame: int) -> Floats:
        """`pixel_to_ras`, followed by the volume's parent transforms."""
        return np.asarray(views.to_world(self.volume) @ self.pixel_to_ras(frame))

    def frame_at(self, world: Floats) -> int:
        """The slice that is nearest to a place."""
        index = np.linalg.solve(self.pixel_to_world(0), [*world, 1])[_SLICE_AXIS]
        return self._within(round(index))

    def _within(self, frame: int) -> int:
        return max(0, min(frame, self.frame_count - 1))

    def clicked_pixels(self, world: Floats) -> Floats:
        """The columns and rows of clicks on the frame in view.

        A click in a view that has been turned or scrolled, or before a change of slice, would be
        projected onto this frame and look right, so it is refused.
        """
        matrix = self.pixel_to_world(self.frame)
        homogeneous = np.c_[world, np.ones(len(world))]
        slices_away = np.linalg.solve(matrix, homogeneous.T)[_SLICE_AXIS]
        if np.abs(slices_away).max() > _ON_SLICE or not self.facing_views():
            raise ScanError(
                Message(
                    "Those clicks aren't on the slice of {name} that is in view. Try again.",
                    name=self.volume.GetName(),
                )
            )
        return to_pixels(matrix, world)

    # What is in view

    @property
    def slices(self) -> views.Slices:
        """What a view must face to show the frames."""
        return views.Slices.along(self.volume, self.pixel_to_world(0))

    def facing_views(self) -> list[Node]:
        """The slice nodes that show the frames face on, those in the layout first."""
        return views.facing(self.slices)

    @property
    def frame(self) -> int:
        """The frame in view."""
        if self.sequence:
            return self._browsed_frame()
        if not self.is_stack:
            return 0
        facing = self.facing_views()
        if not facing:
            return 0
        return self.frame_at(slicer.util.arrayFromVTKMatrix(facing[0].GetSliceToRAS())[:3, 3])

    def _browsed_frame(self) -> int:
        if not self.is_in_scene:
            return 0  # Asking a browser for a sequence that is being deleted crashes Slicer.
        index = max(0, self.browser.GetSelectedItemNumber())
        master = self.browser.GetMasterSequenceNode()
        if master is not self.sequence:
            index = self.sequence.GetItemNumberFromIndexValue(master.GetNthIndexValue(index), False)
        return self._within(index)

    def go_to(self, frame: int) -> None:
        """Bring a frame into view."""
        if self.sequence:
            master = self.browser.GetMasterSequenceNode()
            index = master.GetItemNumberFromIndexValue(self.sequence.GetNthIndexValue(frame), False)
            self.browser.SetSelectedItemNumber(index)
            return
        for view in self.facing_views():
            view.JumpSliceByOffsetting(*self.pixel_to_world(frame)[:3, 3])


def to_ras(matrix: Floats, pixels: Floats) -> Floats:
    """Columns and rows as places, by a matrix of `Image`."""
    return pixels @ matrix[:3, :2].T + matrix[:3, 3]


def to_pixels(matrix: Floats, ras: Floats) -> Floats:
    """Places as columns and rows: the inverse of `to_ras`."""
    offsets = ras - matrix[:3, 3]
    return np.asarray(np.linalg.solve(matrix[:3, :3], offsets.T).T[:, :2])
