"""The head paper's classical method, after its forest has marked the skull's pixels.

A Hough transform finds the centre, and dynamic programming follows the skull around it. The
constants were chosen by hand.
"""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.ndimage import map_coordinates

from obgyn.geometry.shapes import Floats
from obgyn.vision.profiles import best_loop

_RAY_COUNT = 240
"""Rays from the centre, one every 1.5 degrees."""
_RAY_START = 0.55
_RAY_END = 1.55
"""The skull is sought between these multiples of the Hough circle's radius."""
_RAY_STEP_PX = 0.5
"""The distance between samples along a ray."""
_STEP_COST = 0.04
"""The cost of moving by one sample between neighbouring rays, against chances from 0 to 1."""
_WEAKEST_PERCENT = 25
"""So many of the rays are left out, as sutures and shadows leave gaps in the skull."""

_SHRINK = 4
"""The Hough transform works on a map that is this many times smaller."""
_RADIUS_SHARES = np.geomspace(0.1, 0.5, 20)
"""The radii that are tried, as shares of the map's shorter side."""
_RING_WIDTH = 0.13
"""As a share of the radius. The rings are broad, as a skull isn't round."""
_RING_REACH = 1.4
"""The ring is negligible beyond this many radii, so its kernel ends there."""
_BRAIN_RADIUS = 0.7
_BRAIN_PENALTY = 0.3
"""Skull within that share of the radius counts against a circle, by this weight."""


@dataclass(frozen=True)
class _Circle:
    centre: Floats
    radius: float


def skull_points(chances: Floats) -> Floats:
    """Points on the skull, from each pixel's chance of lying on it."""
    circle = _hough_circle(chances)
    radii = np.arange(_RAY_START * circle.radius, _RAY_END * circle.radius, _RAY_STEP_PX)
    angles = np.linspace(0, 2 * np.pi, _RAY_COUNT, endpoint=False)
    directions = np.column_stack([np.cos(angles), np.sin(angles)])
    rays = circle.centre + directions[:, None] * radii[:, None]
    polar_chances = map_coordinates(chances, [rays[..., 1], rays[..., 0]], order=1)

    path = best_loop(polar_chances, _STEP_COST)
    each_ray = np.arange(_RAY_COUNT)
    strength = polar_chances[each_ray, path]
    is_strong = strength >= np.percentile(strength, _WEAKEST_PERCENT)
    return np.asarray(rays[each_ray, path][is_strong])


def _hough_circle(chances: Floats) -> _Circle:
    """Each pixel votes for the centres of the circles through it."""
    weights = chances.astype(np.float32) ** 2
    scale = 1 / _SHRINK
    small = cv2.resize(weights, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    candidates = []
    for radius in _RADIUS_SHARES * min(small.shape):
        votes = cv2.filter2D(small, -1, _ring(radius), borderType=cv2.BORDER_CONSTANT)
        _, most_votes, _, centre = cv2.minMaxLoc(votes)
        # A larger ring gathers more votes by its length alone.
        score = most_votes / radius**0.5
        candidates.append((score, centre, radius))
    _, centre, radius = max(candidates)
    full_size_centre = (np.array(centre) + 0.5) * _SHRINK - 0.5
    return _Circle(full_size_centre, _SHRINK * radius)


def _ring(radius: float) -> Floats:
    reach = round(_RING_REACH * radius)
    offsets = np.arange(-reach, reach + 1)
    distance = np.hypot(offsets, offsets[:, None]) / radius
    ring: Floats = np.exp(-(((distance - 1) / _RING_WIDTH) ** 2))
    ring[distance < _BRAIN_RADIUS] -= _BRAIN_PENALTY
    return ring.astype(np.float32)
