"""Slice views: which show a volume, and where they look."""

from __future__ import annotations

from typing import Any

import numpy as np
import slicer

from obgyn.geometry.shapes import Floats
from obgyn_slicer.scene import application
from obgyn_slicer.scene.nodes import Node

_FACE_ON_COSINE = 0.99
"""A view faces a picture if their normals are within about 8 degrees. Chosen by hand."""


def slice_logics() -> list[Any]:
    """The logic of each slice view."""
    return list(slicer.app.applicationLogic().GetSliceLogics() or ())


def showing(volume: Node) -> list[Any]:
    """The logics of the views that have the volume as their background, Red first."""
    found: list[Any] = []
    for logic in slice_logics():
        if not logic.GetSliceCompositeNode() or _background(logic) is not volume:
            continue
        if logic.GetSliceNode().GetLayoutName() == "Red":
            found.insert(0, logic)
        else:
            found.append(logic)
    return found


def first_shown() -> Node:
    """The background volume of the first view that has one, or None."""
    for logic in slice_logics():
        volume = _background(logic)
        if volume:
            return volume
    return None


def _background(logic: Any) -> Node:
    volume_id = logic.GetSliceCompositeNode().GetBackgroundVolumeID()
    if not volume_id:
        return None
    return slicer.mrmlScene.GetNodeByID(volume_id)


def show(volume: Node) -> None:
    """Put a volume into every view, unless one has it already."""
    if showing(volume):
        return
    slicer.util.setSliceViewerLayers(background=volume, foreground=None, label=None)
    logics = showing(volume)
    for logic in logics:
        face_on = logic is logics[0]
        logic.GetSliceNode().RotateToVolumePlane(volume, face_on)
        logic.FitSliceToBackground()


def side_by_side(volumes: list[Node], planes: list[str]) -> None:
    """Show the first series in the Red view and the second in the Yellow, face on and upright."""
    if len(volumes) > 1:
        application.use_side_by_side_layout()
    named = {logic.GetSliceNode().GetLayoutName(): logic for logic in slice_logics()}
    for name, volume, plane in zip(("Red", "Yellow"), volumes, planes, strict=False):
        logic = named.get(name)
        if logic is None:
            continue
        logic.GetSliceCompositeNode().SetLinkedControl(False)
        logic.GetSliceCompositeNode().SetBackgroundVolumeID(volume.GetID())
        logic.GetSliceNode().SetOrientation(plane.capitalize())
        logic.GetSliceNode().RotateToVolumePlane(volume, False)
        logic.FitSliceToBackground()
        logic.SnapSliceOffsetToIJK()


def facing(volume: Node, normal: Floats) -> list[Node]:
    """The slice nodes that show the volume face on."""
    found = []
    for logic in showing(volume):
        view = logic.GetSliceNode()
        view_normal = slicer.util.arrayFromVTKMatrix(view.GetSliceToRAS())[:3, 2]
        if abs(view_normal @ normal) > _FACE_ON_COSINE:
            found.append(view)
    return found


def zoom_to(view: Node, centre_ras: Floats, height_mm: float) -> None:
    """Centre a view on a place, and show so much of it from top to bottom."""
    width_px, height_px, _ = view.GetDimensions()
    view.SetXYZOrigin(0, 0, 0)
    view.JumpSliceByCentering(*np.asarray(centre_ras))
    view.SetFieldOfView(height_mm * width_px / height_px, height_mm, view.GetFieldOfView()[2])


def zoom_out(volume: Node) -> None:
    """Show the whole picture in each of its views, on the slice where the view is."""
    for logic in showing(volume):
        offset = logic.GetSliceOffset()
        logic.FitSliceToBackground()
        logic.SetSliceOffset(offset)
