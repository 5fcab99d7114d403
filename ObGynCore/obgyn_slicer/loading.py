"""Put a scan into the scene with our own readers, which know its scale and its frame times."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import slicer
import vtk
from numpy.typing import NDArray
from vtk.util.numpy_support import create_vtk_array, get_vtk_array_type, vtk_to_numpy

from obgyn.errors import ScanError
from obgyn.files import printable
from obgyn.progress import Progress, ignore_progress
from obgyn.samples import Sample
from obgyn.scans.folders import stem_of
from obgyn.scans.scan import Scan, Source
from obgyn.scans.series import window_of
from obgyn.tasks.registry import TASKS
from obgyn.tasks.task import Task
from obgyn_slicer import desktop, stored, views
from obgyn_slicer.images import plain_wrappers, volume_of
from obgyn_slicer.markups import remove
from obgyn_slicer.origins import SOURCE_ATTRIBUTE
from obgyn_slicer.volumes import LPS_TO_RAS

MAX_SCENE_PIXELS = 4 * 10**9


@dataclass(frozen=True, eq=False)
class Decoded:
    """A scan's pixels as VTK holds them. Making these is the slow half of loading, and may run on any thread."""

    scan: Scan
    arrays: list[Any]
    """One for each frame, or one for a whole MR volume."""
    window: list[float]
    partner: Decoded | None = None

    @classmethod
    def of(cls, scan: Scan, progress: Progress = ignore_progress) -> Decoded:
        source, partner = scan.source, cls.of(scan.partner) if scan.partner else None
        if source.size[0] * source.size[1] * source.frames > MAX_SCENE_PIXELS:
            raise ScanError(
                f"The clip needs over {MAX_SCENE_PIXELS // 10**9} GB of memory. Use the command line for it."
            )
        if scan.voxels is not None:
            return cls(scan, [_array(scan.voxels)], window_of(scan.voxels), partner)
        arrays = []
        for frame in scan.frames:
            arrays.append(_array(frame))
            progress(len(arrays) / source.frames)
        return cls(scan, arrays, [0, 255], partner)


def _array(pixels: NDArray[Any]) -> Any:
    array = create_vtk_array(get_vtk_array_type(pixels.dtype))
    array.SetNumberOfTuples(pixels.size)
    vtk_to_numpy(array).reshape(pixels.shape)[:] = pixels
    return array


def _image(array: Any, source: Source) -> Any:
    (width, height), image = source.size, vtk.vtkImageData()
    image.SetDimensions(width, height, array.GetNumberOfTuples() // (width * height))
    image.GetPointData().SetScalars(array)
    return image


def sample_scan(sample: Sample, folder: Path) -> Scan:
    task = TASKS[sample.task]
    return task.open(task.inputs([sample.write(folder)])[0])


def load(decoded: Decoded, task: Task) -> Any:
    """Show a scan, with its case for a task. Returns the volume."""
    volumes = show(decoded)
    stored.attach_scan(volumes, task, decoded.scan)
    return volumes[0]


def show(decoded: Decoded) -> list[Any]:
    """The scan's volume, and its partner's if it has one."""
    volumes = [_add(each) for each in (decoded, decoded.partner) if each]
    views.show(volumes[0])
    return volumes


def unload(volume: Any) -> None:
    browser = slicer.modules.sequences.logic().GetFirstBrowserNodeForProxyNode(volume)
    for node in (browser, browser.GetSequenceNode(volume), volume) if browser else (volume,):
        remove(node)


def _add(decoded: Decoded) -> Any:
    scan, source = decoded.scan, decoded.scan.source
    x, y = scan.calibration.mm_per_px or (1.0, scan.calibration.aspect)
    to_lps = source.placement.matrix if source.placement else np.diag([x, y, 1.0, 1.0])
    node = slicer.vtkMRMLScalarVolumeNode()
    node.SetIJKToRASMatrix(slicer.util.vtkMatrixFromArray(LPS_TO_RAS @ to_lps))
    if len(decoded.arrays) == 1:
        node.SetAndObserveImageData(_image(decoded.arrays[0], source))
    else:
        node = _sequence(node, decoded.arrays, source)
    node.SetName(slicer.mrmlScene.GenerateUniqueName(printable(stem_of(source.file))))
    node.SetAttribute(SOURCE_ATTRIBUTE, printable(source.file))
    volume = volume_of(slicer.mrmlScene.AddNode(node))
    _set_window(volume, *decoded.window)
    if volume is not node:
        browser = slicer.modules.sequences.logic().GetFirstBrowserNodeForSequenceNode(node)
        if source.times_s:
            browser.SetPlaybackRateFps((source.frames - 1) / source.times_s[-1])
        desktop.show_sequence_toolbar(browser)
    return volume


def _set_window(volume: Any, low: float, high: float) -> None:
    """Before the display node meets the pixels, or it would first go through them all for a window of its own."""
    display = volume.GetDisplayNode() or slicer.mrmlScene.AddNewNodeByClass(
        "vtkMRMLScalarVolumeDisplayNode"
    )
    display.SetAutoWindowLevel(False)
    display.SetWindowLevelMinMax(low, high)
    display.SetDefaultColorMap()
    volume.SetAndObserveDisplayNodeID(display.GetID())


@plain_wrappers()
def _sequence(item: Any, arrays: list[Any], source: Source) -> Any:
    sequence, times = slicer.vtkMRMLSequenceNode(), source.times_s
    sequence.SetIndexName("time" if times else "frame")
    sequence.SetIndexUnit("s" if times else "")
    sequence.SetNumericIndexValueTolerance(1e-6)
    for index, array in enumerate(arrays):
        # The sequence copies the item, so the pixels join it afterwards.
        own = sequence.SetDataNodeAtValue(item, f"{times[index]:.6f}" if times else str(index))
        own.SetAndObserveImageData(_image(array, source))
    return sequence
