"""Slice views: which show a volume, and where they look."""

from __future__ import annotations

from typing import Any

import numpy as np
import slicer

from obgyn.geometry.shapes import Floats
from obgyn_slicer import desktop


def slice_logics() -> list[Any]:
    return list(slicer.app.applicationLogic().GetSliceLogics() or ())


def showing(volume: Any) -> list[Any]:
    """The logics of the views that have the volume as their background, Red first."""
    found = [
        each
        for each in slice_logics()
        if each.GetSliceCompositeNode() and background(each) is volume
    ]
    return sorted(found, key=lambda each: each.GetSliceNode().GetLayoutName() != "Red")


def background(logic: Any) -> Any:
    identifier = logic.GetSliceCompositeNode().GetBackgroundVolumeID()
    return slicer.mrmlScene.GetNodeByID(identifier) if identifier else None


def show(volume: Any) -> None:
    if showing(volume):
        return
    slicer.util.setSliceViewerLayers(background=volume, foreground=None, label=None)
    for logic in showing(volume):
        logic.GetSliceNode().RotateToVolumePlane(volume, logic is showing(volume)[0])
        logic.FitSliceToBackground()


def side_by_side(volumes: list[Any], planes: list[str]) -> None:
    """The first series in the Red view and the second in the Yellow, each face on and upright."""
    if len(volumes) > 1:
        desktop.use_side_by_side_layout()
    named = {logic.GetSliceNode().GetLayoutName(): logic for logic in slice_logics()}
    for name, volume, plane in zip(("Red", "Yellow"), volumes, planes, strict=False):
        if logic := named.get(name):
            logic.GetSliceCompositeNode().SetLinkedControl(False)
            logic.GetSliceCompositeNode().SetBackgroundVolumeID(volume.GetID())
            logic.GetSliceNode().SetOrientation(plane.capitalize())
            logic.GetSliceNode().RotateToVolumePlane(volume, False)
            logic.FitSliceToBackground()
            logic.SnapSliceOffsetToIJK()


def facing(volume: Any, normal: Floats) -> list[Any]:
    """The slice nodes that show the volume face on."""
    nodes = [logic.GetSliceNode() for logic in showing(volume)]
    return [
        n
        for n in nodes
        if abs(slicer.util.arrayFromVTKMatrix(n.GetSliceToRAS())[:3, 2] @ normal) > 0.99
    ]


def zoom_to(node: Any, centre: Floats, height: float) -> None:
    width_px, height_px, _ = node.GetDimensions()
    node.SetXYZOrigin(0, 0, 0)
    node.JumpSliceByCentering(*np.asarray(centre))
    node.SetFieldOfView(height * width_px / height_px, height, node.GetFieldOfView()[2])
