"""Put a scan into the scene with our own readers, which know its scale and its frame times."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import slicer

from obgyn.errors import MissingPackage, ScanError
from obgyn.phantoms.samples import Sample
from obgyn.scans.folders import open_scan, stem_of
from obgyn.scans.scan import Frames, Scan, Source
from obgyn_slicer import desktop, views
from obgyn_slicer.images import volume_of
from obgyn_slicer.markups import remove
from obgyn_slicer.origins import SOURCE_ATTRIBUTE

MAX_SCENE_PIXELS = 4 * 10**9


def load(path: str | Path) -> Any:
    """Load a file, or a folder as one clip, and show it. Returns the volume."""
    try:
        scan = open_scan(path)
    except MissingPackage:
        desktop.ensure_packages()
        scan = open_scan(path)
    return show(scan)


def _check_memory(source: Source) -> None:
    if source.size[0] * source.size[1] * source.frames > MAX_SCENE_PIXELS:
        raise ScanError(f"The clip needs over {MAX_SCENE_PIXELS // 10**9} GB of memory. Use the command line for it.")


def decoded(scan: Scan) -> Scan:
    """The slow half of `show`, which may run on any thread."""
    _check_memory(scan.source)
    return replace(scan, frames=Frames.of(list(scan.frames)))


def unload(volume: Any, source: Source) -> None:
    browser = slicer.modules.sequences.logic().GetFirstBrowserNodeForProxyNode(volume)
    for node in (browser, browser.GetSequenceNode(volume), volume) if browser else (volume,):
        remove(node)


def show(scan: Scan) -> Any:
    source = scan.source
    _check_memory(source)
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
    views.show(volume)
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


def load_sample(sample: Sample) -> Any:
    return load(sample.write(desktop.scratch_folder()))
