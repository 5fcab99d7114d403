"""Shapes as markups. The case is the truth: markups show it, report drags, and are never saved."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from functools import partial

import numpy as np
import slicer
import vtk
from vtk.util.numpy_support import numpy_to_vtk

from obgyn.geometry.shapes import (
    XY,
    Curve,
    Drawing,
    Ellipse,
    Floats,
    Outline,
    Point,
    Polyline,
    Rectangle,
    Ruler,
    Shape,
)
from obgyn.tasks.part import Colour, Lock, Part
from obgyn_slicer.scene.images import to_pixels, to_ras
from obgyn_slicer.scene.nodes import Node, is_in_scene, remove
from obgyn_slicer.signals import Signal
from obgyn_slicer.translation import translated

_NODE_KINDS: dict[type, str] = {
    Point: "Fiducial",
    Ruler: "Line",
    Polyline: "Curve",
    Outline: "ClosedCurve",
    Curve: "ClosedCurve",
    Rectangle: "ClosedCurve",
    Ellipse: "Fiducial",
}
_MOVED_PX = 1e-3
"""A handle that is further from its place has been moved; less is rounding through RAS."""
_FURTHEST_PX = 1e5
"""Handles are kept within this of the picture's corner, far outside any scan, to stay finite."""

# Slicer's glyph scale is a percentage of the view, and its line thickness a share of the glyph.
# These were chosen by eye.
_CALIPER_GLYPH, _CALIPER_LINE = 2.5, 0.17
_POINT_GLYPH, _CURVE_GLYPH, _CURVE_LINE = 1.6, 0.9, 0.35
_LABEL_SCALE = 2.0
_SPLINE_POINTS_PER_SEGMENT = 8


def new_markup(kind: str, name: str, colour: Colour) -> Node:
    """Add a markup of a kind such as `Line`, which is not saved and carries no measurement."""
    node = slicer.mrmlScene.CreateNodeByClass(f"vtkMRMLMarkups{kind}Node")
    node.UnRegister(None)
    node.SetName(name)
    node.SetSaveWithScene(False)
    node.SetControlPointLabelFormat("")
    # Slicer would label the markup with a length in the volume's spacing, which may be wrong.
    for index in range(node.GetNumberOfMeasurements()):
        node.GetNthMeasurement(index).SetEnabled(False)
    if node.IsA("vtkMRMLMarkupsCurveNode"):
        node.SetCurveTypeToLinear()
        node.SetNumberOfPointsPerInterpolatingSegment(1)
    slicer.mrmlScene.AddNode(node)
    node.CreateDefaultDisplayNodes()
    _style(node.GetDisplayNode(), kind, colour)
    return node


def _style(display: Node, kind: str, colour: Colour) -> None:
    display.SetSaveWithScene(False)
    display.SetSelectedColor(*np.divide(colour, 255))
    display.SetPropertiesLabelVisibility(False)
    display.SetPointLabelsVisibility(False)
    display.SetVisibility3D(False)
    display.SetFillVisibility(False)
    if kind == "Line":
        display.SetGlyphType(display.Cross2D)
        display.SetGlyphScale(_CALIPER_GLYPH)
        display.SetLineThickness(_CALIPER_LINE)
    else:
        display.SetGlyphType(display.Sphere3D)
        display.SetGlyphScale(_POINT_GLYPH if kind == "Fiducial" else _CURVE_GLYPH)
        display.SetLineThickness(_CURVE_LINE)


def _positions(node: Node) -> Floats:
    count = node.GetNumberOfControlPoints()
    positions = list(map(node.GetNthControlPointPosition, range(count)))
    return np.array(positions).reshape(count, 3)


def _place(node: Node, ras: Floats, hide_points: bool) -> None:
    points = vtk.vtkPoints()
    points.SetData(numpy_to_vtk(np.ascontiguousarray(ras), deep=True))
    parent = node.GetParentTransformNode()
    if parent:
        points = _in_world(points, parent)
    count_before = node.GetNumberOfControlPoints()
    was_modifying = node.StartModify()
    node.SetControlPointPositionsWorld(points)
    if hide_points:
        for index in range(count_before, len(ras)):
            node.SetNthControlPointVisibility(index, False)
    node.EndModify(was_modifying)


def _in_world(points: vtk.vtkPoints, parent: Node) -> vtk.vtkPoints:
    to_world = vtk.vtkGeneralTransform()
    parent.GetTransformToWorld(to_world)
    moved = vtk.vtkPoints()
    moved.SetDataTypeToDouble()
    to_world.TransformPoints(points, moved)
    return moved


@dataclass(frozen=True)
class Edit:
    """One handle moved to a place, or else the whole shape replaced. No shape removes it."""

    name: str
    handle: int | None = None
    to: XY = (0.0, 0.0)
    shape: Shape | None = None


@dataclass(frozen=True)
class Canvas:
    """Where a frame's shapes are drawn."""

    frame: int
    pixel_to_ras: Floats
    transform_id: str | None
    view_ids: list[str]
    """The views of its own image. All 2D images lie in one plane, whichever patient's they are."""

    def is_same(self, other: Canvas) -> bool:
        """Whether shapes would be drawn alike on both."""
        return (
            self.frame == other.frame
            and self.transform_id == other.transform_id
            and self.view_ids == other.view_ids
            and np.array_equal(self.pixel_to_ras, other.pixel_to_ras)
        )


class Markups:
    """One reused node for each part, so that stepping through a clip creates none."""

    def __init__(self) -> None:
        self.nodes: dict[str, Node] = {}
        self.dragging = False
        self.edited: Signal[[Edit]] = Signal()
        """The user has changed a markup, perhaps in the middle of a drag."""
        self.released: Signal[[]] = Signal()
        """The change is complete."""
        self._shown: dict[str, Shape] = {}
        self._observers: dict[str, list[int]] = {}
        self._matrix: Floats = np.eye(4)
        self._is_updating = False

    def show(
        self, parts: Collection[Part], drawing: Drawing, locked: Collection[str], canvas: Canvas
    ) -> None:
        """Show a drawing's shapes, and hide the other parts."""
        if not np.array_equal(canvas.pixel_to_ras, self._matrix):
            self._matrix = canvas.pixel_to_ras
            self._shown.clear()
        self._is_updating = True
        try:
            for part in parts:
                if canvas.view_ids and part.name in drawing:
                    self._show_part(part, drawing[part.name], part.name in locked, canvas)
                else:
                    self._hide(part.name)
                    self._hide(_outline_name(part))
        finally:
            self._is_updating = False

    def clear(self) -> None:
        """Remove every node."""
        self.dragging = False
        for name in list(self.nodes):
            self._forget(name)

    def _show_part(self, part: Part, shape: Shape, is_locked: bool, canvas: Canvas) -> None:
        handles = self._handles_node(part)
        handles.SetAndObserveTransformNodeID(canvas.transform_id)
        if self._shown.get(part.name) != shape:
            self._move(part.name, shape, shape.handles(), hide_points=part.locked is Lock.ALWAYS)
        self._reveal(handles, is_locked, canvas)
        if part.shape is not Ellipse:
            return
        # Slicer has no ellipse, so a locked curve runs through the handles.
        name = _outline_name(part)
        if not is_in_scene(self.nodes.get(name)):
            self._create(name, "ClosedCurve", part)
        self.nodes[name].SetAndObserveTransformNodeID(canvas.transform_id)
        if self._shown.get(name) != shape:
            self._move(name, shape, shape.trace(), hide_points=True)
        self._reveal(self.nodes[name], True, canvas)

    def _move(self, name: str, shape: Shape, pixels: Floats, hide_points: bool) -> None:
        node = self.nodes[name]
        node.SetFixedNumberOfControlPoints(False)
        _place(node, to_ras(self._matrix, pixels), hide_points)
        node.SetFixedNumberOfControlPoints(shape.clicks is not None)
        self._shown[name] = shape

    def _reveal(self, node: Node, is_locked: bool, canvas: Canvas) -> None:
        node.SetLocked(is_locked)
        if list(node.GetDisplayNode().GetViewNodeIDs()) != canvas.view_ids:
            node.GetDisplayNode().SetViewNodeIDs(canvas.view_ids)
        node.SetDisplayVisibility(True)

    def _hide(self, name: str) -> None:
        if name in self.nodes:
            self.nodes[name].SetDisplayVisibility(False)

    def _handles_node(self, part: Part) -> Node:
        node = self.nodes.get(part.name)
        if is_in_scene(node):
            return node
        node = self._create(part.name, _NODE_KINDS[part.shape], part)
        if part.shape is Curve:
            node.SetCurveTypeToCardinalSpline()
            node.SetNumberOfPointsPerInterpolatingSegment(_SPLINE_POINTS_PER_SEGMENT)
        if part.shape is Point:
            node.SetControlPointLabelFormat("%N")
            node.GetDisplayNode().SetPointLabelsVisibility(True)
            node.GetDisplayNode().SetTextScale(_LABEL_SCALE)
        on_change = partial(self._on_change, part.name)
        self._observers[part.name] = [
            node.AddObserver(node.PointStartInteractionEvent, self._on_press),
            node.AddObserver(node.PointEndInteractionEvent, self._on_release),
            node.AddObserver(node.PointModifiedEvent, on_change),
            node.AddObserver(node.PointAddedEvent, on_change),
            node.AddObserver(node.PointRemovedEvent, on_change),
        ]
        return node

    def _create(self, name: str, kind: str, part: Part) -> Node:
        self._forget(name)
        self.nodes[name] = new_markup(kind, translated(name), part.colour)
        return self.nodes[name]

    def _forget(self, name: str) -> None:
        self._shown.pop(name, None)
        node = self.nodes.pop(name, None)
        for tag in self._observers.pop(name, ()):
            node.RemoveObserver(tag)
        if is_in_scene(node):
            remove(node)

    def _on_press(self, *_: object) -> None:
        self.dragging = True

    def _on_release(self, *_: object) -> None:
        self.dragging = False
        self.released.emit()

    def _on_change(self, name: str, *_: object) -> None:
        shape = self._shown.get(name)
        if self._is_updating or shape is None:
            return
        handles = to_pixels(self._matrix, _positions(self.nodes[name]))
        edit = _edit_to(name, shape, np.nan_to_num(handles).clip(-_FURTHEST_PX, _FURTHEST_PX))
        if edit is None:
            return
        del self._shown[name]
        self.edited.emit(edit)
        if not self.dragging:
            self.released.emit()


def _outline_name(part: Part) -> str:
    return f"{part.name} outline"


def _edit_to(name: str, shape: Shape, handles: Floats) -> Edit | None:
    """The edit that took a shape's handles to these places, if any has moved."""
    before = shape.handles()
    if len(handles) != len(before):
        if len(handles) < shape.point_range[0]:
            return Edit(name, shape=None)
        return Edit(name, shape=shape.of(handles))
    moved = np.flatnonzero(np.abs(handles - before).max(axis=1) > _MOVED_PX)
    if len(moved) == 0:
        return None
    if len(moved) == 1:
        return Edit(name, int(moved[0]), tuple(handles[moved[0]].tolist()))
    return Edit(name, shape=shape.of(handles[: len(shape.points)]))
