"""Shapes as markups. The case is the truth: markups only show it and report drags, and are never saved."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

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
from obgyn.tasks.task import Colour, Part
from obgyn_slicer.images import to_pixels, to_ras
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
_MOVED_PX, _FURTHEST_PX = 1e-3, 1e5


def new_markup(kind: str, name: str, colour: Colour) -> Any:
    node = slicer.mrmlScene.CreateNodeByClass(f"vtkMRMLMarkups{kind}Node")
    node.UnRegister(None)
    node.SetName(name)
    node.SetSaveWithScene(False)
    node.SetControlPointLabelFormat("")
    # Slicer would label the markup with a length in the volume's spacing, which may be wrong.
    for index in range(node.GetNumberOfMeasurements()):
        node.GetNthMeasurement(index).SetEnabled(False)
    if "Curve" in kind:
        node.SetCurveTypeToLinear()
        node.SetNumberOfPointsPerInterpolatingSegment(1)
    slicer.mrmlScene.AddNode(node)
    node.CreateDefaultDisplayNodes()
    display = node.GetDisplayNode()
    display.SetSaveWithScene(False)
    display.SetSelectedColor(*np.divide(colour, 255))
    display.SetPropertiesLabelVisibility(False)
    display.SetPointLabelsVisibility(False)
    display.SetVisibility3D(False)
    display.SetFillVisibility(False)
    display.SetGlyphType(display.Cross2D if kind == "Line" else display.Sphere3D)
    display.SetGlyphScale({"Line": 2.5, "Fiducial": 1.6}.get(kind, 0.9))
    display.SetLineThickness(0.17 if kind == "Line" else 0.35)
    return node


def remove(node: Any) -> None:
    """The scene would keep the node's display and storage nodes."""
    helpers = (
        [node.GetNthDisplayNode(n) for n in range(node.GetNumberOfDisplayNodes())]
        if node.IsA("vtkMRMLDisplayableNode")
        else []
    )
    helpers += [node.GetStorageNode()] if node.IsA("vtkMRMLStorableNode") else []
    for each in (node, *helpers):
        if each is not None and each.GetScene():
            slicer.mrmlScene.RemoveNode(each)


def positions(node: Any) -> Floats:
    count = node.GetNumberOfControlPoints()
    return np.array([node.GetNthControlPointPosition(index) for index in range(count)]).reshape(
        count, 3
    )


def _place(node: Any, ras: Floats, hidden: bool) -> None:
    points = vtk.vtkPoints()
    points.SetData(numpy_to_vtk(np.ascontiguousarray(ras), deep=True))
    if parent := node.GetParentTransformNode():
        to_world, local, points = vtk.vtkGeneralTransform(), points, vtk.vtkPoints()
        points.SetDataTypeToDouble()
        parent.GetTransformToWorld(to_world)
        to_world.TransformPoints(local, points)
    count = node.GetNumberOfControlPoints()
    modifying = node.StartModify()
    node.SetControlPointPositionsWorld(points)
    for index in range(count if hidden else len(ras), len(ras)):
        node.SetNthControlPointVisibility(index, False)
    node.EndModify(modifying)


@dataclass(frozen=True)
class Edit:
    """One handle moved to a place, or else the whole shape replaced; None for a shape removes it."""

    name: str
    handle: int | None = None
    to: XY = (0.0, 0.0)
    shape: Shape | None = None


class Markups:
    """One reused node for each part, so that stepping through a clip creates none."""

    def __init__(self, edited: Callable[[Edit], None], released: Callable[[], None]) -> None:
        self.nodes: dict[str, Any] = {}
        self.dragging = False
        self._edited, self._released = edited, released
        self._shown: dict[str, Shape] = {}
        self._observers: dict[str, list[int]] = {}
        self._matrix: Floats = np.eye(4)
        self._updating = False

    def show(
        self,
        parts: Collection[Part],
        drawing: Drawing,
        locked: Collection[str],
        matrix: Floats,
        transform_id: str | None,
        view_ids: list[str],
    ) -> None:
        """Show a drawing in the given views only: all 2D images lie in one plane, whichever patient's they are."""
        self._updating = True
        try:
            moved, self._matrix = not np.array_equal(matrix, self._matrix), matrix
            for part in parts:
                shape = drawing.get(part.name) if view_ids else None
                layers = [(part.name, _NODE_KINDS[part.shape], part.name in locked)]
                if part.shape is Ellipse:
                    layers.append((f"{part.name} outline", "ClosedCurve", True))
                for name, kind, is_locked in layers:
                    if shape is None:
                        if name in self.nodes:
                            self.nodes[name].SetDisplayVisibility(False)
                        continue
                    node = self._node(name, kind, part)
                    node.SetAndObserveTransformNodeID(transform_id)
                    if moved or self._shown.get(name) is not shape:
                        node.SetFixedNumberOfControlPoints(False)
                        points = shape.handles() if name == part.name else shape.trace()
                        _place(
                            node,
                            to_ras(matrix, points),
                            hidden=name != part.name or part.locked == "always",
                        )
                        node.SetFixedNumberOfControlPoints(shape.clicks is not None)
                        self._shown[name] = shape
                    node.SetLocked(is_locked)
                    if list(node.GetDisplayNode().GetViewNodeIDs()) != view_ids:
                        node.GetDisplayNode().SetViewNodeIDs(view_ids)
                    node.SetDisplayVisibility(True)
            if moved:
                self._shown = {
                    name: shape
                    for name, shape in self._shown.items()
                    if self.nodes[name].GetDisplayVisibility()
                }
        finally:
            self._updating = False

    def _node(self, name: str, kind: str, part: Part) -> Any:
        node = self.nodes.get(name)
        if node is not None and node.GetScene():
            return node
        self._forget(name)
        node = self.nodes[name] = new_markup(kind, translated(name), part.colour)
        if part.shape is Curve:
            node.SetCurveTypeToCardinalSpline()
            node.SetNumberOfPointsPerInterpolatingSegment(8)
        if part.shape is Point:
            node.SetControlPointLabelFormat("%N")
            node.GetDisplayNode().SetPointLabelsVisibility(True)
            node.GetDisplayNode().SetTextScale(2.0)
        if name == part.name:
            changes = (node.PointModifiedEvent, node.PointAddedEvent, node.PointRemovedEvent)
            self._observers[name] = [
                node.AddObserver(node.PointStartInteractionEvent, self._on_press),
                node.AddObserver(node.PointEndInteractionEvent, self._on_release),
                *(node.AddObserver(event, lambda *_: self._on_change(name)) for event in changes),
            ]
        return node

    def _on_press(self, *_: object) -> None:
        self.dragging = True

    def _on_release(self, *_: object) -> None:
        self.dragging = False
        self._released()

    def _on_change(self, name: str) -> None:
        shape = self._shown.get(name)
        if self._updating or shape is None:
            return
        now, before = to_pixels(self._matrix, positions(self.nodes[name])), shape.handles()
        now = np.nan_to_num(now).clip(-_FURTHEST_PX, _FURTHEST_PX)
        if len(now) != len(before):
            edit = Edit(name, shape=shape.of(now) if len(now) >= shape.point_range[0] else None)
        else:
            moved = np.flatnonzero(np.abs(now - before).max(axis=1) > _MOVED_PX)
            if not len(moved):
                return
            if len(moved) == 1:
                edit = Edit(name, int(moved[0]), tuple(now[moved[0]].tolist()))
            else:
                edit = Edit(name, shape=shape.of(now[: len(shape.points)]))
        del self._shown[name]
        self._edited(edit)
        if not self.dragging:
            self._released()

    def _forget(self, name: str) -> None:
        self._shown.pop(name, None)
        node = self.nodes.pop(name, None)
        for tag in self._observers.pop(name, ()):
            node.RemoveObserver(tag)
        if node is not None and node.GetScene():
            remove(node)

    def clear(self) -> None:
        self.dragging = False
        for name in list(self.nodes):
            self._forget(name)
