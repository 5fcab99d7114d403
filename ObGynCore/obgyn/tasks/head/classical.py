"""The head paper's classical method, after its forest: a Hough transform for the centre, then dynamic programming."""

from __future__ import annotations

import cv2
import numpy as np
from scipy.ndimage import map_coordinates

from obgyn.geometry.shapes import Floats
from obgyn.vision.profiles import best_loop

_ANGLES = 240
_STEP_COST = 0.04


def skull_points(chances: Floats) -> Floats:
    """Points on the skull, from each pixel's chance of lying on it."""
    centre, radius = _hough_circle(chances)
    radii = np.arange(0.55 * radius, 1.55 * radius, 0.5)
    angles = np.linspace(0, 2 * np.pi, _ANGLES, endpoint=False)
    rays = centre + np.column_stack([np.cos(angles), np.sin(angles)])[:, None] * radii[:, None]
    polar = map_coordinates(chances, [rays[..., 1], rays[..., 0]], order=1)
    path = best_loop(polar, _STEP_COST)
    along = np.arange(_ANGLES)
    strength = polar[along, path]
    return np.asarray(rays[along, path][strength >= np.percentile(strength, 25)])


def _hough_circle(chances: Floats) -> tuple[Floats, float]:
    """Each pixel votes for the centres of the circles through it. The rings are broad, as a skull isn't round."""
    small = cv2.resize(
        chances.astype(np.float32) ** 2, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA
    )
    best = (-np.inf, (0, 0), 0.0)
    for radius in np.geomspace(0.1, 0.5, 20) * min(small.shape):
        reach = np.arange(-round(1.4 * radius), round(1.4 * radius) + 1)
        distance = np.hypot(reach, reach[:, None]) / radius
        ring = np.exp(-(((distance - 1) / 0.13) ** 2)) - 0.3 * (distance < 0.7)
        votes = cv2.filter2D(small, -1, ring.astype(np.float32), borderType=cv2.BORDER_CONSTANT)
        _, most, _, (x, y) = cv2.minMaxLoc(votes)
        best = max(best, (most / radius**0.5, (x, y), radius))
    return (np.array(best[1]) + 0.5) * 4 - 0.5, 4 * best[2]
