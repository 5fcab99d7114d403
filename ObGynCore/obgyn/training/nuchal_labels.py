"""Model-made labels for the nuchal images, and the alterations that need them."""

from __future__ import annotations

import cv2
import numpy as np
from numpy.random import Generator
from scipy.ndimage import gaussian_filter1d, maximum_filter1d, median_filter

from obgyn.finders.nuchal.band import Band
from obgyn.geometry.shapes import Floats, Pixels

_SMUDGE_HALF_WIDTH = 9


def _rows(band: Band, columns: Floats) -> tuple[Floats, Floats]:
    return np.interp(columns, *band.upper.T), np.interp(columns, *band.lower.T)


def _remap(frame: Pixels, x: Floats, y: Floats) -> Pixels:
    x, y = (each.astype(np.float32) for each in np.broadcast_arrays(x, y))
    return np.asarray(cv2.remap(frame, x, y, cv2.INTER_LINEAR))


def caliper_column(frame: Pixels, band: Band) -> float | None:
    """Where the sonographer measured, from the smudge that erasing the calipers left; None if it is unclear.

    Ultrasound is blurred sideways, so a smudge is the only narrow thing along the band.
    """
    columns = np.arange(band.upper[0, 0] - 10, band.upper[-1, 0] + 10)
    upper, lower = _rows(band, columns)
    strip = _remap(frame, columns, upper - 7 + (lower - upper + 14) * np.linspace(0, 1, 24)[:, None]).astype(float)
    narrow = np.abs(strip - median_filter(strip, (1, 15))).mean(axis=0)
    narrow[maximum_filter1d(np.ptp(strip, axis=0) < 6, 25)] = 0  # The edge of the fan is sharp too.
    narrow = gaussian_filter1d(narrow, 2.5)
    best = columns[narrow.argmax()]
    return float(best) if narrow.max() > 1.6 * narrow[np.abs(columns - best) > 18].max(initial=0.1) else None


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
