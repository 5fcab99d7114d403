"""Turn a map of echo strength into something like an ultrasound picture.

The constants were chosen by eye.
"""

from __future__ import annotations

import numpy as np
from numpy.random import Generator
from scipy.ndimage import gaussian_filter, zoom

from obgyn.geometry.shapes import XY, Floats, Pixels

_BEAM_BLUR_PX = (0.6, 1.2)
"""The last blur, down and across."""
_FAN_TOP = 0.05
_FAN_BOTTOM = 0.98
"""The depths at which the fan starts and ends, as shares of the picture's height."""
_NEAR_GAIN = 1.1
_FADING = 0.3
"""The gain at the top, and how much of it is lost at the picture's depth."""
_DARKEST_ECHO = 3
"""The least grey within the fan, which tells fluid from the black around the fan."""


def grid_mm(size: tuple[int, int], mm_per_px: XY) -> Floats:
    """Each pixel's position, shaped (height, width, 2)."""
    width, height = size
    columns, rows = np.meshgrid(np.arange(width), np.arange(height))
    return np.asarray(np.dstack([columns, rows]) * mm_per_px)


def blotches(rng: Generator, shape: tuple[int, ...], across_px: float, down_px: float) -> Floats:
    """Smooth noise of unit size, in blotches of about this width and height."""
    height, width = shape[:2]
    coarse = rng.standard_normal((int(height / down_px) + 2, int(width / across_px) + 2))
    return np.asarray(zoom(coarse, np.divide((height, width), coarse.shape), order=2))


def step(distance: Floats, softness: float) -> Floats:
    """1 where the distance is negative and 0 where it is positive, with a soft edge."""
    return np.asarray(0.5 - 0.5 * np.tanh(distance / softness))


def bump(distance: Floats, width: float) -> Floats:
    """1 where the distance is zero, and falling to each side as a bell curve."""
    return np.asarray(np.exp(-((distance / width) ** 2)))


def painted(under: Floats, over: Floats, cover: Floats) -> Floats:
    """One echo laid over another. `cover` is 1 where only `over` shows, and 0 where none of it."""
    return under * (1 - cover) + over * cover


def speckled(
    rng: Generator, echo: Floats, grain_px: XY = (2.2, 0.9), contrast: float = 0.5
) -> Floats:
    """Add the speckle of random scatterers, seen through a beam that is wider than it is long."""
    return scattered(echo, rng.standard_normal((2, *echo.shape)), grain_px, contrast)


def scattered(echo: Floats, scatterers: Floats, grain_px: XY, contrast: float) -> Floats:
    """Add the speckle of given scatterers: their real and imaginary parts, each like `echo`."""
    grain_across, grain_down = grain_px
    real, imaginary = gaussian_filter(scatterers, (0, grain_down, grain_across))
    amplitude = np.hypot(real, imaginary)
    speckle = (amplitude / amplitude.mean()) ** contrast
    return np.asarray(gaussian_filter(echo * speckle, _BEAM_BLUR_PX))


def in_fan(grey: Floats, half_angle: float = 0.6, apex: float = 0.42) -> Pixels:
    """Cut out a curved probe's sector, and let it fade with depth.

    `half_angle` is in radians, and the apex lies `apex` heights above the picture.
    """
    height, width = grey.shape
    across = np.arange(width) - width / 2
    down = np.arange(height)[:, None] + apex * height
    depth = np.hypot(across, down) / height - apex
    within_angle = np.abs(np.arctan2(across, down)) < half_angle
    inside = within_angle & (depth > _FAN_TOP) & (depth < _FAN_BOTTOM)
    gain = _NEAR_GAIN - _FADING * depth
    levels = np.clip(255 * grey * gain, _DARKEST_ECHO, 255)
    return np.where(inside, levels, 0).astype(np.uint8)
