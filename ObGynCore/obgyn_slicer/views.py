"""Slice views: which show a volume, and where they look."""

from __future__ import annotations

from typing import Any

import numpy as np
import slicer

from obgyn.geometry.shapes import Floats


def slice_logics() -> list[Any]:
    return list(slicer.app.applicationLogic().GetSliceLogics() or ())


def showing(volume: Any) -> list[Any]:
    """The logics of the views that have the volume as their background, Red first."""
    found = [each for each in slice_logics() if each.GetSliceCompositeNode() and background(each) is volume]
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


def facing(volume: Any, normal: Floats) -> list[Any]:
    """The slice nodes that show the volume face on."""
    nodes = [logic.GetSliceNode() for logic in showing(volume)]
    return [n for n in nodes if abs(slicer.util.arrayFromVTKMatrix(n.GetSliceToRAS())[:3, 2] @ normal) > 0.99]


def zoom_to(node: Any, centre: Floats, height: float) -> None:
    width_px, height_px, _ = node.GetDimensions()
    node.SetXYZOrigin(0, 0, 0)
    node.JumpSliceByCentering(*np.asarray(centre))
    node.SetFieldOfView(height * width_px / height_px, height, node.GetFieldOfView()[2])
