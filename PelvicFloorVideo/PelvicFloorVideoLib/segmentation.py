"""Outlines to a Slicer segmentation."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import slicer
from vtk.util.numpy_support import numpy_to_vtk

from obgyn.cases.case import Case
from obgyn.exports.pictures import mask
from obgyn.tasks.task import Task
from obgyn_slicer.images import Image

_LABELMAP = "Binary labelmap"


def to_segmentation(task: Task, case: Case, image: Image) -> Any:
    name = f"{image.volume.GetName()} organs" + (
        "" if case.state == "approved" else " (not approved)"
    )
    if image.sequence is None:
        node = slicer.mrmlScene.AddNode(_segmentation(task, case, image, range(case.source.frames)))
    else:
        sequence = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSequenceNode", name)
        sequence.CopySequenceIndex(image.sequence)
        sequence.RemoveAllDataNodes()
        for frame in range(case.source.frames):
            sequence.SetDataNodeAtValue(
                _segmentation(task, case, image, [frame]), image.sequence.GetNthIndexValue(frame)
            )
        sequences = slicer.modules.sequences.logic()
        sequences.AddSynchronizedNode(sequence, None, image.browser)
        sequences.UpdateProxyNodesFromSequences(image.browser)
        node = image.browser.GetProxyNode(sequence)
    node.SetName(name)
    node.SetAndObserveTransformNodeID(image.volume.GetTransformNodeID())
    node.CreateDefaultDisplayNodes()
    return node


def _segmentation(task: Task, case: Case, image: Image, frames: Sequence[int]) -> Any:
    labels = slicer.vtkOrientedImageData()
    labels.SetDimensions(*case.source.size, len(frames))
    labels.SetImageToWorldMatrix(slicer.util.vtkMatrixFromArray(image.pixel_to_ras(frames[0])))
    labels.GetPointData().SetScalars(
        numpy_to_vtk(np.ravel([mask(task, case, frame) for frame in frames]), deep=True)
    )
    node = slicer.vtkMRMLSegmentationNode()
    for part in task.parts:
        if part.mask_label:
            segment = slicer.vtkSegment()
            segment.SetName(part.name)
            segment.SetColor(*np.divide(part.colour, 255))
            segment.SetLabelValue(part.mask_label)
            segment.AddRepresentation(_LABELMAP, labels)
            node.GetSegmentation().AddSegment(segment, part.name)
    return node
