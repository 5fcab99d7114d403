"""Move a rough outline onto the edge of the fluid, to a fraction of a pixel.

The constants were chosen by hand.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d

from obgyn.geometry.contours import enclosed_area
from obgyn.geometry.curves import resampled
from obgyn.geometry.shapes import XY, Floats, Pixels
from obgyn.vision.profiles import SAMPLES, grey_at, outward_normals, rising_edge

OUTLINE_POINTS = 32
"""A proposed outline has this many points: few enough to drag."""

_PROFILE_COUNT = 4 * OUTLINE_POINTS
"""The grey is read along this many lines across the outline."""
_REACH = 0.09
"""A profile reaches this share of the sac's radius to each side of the rough outline."""
_LEAST_REACH_PX = 3
"""Around a small sac, it still reaches this far."""
_HALFWAY = 0.5
"""The edge is where the grey has risen this share of the way from the fluid to the wall."""
_BRIGHTEST_FLUID = 0.6
"""A profile starts in fluid if its inner end has less than this share of its outer end's grey."""
_OUTLINE_SIGMA = 1.0
_PROFILE_SIGMA = 1.5
_SHIFT_SIGMA = 2
"""The smoothing around the sac, in profiles, of the rough outline, the greys and the shifts."""
_STAYING_WEIGHT = 0.01
"""The weight of not moving, which prevails where no profile nearby has a step."""
_FLUID_PERCENTILE = 30
_WALL_PERCENTILE = 70
"""Of the profiles' inner and outer ends. They pass over an embryo, and a shadow on the wall."""
_NOISE_GREY = 10
"""Added to the contrast's divisor, so that two near-blacks have no contrast."""
_NO_RISE = 1e-6
"""It only keeps a division from being by zero."""


@dataclass(frozen=True)
class FluidEdge:
    """An outline on the edge of a fluid space, in frame pixels."""

    outline: Floats
    contrast: float
    """Of the wall with the fluid, from 0 to 1."""


def on_fluid_edge(frame: Pixels, rough: Floats, pixel: XY) -> FluidEdge:
    """Set an outline halfway up the step in grey from fluid to wall, wherever that is clear."""
    ring = _smoothed(resampled(rough * pixel, _PROFILE_COUNT), _OUTLINE_SIGMA)
    outward = outward_normals(ring)
    radius = np.sqrt(enclosed_area(ring) / np.pi)
    reach = max(_REACH * radius, _LEAST_REACH_PX * max(pixel))
    offsets = np.linspace(-1, 1, SAMPLES) * reach
    sample_points = (ring[:, None] + offsets[:, None] * outward[:, None]) / pixel
    profiles = _smoothed(grey_at(frame, sample_points), _PROFILE_SIGMA)

    shifted = ring + _shifts(profiles, offsets)[:, None] * outward
    return FluidEdge(resampled(shifted, OUTLINE_POINTS) / pixel, _contrast(profiles))


def _shifts(profiles: Floats, offsets: Floats) -> Floats:
    """How far outward each point should move, by its own profile and its neighbours'."""
    edge = rising_edge(profiles, _HALFWAY)
    # An embryo against the wall leaves no step, and there the rough outline stands.
    starts_in_fluid = profiles[:, 0] < _BRIGHTEST_FLUID * profiles[:, -1]
    clearness = (edge.rise / (edge.rise.max() + _NO_RISE)) ** 2
    weights = np.where(starts_in_fluid, clearness, 0)
    own_shifts = np.interp(edge.position, np.arange(SAMPLES), offsets)
    total_weights = _smoothed(weights, _SHIFT_SIGMA) + _STAYING_WEIGHT
    return _smoothed(own_shifts * weights, _SHIFT_SIGMA) / total_weights


def _contrast(profiles: Floats) -> float:
    fluid = np.percentile(profiles[:, 0], _FLUID_PERCENTILE)
    wall = np.percentile(profiles[:, -1], _WALL_PERCENTILE)
    return float((wall - fluid) / (wall + fluid + _NOISE_GREY))


def _smoothed(around_sac: Floats, sigma: float) -> Floats:
    return np.asarray(gaussian_filter1d(around_sac, sigma, axis=0, mode="wrap"))
