"""Square the borders to the band, and set each on the inner edge of its bright line, to a fraction of a pixel."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d, map_coordinates

from obgyn.geometry.shapes import XY, Floats, Pixels
from obgyn.tasks.nuchal.band import Band
from obgyn.vision.profiles import SAMPLES, rising_edge

ON_THE_LINE = 0.5
"""A caliper rests where the grey has risen this share of the way from the fluid to the line's peak."""


@dataclass(frozen=True)
class Edges:
    band: Band
    """Each upper point faces its lower one, square across the band."""
    thickness: Floats
    """In the unit of the pixel size."""
    contrast: Floats
    """How far the fainter line rises above the fluid, as a share of the picture's bright level."""


def squared(band: Band, pixel: XY) -> tuple[Floats, Floats, Floats]:
    """The midline, its normals toward the lower border, and half the thickness along them, in physical units."""
    middle, gap = band.middle * pixel, (band.lower - band.upper) * pixel
    tangent = gaussian_filter1d(
        np.gradient(middle, axis=0), len(middle) / 10, axis=0, mode="nearest"
    )
    normal = tangent[:, ::-1] * (-1, 1) / np.linalg.norm(tangent, axis=1, keepdims=True)
    across = (gap * normal).sum(axis=1)
    return middle, normal * np.sign(np.median(across)), np.abs(across) / 2


def find_edges(frame: Pixels, band: Band, pixel: XY, level: float = ON_THE_LINE) -> Edges:
    middle, normal, half = squared(band, pixel)
    length = float(np.linalg.norm(np.diff(middle, axis=0), axis=1).sum())
    # How far a line's peak may lie from the rough border follows the picture's zoom, not the band's thickness.
    reach = max(0.036 * length, min(0.8 * float(np.median(half)), 0.06 * length), 4 * min(pixel))
    offsets = np.linspace(-1, 1, SAMPLES)
    inward = np.minimum(half, reach)
    bright = max(float(np.percentile(frame[::4, ::4], 99)), 1)
    grey = np.asarray(cv2.blur(frame, (3, 1)))
    borders, contrasts = [], []
    for side in (-1, 1):
        distances = half[:, None] + offsets * np.where(offsets < 0, inward[:, None], reach)
        where = (middle[:, None] + side * distances[..., None] * normal[:, None]) / pixel
        profiles = map_coordinates(
            grey, [where[..., 1], where[..., 0]], np.float32, order=1, mode="nearest"
        )
        edge, rise = rising_edge(
            gaussian_filter1d(profiles, len(middle) / 50, axis=0, mode="nearest"), level
        )
        found = map_coordinates(distances, [np.arange(len(half)), edge], order=1)
        # Where a line is faint, its neighbours say more than it does about the offset from the rough border.
        weights = np.maximum(rise, 1e-3) ** 2
        shift = gaussian_filter1d(weights * (found - half), len(half) / 25) / gaussian_filter1d(
            weights, len(half) / 25
        )
        borders.append(half + shift)
        contrasts.append(rise / bright)
    upper, lower = (
        (middle + side * each[:, None] * normal) / pixel
        for side, each in zip((-1, 1), borders, strict=True)
    )
    return Edges(Band(upper, lower), borders[0] + borders[1], np.minimum(*contrasts))
