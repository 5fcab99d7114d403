"""A DICOM header's calibration and frame times (PS3.3 C.8.5.5, C.7.6.5)."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from pydicom import Dataset

from obgyn.geometry.shapes import XY
from obgyn.scans.calibration import (
    Calibration,
    Region,
    format_scale,
    plausible,
    same_scale,
    untrusted,
)

_2D, _TISSUE, _COLOUR_FLOW, _CM = 1, 1, 2, 3
_PROTECTED = 0b10
_CORNERS = (
    "RegionLocationMinX0",
    "RegionLocationMinY0",
    "RegionLocationMaxX1",
    "RegionLocationMaxY1",
)
_CONVERTER_DEFAULTS_MM = (1.0, 25.4 / 72, 25.4 / 96)


def calibration_of(header: Dataset) -> Calibration:
    spacing = _pixel_spacing(header)
    items = [
        item for item in header.get("SequenceOfUltrasoundRegions") or [] if _measures_length(item)
    ]
    if items:
        return _from_regions(header, items, spacing)
    if spacing is None:
        vertical, horizontal = _pair(header.get("PixelAspectRatio")) or (1, 1)
        return Calibration(aspect=vertical / horizontal if min(vertical, horizontal) > 0 else 1.0)
    if not plausible(spacing):
        return Calibration(note=f"Its PixelSpacing, {format_scale(spacing)}, isn't plausible.")
    if header.get("Modality") not in ("MR", "CT") and any(
        same_scale(spacing, (d, d)) for d in _CONVERTER_DEFAULTS_MM
    ):
        return untrusted(
            spacing, f"Its PixelSpacing, {format_scale(spacing)}, is a converter's usual default."
        )
    return Calibration.uniform(spacing, "pixel-spacing")


def _from_regions(header: Dataset, items: list[Dataset], spacing: XY | None) -> Calibration:
    regions = []
    for item in items:
        x0, y0, x1, y1 = (float(item[corner].value) for corner in _CORNERS)
        # Some scanners count the far corner one past the last pixel.
        if x1 > header.Columns + 2 or y1 > header.Rows + 2:
            why = "The picture was cropped or resized after the scanner calibrated it, so its scale can't be trusted."
            return untrusted(spacing or _region_scale(item), why)
        regions.append(
            Region(
                _region_scale(item), (x0, y0, min(x1, header.Columns - 1), min(y1, header.Rows - 1))
            )
        )
    x, y = regions[0].mm_per_px
    protected = any((item.get("RegionFlags") or 0) & _PROTECTED for item in items)
    calibration = Calibration("regions", tuple(regions), y / x, protected=protected)
    if spacing and not any(same_scale(spacing, region.mm_per_px) for region in regions):
        return replace(
            calibration, note=f"Its PixelSpacing differs ({format_scale(spacing)}) and is not used."
        )
    return calibration


def _measures_length(item: Dataset) -> bool:
    return (
        item.get("RegionSpatialFormat") == _2D
        and item.get("RegionDataType") in (_TISSUE, _COLOUR_FLOW)
        and item.get("PhysicalUnitsXDirection") == item.get("PhysicalUnitsYDirection") == _CM
        and all(item.get(corner) is not None for corner in _CORNERS)
        and plausible(_region_scale(item))
    )


def _region_scale(item: Dataset) -> XY:
    return 10 * abs(item.get("PhysicalDeltaX") or 0), 10 * abs(item.get("PhysicalDeltaY") or 0)


def _pixel_spacing(header: Dataset) -> XY | None:
    holders = [header]
    for groups in ("SharedFunctionalGroupsSequence", "PerFrameFunctionalGroupsSequence"):
        holders += [
            item
            for group in header.get(groups) or []
            for item in group.get("PixelMeasuresSequence") or []
        ]
    pairs = {pair for holder in holders if (pair := _pair(holder.get("PixelSpacing")))}
    if len(pairs) != 1:
        return None
    between_rows, between_columns = pairs.pop()
    return between_columns, between_rows


def _pair(value: Any) -> XY | None:
    try:
        first, second = map(float, value)
    except (TypeError, ValueError):
        return None
    return first, second


def frame_times_s(header: Dataset, count: int) -> tuple[float, ...] | None:
    """True times or none. The recommended display rate is a playback hint, and is never used."""
    vector = np.atleast_1d(np.array(header.get("FrameTimeVector") or [], float))
    if len(vector) >= count and header.get("FrameIncrementPointer") != 0x00181063:
        steps_ms = vector[1:count]
    else:
        rate = float(header.get("CineRate") or 0)
        steps_ms = np.full(
            count - 1, float(header.get("FrameTime") or (1000 / rate if rate else 0))
        )
    if count < 2 or not (np.isfinite(steps_ms) & (steps_ms > 0)).all():
        return None
    return (0.0, *(np.cumsum(steps_ms) / 1000).tolist())
