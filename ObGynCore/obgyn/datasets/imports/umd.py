"""UMD: sagittal T2 volumes with masks, from which the key points are derived."""

from __future__ import annotations

import re
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from obgyn.cases.case import Case
from obgyn.datasets.dataset import Item
from obgyn.datasets.imports.common import Imported
from obgyn.datasets.imports.masks import outlines
from obgyn.datasets.writing import Reading
from obgyn.errors import DocumentError
from obgyn.files import safe_name
from obgyn.geometry.shapes import Pixels
from obgyn.scans.folders import walk
from obgyn.scans.scan import Scan
from obgyn.scans.series import open_series
from obgyn.tasks.uterus.parts import OUTLINE
from obgyn.tasks.uterus.stance import Stance

CREDIT = "UMD: Pan et al., Sci Data 11:410, CC BY 4.0. Key points are computed from its masks"
_FULL_SECTION = 0.75
"""A neighbour is labelled if its section is at least this share of the largest."""


def _volume(path: Path) -> Scan:
    """Some of the set's .gz files aren't compressed."""
    with path.open("rb") as file:
        if file.read(2) == b"\x1f\x8b" or path.suffix != ".gz":
            return open_series(path)
    with tempfile.TemporaryDirectory() as scratch:
        return open_series(Path(shutil.copyfile(path, Path(scratch) / "plain.nii")))


def _patient(name: str, images: list[Path], masks: list[Path]) -> Iterator[tuple[Item, Pixels]]:
    if len(images) != 1 or len(masks) != 1:
        raise DocumentError(
            f"it has {len(images)} T2 volumes and {len(masks)} masks, and needs one of each."
        )
    scan, labels = _volume(images[0]), _volume(masks[0])
    if labels.voxels is None or scan.voxels is None or labels.voxels.shape != scan.voxels.shape:
        raise DocumentError("its mask has another size than its T2 volume.")
    stance = Stance.of(Case("uterus", scan.source, scan.calibration), 0)
    inside = labels.voxels > 0  # Wall, cavity, myomas and cysts are all uterus.
    areas, view = inside.sum(axis=(1, 2)), stance.whole()
    if stance.plane != "sagittal" or not areas.any():
        raise DocumentError(
            f"it is {stance.plane}, not sagittal." if areas.any() else "its mask is empty."
        )
    step = float(np.linalg.norm(stance.upright(view.axes[0])))
    item = Item(
        safe_name(name),
        name,
        view.size,
        {},
        (step, step) if stance.in_mm else None,
        details={"plane": "sagittal"},
    )
    # The cavity marks the midline better than the area does, which a myoma pulls aside.
    cavity = (labels.voxels == 2).sum(axis=(1, 2))
    best = int(np.argmax(areas / areas.max() + cavity / max(1, cavity.max())))
    present = np.flatnonzero(areas)
    for index in sorted(
        {best - 1, best, best + 1, present[0] - 1, present[-1] + 1} & set(range(len(areas)))
    ):
        if areas[index] >= _FULL_SECTION * areas[best] or not areas[index]:
            shapes = view.drawing({OUTLINE: outlines(inside[index])[0]}) if areas[index] else {}
            yield (
                replace(item, id=f"{item.id}_{index:03}", shapes=shapes),
                view.sample(scan.frames[int(index)]),
            )


def read(source: Path) -> Imported:
    """Files are matched by their folder, as one's name is mistyped and some masks end in `_seq`."""
    readings = []
    for folder in walk(source):
        images, masks = (
            sorted(
                path
                for path in folder.glob("[!.]*")
                if re.search(rf"_{ending}\.nii(\.gz)?$", path.name.lower())
            )
            for ending in ("t2", "se[gq]")
        )
        if images or masks:
            readings.append(Reading(folder.name, partial(_patient, folder.name, images, masks)))
    if not readings:
        raise DocumentError(f"{source} has no folders with a _t2.nii.gz and a _seg.nii.gz.")
    return Imported(readings, "uterus", CREDIT)
