"""Model-made labels for the nuchal images, and the alterations that need them."""

from __future__ import annotations

import cv2
import numpy as np
from numpy.random import Generator
from scipy.ndimage import gaussian_filter1d, maximum_filter1d, median_filter

from obgyn.geometry.shapes import Drawing, Floats, Pixels, bounds
from obgyn.tasks.nuchal.band import Band
from obgyn.tasks.nuchal.joint_trace import trace_box
from obgyn.tasks.nuchal.task import CALIPERS, LOWER, UPPER

_SMUDGE_HALF_WIDTH = 9


def _rows(band: Band, columns: Floats) -> tuple[Floats, Floats]:
    return np.interp(columns, *band.upper.T), np.interp(columns, *band.lower.T)


def _remap(frame: Pixels, x: Floats, y: Floats) -> Pixels:
    x, y = (each.astype(np.float32) for each in np.broadcast_arrays(x, y))
    return np.asarray(cv2.remap(frame, x, y, cv2.INTER_LINEAR))


def through_calipers(frame: Pixels, shapes: Drawing) -> Band:
    """The borders of an approved case, moved onto its calipers. Borders that lie elsewhere are traced again."""
    top, bottom = sorted(shapes[CALIPERS].array, key=lambda end: end[1])
    middle, gap = (top + bottom) / 2, float(bottom[1] - top[1])
    borders = [
        shapes[name].array[np.argsort(shapes[name].array[:, 0])]
        for name in (UPPER, LOWER)
        if name in shapes
    ]
    band = None
    if len(borders) == 2 and len(borders[0]) == len(borders[1]):
        band = Band(*sorted(borders, key=lambda border: border[:, 1].mean()))
    if band is None or np.linalg.norm(band.middle - middle, axis=1).min() > max(gap / 2, 4):
        reach = np.array([0.08 * frame.shape[1], max(1.5 * gap, 15)])
        band = trace_box(frame, bounds([middle - reach, middle + reach]), tuple(middle))
    upper, lower = (
        np.add(border, (0, end[1] - np.interp(end[0], *border.T)))
        for border, end in ((band.upper, top), (band.lower, bottom))
    )
    lower[:, 1] = np.maximum(lower[:, 1], upper[:, 1] + 1)
    return Band(upper, lower)


def caliper_column(frame: Pixels, band: Band) -> float | None:
    """Where the sonographer measured, from the smudge that erasing the calipers left; None if it is unclear.

    Ultrasound is blurred sideways, so a smudge is the only narrow thing along the band.
    """
    columns = np.arange(band.upper[0, 0] - 10, band.upper[-1, 0] + 10)
    upper, lower = _rows(band, columns)
    strip = _remap(
        frame, columns, upper - 7 + (lower - upper + 14) * np.linspace(0, 1, 24)[:, None]
    ).astype(float)
    narrow = np.abs(strip - median_filter(strip, (1, 15))).mean(axis=0)
    narrow[maximum_filter1d(np.ptp(strip, axis=0) < 6, 25)] = 0  # The edge of the fan is sharp too.
    narrow = gaussian_filter1d(narrow, 2.5)
    best = columns[narrow.argmax()]
    return (
        float(best)
        if narrow.max() > 1.6 * narrow[np.abs(columns - best) > 18].max(initial=0.1)
        else None
    )


def without_smudge(rng: Generator, frame: Pixels, band: Band, column: float) -> Pixels:
    """Paint over the smudge, and alike at even steps along the band, so that the paint doesn't mark the place."""
    top = max(0, int(band.upper[:, 1].min()) - 16)
    rows = np.arange(top, min(frame.shape[0], int(band.lower[:, 1].max()) + 16))[:, None]
    x, pitch = np.arange(frame.shape[1], dtype=float), rng.uniform(24, 40)
    offset = (x - column + pitch / 2) % pitch - pitch / 2
    painted = np.abs(offset) < _SMUDGE_HALF_WIDTH
    x, offset = x[painted], offset[painted]
    left, right = (
        _remap(frame, side, rows + np.interp(side, *band.middle.T) - np.interp(x, *band.middle.T))
        for side in (x - offset - _SMUDGE_HALF_WIDTH, x - offset + _SMUDGE_HALF_WIDTH)
    )
    share = 0.5 + offset / (2 * _SMUDGE_HALF_WIDTH)
    frame = frame.copy()
    frame[top : top + len(rows), painted] = left * (1 - share) + right * share
    return frame


def widened(rng: Generator, frame: Pixels, band: Band, extra_px: float) -> tuple[Pixels, Band]:
    """A raised NT: the fluid stretched, along all of the band or as a bulge, and the skin pushed away."""
    x = np.arange(frame.shape[1], dtype=float)
    upper, lower = _rows(band, x)
    reach = rng.uniform(60 + extra_px, 320) if rng.random() < 0.5 else 1e4
    extra = extra_px * np.exp(-(((x - band.middle[:, 0].mean()) / reach) ** 2))
    margin = (lower - upper) * rng.uniform(-0.05, 0.4)
    start, span = upper + margin, lower - upper - 2 * margin
    lifted = extra * rng.choice([0, 0.5])
    rows = np.arange(frame.shape[0] + int(extra_px * rng.uniform(0.6, 1)))[:, None] + lifted
    wide = _remap(frame, x, rows - extra * np.clip((rows - start) / (span + extra), 0, 1))

    def moved(border: Floats) -> Floats:
        at = np.clip(border[:, 0].round().astype(int), 0, len(x) - 1)
        shift = extra[at] * np.clip((border[:, 1] - start[at]) / span[at], 0, 1) - lifted[at]
        return np.column_stack([border[:, 0], border[:, 1] + shift])

    return wide, Band(moved(band.upper), moved(band.lower))
