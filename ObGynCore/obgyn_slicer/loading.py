"""Put a scan into the scene with our own readers, which know its scale and its frame times."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import slicer

from obgyn.errors import ScanError
from obgyn.phantoms.samples import Sample
from obgyn.scans.folders import stem_of
from obgyn.scans.scan import Frames, Scan, Source
from obgyn.tasks.registry import TASKS
from obgyn.tasks.task import Progress, Task
from obgyn_slicer import desktop, stored, views
from obgyn_slicer.images import volume_of
from obgyn_slicer.markups import remove
from obgyn_slicer.origins import SOURCE_ATTRIBUTE
from obgyn_slicer.volumes import add_volume

MAX_SCENE_PIXELS = 4 * 10**9


def load(scan: Scan, task: Task) -> Any:
    """Show a scan, with its case for a task. Returns the volume."""
    volumes = show(scan)
    stored.attach_scan(volumes, task, scan)
    return volumes[0]


def _check_memory(source: Source) -> None:
    if source.size[0] * source.size[1] * source.frames > MAX_SCENE_PIXELS:
        raise ScanError(f"The clip needs over {MAX_SCENE_PIXELS // 10**9} GB of memory. Use the command line for it.")


def decoded(scan: Scan, progress: Progress) -> Scan:
    """The slow half of `show`, which may run on any thread."""
    _check_memory(scan.source)
    frames = []
    for frame in scan.frames:
        frames.append(frame)
        progress(len(frames) / len(scan.frames))
    return replace(scan, frames=Frames.of(frames))


def unload(volume: Any) -> None:
    browser = slicer.modules.sequences.logic().GetFirstBrowserNodeForProxyNode(volume)
    for node in (browser, browser.GetSequenceNode(volume), volume) if browser else (volume,):
        remove(node)


def show(scan: Scan) -> list[Any]:
    """The scan's volume, and its partner's if it has one."""
    _check_memory(scan.source)
    volumes = [_picture(each) if each.voxels is None else _volume(each) for each in (scan, scan.partner) if each]
    views.show(volumes[0])
    return volumes


def _volume(scan: Scan) -> Any:
    volume = add_volume(scan, slicer.mrmlScene.GenerateUniqueName(stem_of(scan.source.file)))
    volume.SetAttribute(SOURCE_ATTRIBUTE, scan.source.file)
    return volume


def _picture(scan: Scan) -> Any:
    source = scan.source
    name = slicer.mrmlScene.GenerateUniqueName(stem_of(source.file))
    x, y = scan.calibration.mm_per_px or (1.0, scan.calibration.aspect)
    to_ras = slicer.util.vtkMatrixFromArray(np.diag([-x, -y, 1.0, 1.0]))
    if source.frames == 1:
        node = slicer.util.addVolumeFromArray(scan.frames.first, to_ras, name)
    else:
        node = _sequence(scan, to_ras, name)
    node.SetAttribute(SOURCE_ATTRIBUTE, source.file)
    volume = volume_of(node)
    volume.CreateDefaultDisplayNodes()
    volume.GetDisplayNode().SetAutoWindowLevel(False)
    volume.GetDisplayNode().SetWindowLevelMinMax(0, 255)
    if volume is not node:
        browser = slicer.modules.sequences.logic().GetFirstBrowserNodeForSequenceNode(node)
        if source.times_s:
            browser.SetPlaybackRateFps((source.frames - 1) / source.times_s[-1])
        desktop.show_sequence_toolbar(browser)
    return volume


def _sequence(scan: Scan, to_ras: Any, name: str) -> Any:
    times = scan.source.times_s
    sequence = slicer.vtkMRMLSequenceNode()
    sequence.SetName(name)
    sequence.SetIndexName("time" if times else "frame")
    sequence.SetIndexUnit("s" if times else "")
    sequence.SetNumericIndexValueTolerance(1e-6)
    item = slicer.vtkMRMLScalarVolumeNode()
    item.SetIJKToRASMatrix(to_ras)
    for index, frame in enumerate(scan.frames):
        slicer.util.updateVolumeFromArray(item, frame)
        sequence.SetDataNodeAtValue(item, f"{times[index]:.6f}" if times else str(index))
    return slicer.mrmlScene.AddNode(sequence)


def sample_scan(sample: Sample, folder: Path) -> Scan:
    task = TASKS[sample.task]
    return task.open(task.inputs([sample.write(folder)])[0])
