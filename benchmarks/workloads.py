"""Scans to time each task on: as users bring them, and ten times larger.

No setting was chosen for their speed. The clips and the MR studies are simulated, and cysts stand
in for sacs.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import cycle, islice
from pathlib import Path
from statistics import median

import numpy as np
from PIL import Image

from common import cyst_images  # Importing it also puts the tests' helpers on the path.
from helpers import write_video
from obgyn.cases.hint import Hint
from obgyn.tasks.pelvic_floor.phantom import pelvic_clip
from obgyn.tasks.uterus.phantom import Pelvis
from obgyn.training import sources
from pelvises import UTERUS, loose_box, write_study

STILLS = 20
"""So many pictures make a task's workload."""
_ZOOMS = (1, 10**0.5)
"""Of a picture's sides. The second gives ten times the pixels."""
_JPEG_QUALITY = 90

_CLIP_FRAMES = (300, 3000)
_SIMULATED_FRAMES = 50
"""A longer clip plays these forward and backward."""
_CLIP_NOISE = 0.08
"""The spread of each pixel's gain, so that no two frames are alike."""
_CLIP_MARGINS_PX = ((134, 134), (160, 160))
"""Rows, then columns, of black screen around the simulated scan."""
_PELVIS_SEEDS = (2000, 2001, 2002)


@dataclass(frozen=True)
class Workload:
    """Scans of one task and size, each with the hint that a user would give."""

    task: str
    module: str
    size: str
    """In words, for a table."""
    scans: dict[Path, Hint]


def write(data: Path, folder: Path) -> list[Workload]:
    """Write every workload's scans into a folder. Each task's usual size comes first."""
    heads = dict.fromkeys(sources.fetal_planes(data, "val", "head"), Hint())
    abdomens = dict.fromkeys(sources.fetal_planes(data, "val", "abdomen"), Hint())
    femurs = dict.fromkeys(sources.fetal_planes(data, "val", "femur"), Hint())
    necks = dict.fromkeys(sources.nuchal_planes(data, "val"), Hint())
    workloads = [
        *_stills("head", "GestationalBiometry", heads, folder),
        *_stills("abdomen", "GestationalBiometry", abdomens, folder),
        *_stills("femur", "GestationalBiometry", femurs, folder),
        *_stills("sac", "GestationalBiometry", _clicked_cysts(data), folder),
        *_stills("nuchal", "NuchalTranslucency", necks, folder),
    ]
    for count in _CLIP_FRAMES:
        workloads.append(clip_workload(folder / f"clip{count}" / "clip.mp4", count))
    workloads.append(_studies(folder / "uterus1", pixel_mm=1.0, slice_mm=5))
    workloads.append(_studies(folder / "uterus10", pixel_mm=0.4, slice_mm=3))
    return workloads


def _clicked_cysts(data: Path) -> dict[Path, Hint]:
    masks = {path.stem: path for path in (data / "cysts" / "masks").iterdir()}
    cysts = {}
    for path in cyst_images(data):
        rows, columns = np.nonzero(sources.grey(masks[path.stem]))
        cysts[path] = Hint(click=(float(columns.mean()), float(rows.mean())))
    return cysts


def _stills(task: str, module: str, pictures: dict[Path, Hint], folder: Path) -> list[Workload]:
    workloads = []
    for zoom in _ZOOMS:
        own_folder = folder / f"{task}{zoom:.0f}"
        own_folder.mkdir(parents=True, exist_ok=True)
        scans = {}
        megapixels = []
        for path, hint in islice(pictures.items(), STILLS):
            picture = Image.fromarray(sources.grey(path))
            zoomed = picture.resize((round(picture.width * zoom), round(picture.height * zoom)))
            copy = own_folder / f"{path.stem}.jpg"
            zoomed.save(copy, quality=_JPEG_QUALITY)
            scans[copy] = _zoomed_hint(hint, zoom)
            megapixels.append(zoomed.width * zoomed.height / 1e6)
        workloads.append(Workload(task, module, f"{median(megapixels):.1f} MP", scans))
    return workloads


def _zoomed_hint(hint: Hint, zoom: float) -> Hint:
    if hint.click:
        hint = replace(hint, click=tuple(np.multiply(zoom, hint.click).tolist()))
    if hint.box:
        hint = replace(hint, box=tuple(np.multiply(zoom, hint.box).tolist()))
    return hint


def clip_workload(path: Path, count: int) -> Workload:
    """Write a noisy Valsalva clip of so many frames, at a screen's size, in H.264."""
    rng = np.random.default_rng(0)
    frames = []
    for frame in pelvic_clip(_SIMULATED_FRAMES)[0]:
        gain = rng.normal(1, _CLIP_NOISE, frame.shape)
        noisy = np.clip(frame * gain, 0, 255).astype(np.uint8)
        frames.append(np.pad(noisy, _CLIP_MARGINS_PX))
    played = list(islice(cycle(frames + frames[::-1]), count))
    path.parent.mkdir(parents=True, exist_ok=True)
    write_video(path, played, codec="libx264", options={"preset": "veryfast"})
    return Workload("pelvic-floor", "PelvicFloorVideo", f"{count:,} frames", {path: Hint()})


def _studies(folder: Path, pixel_mm: float, slice_mm: float) -> Workload:
    scans = {}
    for seed in _PELVIS_SEEDS:
        pelvis = Pelvis.random(seed)
        study = folder / f"woman{seed}"
        written = write_study(study, pelvis, "dicom", pixel_mm=pixel_mm, slice_mm=slice_mm)
        scan = UTERUS.inputs.open(written)
        scans[study] = loose_box(scan, pelvis)
    voxels = scan.voxels.size + scan.partner.voxels.size
    return Workload("uterus", "UterusKeypoints", f"{voxels / 1e6:.0f} M voxels", scans)
