"""A frame's outlines as a segmentation, for Slicer's Segment Editor to work on."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import slicer
import vtk
from numpy.typing import NDArray
from vtk.util.numpy_support import numpy_to_vtk, vtk_to_numpy

from obgyn.geometry.raster import fill
from obgyn.geometry.shapes import Pixels, Shape
from obgyn.tasks.part import Part
from obgyn_slicer.scene.images import Image
from obgyn_slicer.scene.nodes import Node, is_in_scene, remove
from obgyn_slicer.translation import translated

_LABELMAP = "Binary labelmap"
_EDITOR = "SegmentEditor"
"""The tag of the node that holds what the Segment Editor module works on."""


class Segments:
    """One segment for each outline, on the frame that was in view."""

    def __init__(self, image: Image, outlines: Mapping[Part, Shape], title: str) -> None:
        self._image = image
        self._frame = image.frame
        self._to_ras = image.pixel_to_ras(self._frame)
        self._sent: dict[str, Pixels] = {}
        self.node: Node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentationNode", title)
        self.node.CreateDefaultDisplayNodes()
        self.node.SetAndObserveTransformNodeID(image.volume.GetTransformNodeID())
        converter = slicer.vtkSegmentationConverter
        self.node.GetSegmentation().SetConversionParameter(
            converter.GetReferenceImageGeometryParameterName(),
            converter.SerializeImageGeometry(self._labelmap(self._blank())),
        )
        for part, shape in outlines.items():
            self._add(part, shape)
        self._observers = slicer.util.VTKObservationMixin()
        if image.browser:
            self._observers.addObserver(image.browser, vtk.vtkCommand.ModifiedEvent, self._on_frame)

    def open_in_editor(self, name: str) -> None:
        """Have the Segment Editor show these segments when it is entered, with one chosen."""
        scene = slicer.mrmlScene
        settings = scene.GetSingletonNode(_EDITOR, "vtkMRMLSegmentEditorNode")
        if settings is None:
            settings = slicer.vtkMRMLSegmentEditorNode()
            settings.SetSingletonTag(_EDITOR)
            settings = scene.AddNode(settings)
        settings.SetAndObserveSegmentationNode(self.node)
        settings.SetAndObserveSourceVolumeNode(self._image.volume)
        settings.SetSelectedSegmentID(name)

    def changed(self) -> dict[str, NDArray[np.bool_]]:
        """The mask of each segment that is no longer as it was sent, by its part's name."""
        masks = {}
        for name, sent in self._sent.items():
            if self.node.GetSegmentation().GetSegment(name):
                mask = self._mask_of(name)
                if not np.array_equal(mask, sent):
                    masks[name] = mask
        return masks

    def release(self) -> None:
        """Leave the segmentation in the scene, as the user's own."""
        self._observers.removeObservers()

    def remove(self) -> None:
        """Take the segmentation out of the scene."""
        self.release()
        if is_in_scene(self.node):
            remove(self.node)

    def _blank(self) -> Pixels:
        width, height = self._image.size
        return np.zeros((height, width), np.uint8)

    def _labelmap(self, mask: Pixels) -> vtk.vtkImageData:
        labelmap = slicer.vtkOrientedImageData()
        labelmap.SetDimensions(*self._image.size, 1)
        labelmap.SetImageToWorldMatrix(slicer.util.vtkMatrixFromArray(self._to_ras))
        labelmap.GetPointData().SetScalars(numpy_to_vtk(mask.ravel(), deep=True))
        return labelmap

    def _add(self, part: Part, shape: Shape) -> None:
        """Each has a labelmap of its own, as outlines may overlap."""
        mask = self._blank()
        fill(mask, shape.trace(), 1)
        self._sent[part.name] = mask
        segment = slicer.vtkSegment()
        segment.SetName(translated(part.name))
        segment.SetColor(*np.divide(part.colour, 255))
        segment.AddRepresentation(_LABELMAP, self._labelmap(mask))
        self.node.GetSegmentation().AddSegment(segment, part.name)

    def _mask_of(self, name: str) -> NDArray[np.bool_]:
        """The editor crops a segment, and may have changed its grid."""
        blank = self._blank()
        self.node.CreateBinaryLabelmapRepresentation()
        painted = slicer.vtkOrientedImageData()
        self.node.GetBinaryLabelmapRepresentation(name, painted)
        if painted.IsEmpty():
            return blank > 0
        on_frame = slicer.vtkOrientedImageData()
        slicer.vtkOrientedImageDataResample.ResampleOrientedImageToReferenceOrientedImage(
            painted, self._labelmap(blank), on_frame
        )
        if on_frame.IsEmpty():
            return blank > 0
        values = vtk_to_numpy(on_frame.GetPointData().GetScalars())
        return np.asarray(values.reshape(blank.shape) > 0)

    def _on_frame(self, *_: object) -> None:
        """All of a clip's frames lie in one place, and the segments are of one."""
        if is_in_scene(self.node):
            self.node.SetDisplayVisibility(self._image.frame == self._frame)
