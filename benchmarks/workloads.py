"""Scans to time each task on: as users bring them, and ten times larger. No setting was chosen for their speed."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from PIL import Image

import common  # noqa: F401  It puts the tests' helpers on the path.
from helpers import write_video
from obgyn.cases.hint import Hint
from obgyn.geometry.shapes import bounds
from obgyn.tasks.pelvic_floor.phantom import pelvic_clip
from obgyn.tasks.uterus.phantom import Pelvis
from obgyn.training import sources
from pelvises import UTERUS, loose_box, write_study

STILLS = 20


@dataclass(frozen=True)
class Workload:
    task: str
    module: str
    size: str
    scans: dict[Path, Hint]


def _stills(task: str, module: str, pictures: dict[Path, Hint], folder: Path) -> list[Workload]:
    found = []
    for zoom in (1, 10**0.5):
        scans, pixels = {}, []
        for path, hint in islice(pictures.items(), STILLS):
            picture, own = (
                Image.fromarray(sources.grey(path)),
                folder / f"{task}{zoom:.0f}" / f"{path.stem}.jpg",
            )
            own.parent.mkdir(parents=True, exist_ok=True)
            picture.resize([round(side * zoom) for side in picture.size]).save(own, quality=90)
            scaled = {
                name: tuple(zoom * x for x in at)
                for name in ("click", "box")
                if (at := getattr(hint, name))
            }
            scans[own] = replace(hint, **scaled)
            pixels.append(picture.width * picture.height * zoom**2)
        found.append(Workload(task, module, f"{np.median(pixels) / 1e6:.1f} MP", scans))
    return found


def _clip(path: Path, count: int) -> Workload:
    rng, frames = np.random.default_rng(0), []
    for frame in pelvic_clip(50)[0]:
        noisy = np.clip(frame * rng.normal(1, 0.08, frame.shape), 0, 255).astype(np.uint8)
        frames.append(np.pad(noisy, ((134, 134), (160, 160))))
    path.parent.mkdir(parents=True, exist_ok=True)
    write_video(
        path,
        list(islice(cycle(frames + frames[::-1]), count)),
        None,
        "libx264",
        {"preset": "veryfast"},
    )
    return Workload("pelvic-floor", "PelvicFloorVideo", f"{count:,} frames", {path: Hint()})


def _studies(folder: Path, pixel_mm: float, slice_mm: float) -> Workload:
    scans = {}
    for seed in (2000, 2001, 2002):
        pelvis = Pelvis.random(seed)
        scan = UTERUS.open(
            write_study(
                folder / f"woman{seed}", pelvis, "dicom", pixel_mm=pixel_mm, slice_mm=slice_mm
            )
        )
        scans[folder / f"woman{seed}"] = loose_box(scan, pelvis)
    voxels = scan.voxels.size + scan.partner.voxels.size
    return Workload("uterus", "UterusKeypoints", f"{voxels / 1e6:.0f} M voxels", scans)


def write(data: Path, folder: Path) -> list[Workload]:
    """The clips and the MR studies are simulated, and cysts stand in for sacs."""
    planes, cysts = data / "fetal-planes", sorted((data / "cysts" / "images").iterdir())
    masks = {
        path.stem: np.argwhere(sources.grey(path))[:, ::-1]
        for path in (data / "cysts" / "masks").iterdir()
    }
    abdomens = {}
    for row in sources.rows(planes / "abdomen_landmarks.csv"):
        ends = np.reshape(
            [float(value) for name, value in row.items() if name[-2:] in ("_x", "_y")], (-1, 2)
        )
        reach = 0.58 * np.linalg.norm(ends[0] - ends[1])
        abdomens[planes / "images" / row["file"]] = Hint(
            box=bounds(ends.mean(axis=0) + np.array([[-reach], [reach]]))
        )
    heads, necks = sources.fetal_planes(data, "val", "head"), sources.nuchal_planes(data, "val")
    sacs = {path: Hint(tuple(masks[path.stem].mean(axis=0).tolist())) for path in cysts}
    return [
        *_stills("head", "GestationalBiometry", dict.fromkeys(heads, Hint()), folder),
        *_stills("abdomen", "GestationalBiometry", abdomens, folder),
        *_stills("sac", "GestationalBiometry", sacs, folder),
        *_stills("nuchal", "NuchalTranslucency", dict.fromkeys(necks, Hint()), folder),
        *(_clip(folder / f"clip{count}" / "clip.mp4", count) for count in (300, 3000)),
        _studies(folder / "uterus1", 1.0, 5),
        _studies(folder / "uterus10", 0.4, 3),
    ]
