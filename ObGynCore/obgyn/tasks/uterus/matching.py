"""The same place on the sagittal series and on its axial partner."""

from __future__ import annotations

import numpy as np
from scipy.ndimage import gaussian_filter, map_coordinates

from obgyn.geometry.placement import Placement
from obgyn.geometry.shapes import Floats
from obgyn.scans.folders import correlation
from obgyn.scans.scan import Scan
from obgyn.tasks.uterus.anatomy import crossings

_ALIKE, _UNLIKE = 0.75, 0.55
_CELL_MM = 2.0


def _placements(scan: Scan) -> tuple[Placement, Placement, int]:
    partner = scan.source.partner
    assert scan.source.placement
    assert partner
    assert partner.placement
    return scan.source.placement, partner.placement, partner.frames


def lateral_on(scan: Scan) -> Floats:
    """The direction square to the sagittal slices, in axial pixels."""
    sagittal, axial, _ = _placements(scan)
    return axial.from_patient(axial.origin + sagittal.normal)[:2]


def axial_slice(scan: Scan, frame: int, pixel: Floats) -> int | None:
    sagittal, axial, count = _placements(scan)
    index = round(float(axial.from_patient(sagittal.to_patient(pixel, frame))[2]))
    return index if 0 <= index < count else None


def axial_cuts(
    scan: Scan, frame: int, outline: Floats, inside: Floats
) -> tuple[int, Floats] | None:
    """The axial slice through a sagittal pixel, and the two axial pixels where it leaves the sagittal outline."""
    sagittal, axial, _ = _placements(scan)
    if (index := axial_slice(scan, frame, inside)) is None:
        return None
    ring = axial.from_patient(sagittal.to_patient(outline, frame))
    middle = axial.from_patient(sagittal.to_patient(inside, frame))[:2]
    steps = np.cross(sagittal.normal, axial.normal)
    way = axial.from_patient(axial.origin + steps)[:2]
    way /= np.linalg.norm(way)
    ends = crossings((ring[:, :2] - middle) @ way + 1j * (ring[:, 2] - index), 0j, 1 + 0j)
    if not (len(ends) and ends[0] < 0 < ends[-1]):
        return None
    return index, middle + np.outer([ends[ends < 0][-1], ends[ends >= 0][0]], way)


def likeness(scan: Scan, around: Floats, frame: int) -> float:
    """The correlation of the two series where they cross, around some sagittal pixels. NaN if they don't."""
    sagittal, axial, count = _placements(scan)
    assert scan.partner
    reach = 15 / np.array(sagittal.pixel)
    low, high = around.min(axis=0) - reach, around.max(axis=0) + reach
    grid = np.dstack(np.meshgrid(*map(np.arange, low, high, _CELL_MM / np.array(sagittal.pixel))))
    there = axial.from_patient(sagittal.to_patient(grid, frame))
    covered = (
        (there >= 0) & (there <= (*np.subtract(scan.partner.source.size, 1), count - 1))
    ).all(axis=-1)
    if covered.sum() < 50:
        return float("nan")
    first, last = int(there[covered, 2].min()), int(np.ceil(there[covered, 2].max()))
    slab = np.array(list(scan.partner.frames.between(first, last + 1)))
    theirs = map_coordinates(
        slab, np.moveaxis(there - (0, 0, first), -1, 0)[::-1], float, order=1, mode="nearest"
    )
    ours = map_coordinates(
        scan.frames[frame], np.moveaxis(grid, -1, 0)[::-1], float, order=1, mode="nearest"
    )
    return correlation(*(gaussian_filter(each, 1.0)[covered] for each in (ours, theirs)))


def mismatch(scan: Scan, around: Floats, frame: int) -> tuple[bool, list[str]]:
    """Whether the axial series is of no use, and what to say. NIfTI files name no patient, so the pictures must."""
    references = {each.frame_of_reference for each in _placements(scan)[:2]} - {""}
    alike = likeness(scan, around, frame)
    if len(references) > 1 and not alike >= _ALIKE:
        return True, [
            "No width: the two series have different frames of reference. Register them, or place it by hand."
        ]
    if alike < _UNLIKE:
        return True, [
            "No width: the two series differ where they cross. Is the axial one another patient's, or not T2?"
        ]
    return False, ["The two series differ a little where they cross: she may have moved."] * bool(
        alike < _ALIKE
    )
