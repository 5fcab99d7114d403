"""Turn a map of echo strength into something like an ultrasound picture: speckle, blur, fading and a fan."""

from __future__ import annotations

import numpy as np
from numpy.random import Generator
from scipy.ndimage import gaussian_filter, zoom

from obgyn.geometry.shapes import XY, Floats, Pixels


def grid_mm(size: tuple[int, int], mm_per_px: XY) -> Floats:
    """Each pixel's position, shaped (height, width, 2)."""
    return np.asarray(np.dstack(np.meshgrid(*map(np.arange, size))) * mm_per_px)


def blotches(rng: Generator, shape: tuple[int, ...], across_px: float, down_px: float) -> Floats:
    """Smooth noise of unit size."""
    coarse = rng.standard_normal((int(shape[0] / down_px) + 2, int(shape[1] / across_px) + 2))
    return np.asarray(zoom(coarse, np.divide(shape[:2], coarse.shape), order=2))


def step(distance: Floats, softness: float) -> Floats:
    """1 where the distance is negative and 0 where it is positive, with a soft edge."""
    return np.asarray(0.5 - 0.5 * np.tanh(distance / softness))


def bump(distance: Floats, width: float) -> Floats:
    return np.asarray(np.exp(-((distance / width) ** 2)))


def speckled(
    rng: Generator, echo: Floats, grain_px: XY = (2.2, 0.9), contrast: float = 0.5
) -> Floats:
    """Random scatterers seen through a beam that is wider than it is long."""
    real, imaginary = (
        gaussian_filter(rng.standard_normal(echo.shape), grain_px[::-1]) for _ in "ri"
    )
    amplitude = np.hypot(real, imaginary)
    return np.asarray(
        gaussian_filter(echo * (amplitude / amplitude.mean()) ** contrast, (0.6, 1.2))
    )


def in_fan(grey: Floats, half_angle: float = 0.6, apex: float = 0.42) -> Pixels:
    """A curved probe's sector, whose apex is `apex` heights above the picture."""
    height, width = grey.shape
    x, y = np.arange(width) - width / 2, np.arange(height)[:, None] + apex * height
    depth = np.hypot(x, y) / height - apex
    inside = (np.abs(np.arctan2(x, y)) < half_angle) & (depth > 0.05) & (depth < 0.98)
    return np.asarray(np.clip(255 * grey * (1.1 - 0.3 * depth), 3, 255) * inside, np.uint8)
