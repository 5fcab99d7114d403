"""Model-made labels for the nuchal images, and the alterations that need them.

Every constant and range was chosen by hand, on the `train` split.
"""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator
from scipy.ndimage import gaussian_filter1d, maximum_filter1d, median_filter

from obgyn.geometry.shapes import Drawing, Floats, Pixels, bounds
from obgyn.tasks.nuchal.band import Band
from obgyn.tasks.nuchal.joint_trace import trace_box
from obgyn.tasks.nuchal.parts import CALIPERS, LOWER, UPPER
from obgyn.training.draws import any_of, happens

_CALIPER_TOLERANCE_PX = 4
"""Borders this near the calipers, or within half their gap, are the ones that were measured."""
_RETRACE_WIDTH_SHARE = 0.08
_RETRACE_HEIGHT_GAPS = 1.5
_RETRACE_HEIGHT_PX = 15
"""The half sides of the box in which other borders are traced again."""

_STRIP_OVERHANG_PX = 10
_STRIP_MARGIN_PX = 7
_STRIP_ROWS = 24
"""The strip in which a smudge is sought: the band, with a little beyond its ends and borders."""
_WIDEST_SMUDGE_PX = 15
_BLANK_RANGE_GREYS = 6
_BLANK_REACH_PX = 25
"""Columns whose greys differ by less are outside the fan, and none near them has a smudge."""
_SMUDGE_SMOOTHING_PX = 2.5
_SMUDGE_LEAD = 1.6
_LEAST_RIVAL_GREYS = 0.1
"""A smudge stands out by `_SMUDGE_LEAD` from all that is more than its width away."""
_SMUDGE_HALF_WIDTH_PX = 9
_PAINT_MARGIN_PX = 16
_BULGE_CHANCE = 0.5
_EVEN_REACH_PX = 1e4
"""A bulge so wide that the band is widened evenly."""


class Widened(NamedTuple):
    """A taller frame, and its band."""

    frame: Pixels
    band: Band


def _rows(line: Floats, columns: Floats) -> Floats:
    """The rows at which a line from left to right crosses the columns."""
    return np.asarray(np.interp(columns, line[:, 0], line[:, 1]))


def _remap(frame: Pixels, columns: Floats, rows: Floats) -> Pixels:
    x, y = np.array(np.broadcast_arrays(columns, rows), np.float32)
    return np.asarray(cv2.remap(frame, x, y, cv2.INTER_LINEAR))


def through_calipers(frame: Pixels, shapes: Drawing) -> Band:
    """The borders of an approved case, moved onto its calipers.

    Borders that are missing, or lie elsewhere, are traced again.
    """
    ends = shapes[CALIPERS].array
    top, bottom = ends[np.argsort(ends[:, 1])]
    middle = (top + bottom) / 2
    gap_px = float(bottom[1] - top[1])
    band = _stored_band(shapes)
    tolerance_px = max(gap_px / 2, _CALIPER_TOLERANCE_PX)
    if band is None or np.linalg.norm(band.middle - middle, axis=1).min() > tolerance_px:
        half_width = _RETRACE_WIDTH_SHARE * frame.shape[1]
        half_height = max(_RETRACE_HEIGHT_GAPS * gap_px, _RETRACE_HEIGHT_PX)
        reach = np.array([half_width, half_height])
        band = trace_box(frame, bounds([middle - reach, middle + reach]), tuple(middle))
    upper = _moved_through(band.upper, top)
    lower = _moved_through(band.lower, bottom)
    lower[:, 1] = np.maximum(lower[:, 1], upper[:, 1] + 1)
    return Band(upper, lower)


def _stored_band(shapes: Drawing) -> Band | None:
    if UPPER not in shapes or LOWER not in shapes:
        return None
    upper = _left_to_right(shapes[UPPER].array)
    lower = _left_to_right(shapes[LOWER].array)
    if len(upper) != len(lower):
        return None
    if upper[:, 1].mean() > lower[:, 1].mean():
        return Band(lower, upper)
    return Band(upper, lower)


def _left_to_right(line: Floats) -> Floats:
    return np.asarray(line[np.argsort(line[:, 0])])


def _moved_through(border: Floats, point: Floats) -> Floats:
    return np.asarray(border + np.array([0, point[1] - _rows(border, point[0])]))


def caliper_column(frame: Pixels, band: Band) -> float | None:
    """Where the sonographer measured, by the smudge that erasing the calipers left, if it is clear.

    Ultrasound is blurred sideways, so a smudge is the only narrow thing along the band.
    """
    first, last = band.upper[[0, -1], 0]
    columns = np.arange(first - _STRIP_OVERHANG_PX, last + _STRIP_OVERHANG_PX)
    top = _rows(band.upper, columns) - _STRIP_MARGIN_PX
    bottom = _rows(band.lower, columns) + _STRIP_MARGIN_PX
    strip = _remap(frame, columns, np.linspace(top, bottom, _STRIP_ROWS)).astype(float)

    narrowness = np.abs(strip - median_filter(strip, (1, _WIDEST_SMUDGE_PX))).mean(axis=0)
    is_blank = np.ptp(strip, axis=0) < _BLANK_RANGE_GREYS
    narrowness[maximum_filter1d(is_blank, _BLANK_REACH_PX)] = 0  # The fan's edge is sharp too.
    narrowness = gaussian_filter1d(narrowness, _SMUDGE_SMOOTHING_PX)

    best = columns[narrowness.argmax()]
    elsewhere = np.abs(columns - best) > 2 * _SMUDGE_HALF_WIDTH_PX
    if narrowness.max() <= _SMUDGE_LEAD * narrowness[elsewhere].max(initial=_LEAST_RIVAL_GREYS):
        return None
    return float(best)


def without_smudge(frame: Pixels, band: Band, column: float, rng: Generator) -> Pixels:
    """Paint over the smudge, and alike at even steps along the band, so that no paint marks it."""
    height, width = frame.shape
    top = max(0, int(band.upper[:, 1].min()) - _PAINT_MARGIN_PX)
    bottom = min(height, int(band.lower[:, 1].max()) + _PAINT_MARGIN_PX)
    rows = np.arange(top, bottom)[:, None]

    pitch_px = rng.uniform(24, 40)
    all_columns = np.arange(width, dtype=float)
    from_patch_middle = (all_columns - column + pitch_px / 2) % pitch_px - pitch_px / 2
    is_painted = np.abs(from_patch_middle) < _SMUDGE_HALF_WIDTH_PX
    columns = all_columns[is_painted]
    offsets = from_patch_middle[is_painted]

    def along_band(source_columns: Floats) -> Pixels:
        rise = _rows(band.middle, source_columns) - _rows(band.middle, columns)
        return _remap(frame, source_columns, rows + rise)

    left = along_band(columns - offsets - _SMUDGE_HALF_WIDTH_PX)
    right = along_band(columns - offsets + _SMUDGE_HALF_WIDTH_PX)
    right_share = 0.5 + offsets / (2 * _SMUDGE_HALF_WIDTH_PX)
    painted = frame.copy()
    painted[top:bottom, is_painted] = left * (1 - right_share) + right * right_share
    return painted


def widened(frame: Pixels, band: Band, extra_px: float, rng: Generator) -> Widened:
    """A raised NT: the fluid stretched, evenly or as a bulge, and the skin pushed away."""
    height, width = frame.shape
    columns = np.arange(width, dtype=float)
    upper = _rows(band.upper, columns)
    thickness = _rows(band.lower, columns) - upper
    reach_px = _EVEN_REACH_PX
    if happens(rng, _BULGE_CHANCE):
        reach_px = rng.uniform(60 + extra_px, 320)
    extra = extra_px * np.exp(-(((columns - band.middle[:, 0].mean()) / reach_px) ** 2))

    # Only the middle of the band is stretched, so that its borders stay sharp.
    margin = thickness * rng.uniform(-0.05, 0.4)
    start = upper + margin
    span = thickness - 2 * margin
    lift = extra * any_of(rng, (0, 0.5))
    rows = np.arange(height + int(extra_px * rng.uniform(0.6, 1)))[:, None] + lift
    source_rows = rows - extra * np.clip((rows - start) / (span + extra), 0, 1)

    def moved(border: Floats) -> Floats:
        at = np.clip(border[:, 0].round().astype(int), 0, width - 1)
        shift = extra[at] * np.clip((border[:, 1] - start[at]) / span[at], 0, 1) - lift[at]
        return np.column_stack([border[:, 0], border[:, 1] + shift])

    return Widened(_remap(frame, columns, source_rows), Band(moved(band.upper), moved(band.lower)))
