"""Slice views: which show a volume, and where they look."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import slicer
import vtk

from obgyn.geometry.shapes import Floats
from obgyn_slicer.scene.nodes import Node

_FACE_ON_COSINE = 0.99
"""A view faces a picture if their normals are within about 8 degrees. Chosen by hand."""
_COVERING_OPACITY = 0.5
"""A foreground that is more opaque is seen more than its background."""
_SAME_DIRECTION = 1e-4
"""What a direction cosine may be off by after a saved scene has rounded it."""
_PLANES = ("Sagittal", "Coronal", "Axial")
"""By the axis of RAS that is their normal."""
_OWN_VIEWS = ("Red", "Yellow")
"""Those of a case's first and second series."""
_PLOT_LAYOUT = 1741
"""Any number past Slicer's own layouts, none of which is one picture beside a plot."""
_PLOT_LAYOUT_XML = """
<layout type="horizontal" split="true">
  <item><view class="vtkMRMLSliceNode" singletontag="Red"/></item>
  <item><view class="vtkMRMLPlotViewNode" singletontag="PlotView1"/></item>
</layout>
"""


class Slices(NamedTuple):
    """A volume, and the normal of the pictures that it is made of, in world RAS."""

    volume: Node
    normal: Floats

    @classmethod
    def of(cls, volume: Node) -> Slices:
        """With its pictures along its third axis."""
        matrix = vtk.vtkMatrix4x4()
        volume.GetIJKToRASMatrix(matrix)
        return cls.along(volume, to_world(volume) @ slicer.util.arrayFromVTKMatrix(matrix))

    @classmethod
    def along(cls, volume: Node, pixel_to_world: Floats) -> Slices:
        """With its pictures along the first two columns of a matrix."""
        normal = np.cross(pixel_to_world[:3, 0], pixel_to_world[:3, 1])
        return cls(volume, normal / np.linalg.norm(normal))


class Sight(NamedTuple):
    """What one view of the layout shows. It names its volume, so as not to keep it in memory."""

    volume_id: str
    is_face_on: bool

    @property
    def volume(self) -> Node:
        """The volume itself."""
        return slicer.mrmlScene.GetNodeByID(self.volume_id)


def to_world(volume: Node) -> Floats:
    """The matrix of a volume's parent transforms."""
    matrix = vtk.vtkMatrix4x4()
    parent = volume.GetParentTransformNode()
    slicer.vtkMRMLTransformNode.GetMatrixTransformBetweenNodes(parent, None, matrix)
    return np.asarray(slicer.util.arrayFromVTKMatrix(matrix))


# What the views show


def slice_logics() -> list[Any]:
    """The logic of each slice view: those in the layout before the hidden, and Red first."""
    logics = []
    for logic in slicer.app.applicationLogic().GetSliceLogics() or ():
        if logic.GetSliceNode() and logic.GetSliceCompositeNode():
            logics.append(logic)
    return sorted(logics, key=lambda logic: (not _is_visible(logic), _name(logic) != "Red"))


def nodes_of_views() -> list[Node]:
    """The nodes that say what each view shows, where it looks, and whether it is in the layout."""
    nodes = []
    for logic in slice_logics():
        nodes += [logic.GetSliceCompositeNode(), logic.GetSliceNode()]
    return nodes


def sight() -> list[Sight]:
    """What the user sees, Red first. A view outside the layout keeps its volume, unseen."""
    seen = []
    for logic in filter(_is_visible, slice_logics()):
        volume = _picture(logic)
        if volume:
            seen.append(Sight(volume.GetID(), _faces(logic, Slices.of(volume))))
    return seen


def facing(slices: Slices) -> list[Node]:
    """The slice nodes that show the pictures face on, those in the layout first."""
    return [logic.GetSliceNode() for logic in slice_logics() if _faces(logic, slices)]


def _name(logic: Any) -> str:
    return str(logic.GetSliceNode().GetLayoutName())


def _is_visible(logic: Any) -> bool:
    return bool(logic.GetSliceNode().IsViewVisibleInLayout())


def _picture(logic: Any) -> Node:
    """The volume that is seen most in a view, or None."""
    layers = logic.GetSliceCompositeNode()
    volume_id = layers.GetBackgroundVolumeID()
    if layers.GetForegroundOpacity() > _COVERING_OPACITY or not volume_id:
        volume_id = layers.GetForegroundVolumeID() or volume_id
    if not volume_id:
        return None
    return slicer.mrmlScene.GetNodeByID(volume_id)


def _axes(logic: Any) -> Floats:
    return np.asarray(slicer.util.arrayFromVTKMatrix(logic.GetSliceNode().GetSliceToRAS())[:3, :3])


def _faces(logic: Any, slices: Slices) -> bool:
    if _picture(logic) is not slices.volume:
        return False
    return bool(abs(_axes(logic)[:, 2] @ slices.normal) > _FACE_ON_COSINE)


def _is_on_a_slice(logic: Any) -> bool:
    """Slicer counts slices from 1, and gives less for a view that is tilted or outside them."""
    return bool(logic.GetSliceIndexFromOffset(logic.GetSliceOffset()) > 0)


# Changing them


def show(series: Sequence[Slices], is_3d: bool = False) -> bool:
    """Show one series in the Red view, or two side by side, face on and upright.

    A picture gets the whole window, as other views would show only its edge. One 3D volume keeps
    the user's layout. Returns whether any view had to change.
    """
    if len(series) == 1 and _is_being_compared(series[0]):
        return False
    is_resized = _make_room(len(series), is_3d)
    own = dict(zip(_OWN_VIEWS, series, strict=False))
    has_changed = is_resized
    for logic in slice_logics():
        slices = own.get(_name(logic))
        if slices:
            has_changed |= _aim(logic, slices, is_resized)
        elif _put(logic, series[0].volume):  # Or a hidden view would keep another patient's.
            logic.GetSliceNode().RotateToVolumePlane(series[0].volume, False)
            logic.FitSliceToBackground()
    return has_changed


def _is_being_compared(slices: Slices) -> bool:
    """Whether the user has it in one view, and other pictures face on in the rest."""
    visible = list(filter(_is_visible, slice_logics()))
    own = [logic for logic in visible if _faces(logic, slices) and _is_on_a_slice(logic)]
    others = [seen for seen in sight() if seen.is_face_on and seen.volume is not slices.volume]
    return len(own) == 1 and 0 < len(others) == len(visible) - 1


def _layout_node() -> Node:
    return slicer.mrmlScene.GetFirstNodeByClass("vtkMRMLLayoutNode")


def _make_room(series_count: int, is_3d: bool) -> bool:
    """Choose the layout, if there is a window, and return whether it has changed."""
    layout = _layout_node()
    visible = map(_name, filter(_is_visible, slice_logics()))
    if layout is None or (is_3d and series_count == 1 and "Red" in visible):
        return False
    wanted = layout.SlicerLayoutOneUpRedSliceView
    if series_count > 1:
        wanted = layout.SlicerLayoutSideBySideView
    if layout.GetViewArrangement() == wanted and not layout.GetNumberOfMaximizedViewNodes():
        return False
    layout.RemoveAllMaximizedViewNodes()
    layout.SetViewArrangement(wanted)
    return True


def _put(logic: Any, volume: Node) -> bool:
    """Make a volume a view's only one, unless it is seen there. Returns whether it wasn't."""
    if _picture(logic) is volume:
        return False
    layers = logic.GetSliceCompositeNode()
    with slicer.util.NodeModify(layers):
        layers.SetLinkedControl(False)
        layers.SetBackgroundVolumeID(volume.GetID())
        layers.SetForegroundVolumeID(None)
        layers.SetLabelVolumeID(None)
    return True


def _aim(logic: Any, slices: Slices, is_resized: bool) -> bool:
    """Turn a view to the pictures. One that was on them keeps its slice, and returns False."""
    is_new = _put(logic, slices.volume)
    view = logic.GetSliceNode()
    before = _axes(logic)
    with slicer.util.NodeModify(view):
        # Rotating only snaps to the nearest axes, so what the view showed last would turn it.
        view.SetOrientation(_PLANES[np.argmax(np.abs(slices.normal))])
        view.RotateToVolumePlane(slices.volume, True)
    is_turned = not np.allclose(_axes(logic), before, atol=_SAME_DIRECTION)
    if is_new or is_turned or not _is_on_a_slice(logic):
        logic.FitSliceToBackground()
        logic.SnapSliceOffsetToIJK()
        return True
    if is_resized:
        _fit(logic)
    return False


def _fit(logic: Any) -> None:
    offset = logic.GetSliceOffset()
    logic.FitSliceToBackground()
    logic.SetSliceOffset(offset)


@contextmanager
def beside_picture() -> Iterator[None]:
    """Let a plot that is shown meanwhile share the window with a picture that had all of it.

    Slicer would go to four-up, and leave the picture a quarter.
    """
    layout = _layout_node()
    own_layouts = (slicer.vtkMRMLLayoutNode.SlicerLayoutOneUpRedSliceView, _PLOT_LAYOUT)
    had_window = layout is not None and layout.GetViewArrangement() in own_layouts
    yield
    if had_window:
        if not layout.IsLayoutDescription(_PLOT_LAYOUT):
            layout.AddLayoutDescription(_PLOT_LAYOUT, _PLOT_LAYOUT_XML)
        _arrange_and_fit(layout, _PLOT_LAYOUT)


def close_plot() -> None:
    """Give the window back to a picture that shares it with a plot."""
    layout = _layout_node()
    if layout is not None and layout.GetViewArrangement() == _PLOT_LAYOUT:
        _arrange_and_fit(layout, layout.SlicerLayoutOneUpRedSliceView)


def _arrange_and_fit(layout: Node, arrangement: int) -> None:
    layout.SetViewArrangement(arrangement)
    for logic in filter(_is_visible, slice_logics()):
        _fit(logic)


def zoom_to(view: Node, centre_ras: Floats, height_mm: float) -> None:
    """Centre a view on a place, and show so much of it from top to bottom."""
    width_px, height_px, _ = view.GetDimensions()
    view.SetXYZOrigin(0, 0, 0)
    view.JumpSliceByCentering(*np.asarray(centre_ras))
    view.SetFieldOfView(height_mm * width_px / height_px, height_mm, view.GetFieldOfView()[2])


def zoom_out(volume: Node) -> None:
    """Show the whole picture in each of its views, on the slice where the view is."""
    for logic in slice_logics():
        if _picture(logic) is volume:
            _fit(logic)
