"""Set each border on the inner edge of its bright line, to a fraction of a pixel.

The constants were chosen by hand.
"""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d, map_coordinates

from obgyn.geometry.shapes import XY, Floats, Pixels
from obgyn.tasks.nuchal.band import Band, Midline
from obgyn.vision.profiles import SAMPLES, grey_at, rising_edge

ON_THE_LINE = 0.5
"""A caliper rests where the grey has risen this share of the way from fluid to the line's peak."""

_LEAST_REACH = 0.036
_MOST_REACH = 0.06
"""How far a line's peak may lie from the rough border, as shares of the band's length.

It follows the picture's zoom, which the length shows, more than the band's thickness.
"""
_REACH_OF_HALF_THICKNESS = 0.8
"""Between those limits, the reach is this share of half the band's thickness."""
_LEAST_REACH_PX = 4
"""On a small picture, it is still this far."""
_BRIGHT_PERCENTILE = 99
_BRIGHT_STRIDE_PX = 4
"""The picture's bright level is this percentile of every so many rows and columns."""
_SPECKLE_BLUR_PX = (3, 1)
"""Speckle is averaged along the rows only, so that the lines stay sharp."""
_PROFILE_SMOOTHING_PARTS = 50
_SHIFT_SMOOTHING_PARTS = 25
"""The greys, and the borders' shifts, are smoothed over one in so many of the band's points."""
_INNER_LINE_PARTS = 16
"""A line within the band is averaged over one in so many of its points, on each side."""
_LEAST_RISE = 1e-3
"""It keeps the weights above zero where there is no line."""

_UPWARD = -1
_DOWNWARD = 1


@dataclass(frozen=True)
class Edges:
    """A band's borders on their lines, and what was measured at each pair of points."""

    band: Band
    """Each upper point faces its lower one, square across the band."""
    thickness: Floats
    """In the unit of the pixel size."""
    contrast: Floats
    """How far the fainter line rises above the fluid, as a share of the picture's bright level."""
    skin_contrast: Floats
    """The same for the lower line alone, which is the skin."""
    fluid_grey: Floats
    """The grey in the band's middle, as a share of the picture's bright level."""

    def is_lined(self, least_contrast: float) -> NDArray[np.bool_]:
        """At which points both lines have this contrast, and the borders don't cross."""
        return (self.contrast >= least_contrast) & (self.thickness > 0)


@dataclass(frozen=True)
class _Line:
    distance: Floats
    """From the midline to the line's inner edge."""
    rise: Floats
    """From the fluid to the line's peak, in grey levels."""
    fluid_grey: Floats
    """At the inner end of each profile."""


def find_edges(frame: Pixels, band: Band, pixel: XY, level: float = ON_THE_LINE) -> Edges:
    """Refine a roughly traced band. `level` is the share of a line's rise at which its edge is."""
    midline = Midline.of(band, pixel)
    grey = np.asarray(cv2.blur(frame, _SPECKLE_BLUR_PX), np.uint8)
    upper = _find_line(grey, midline, _UPWARD, pixel, level)
    lower = _find_line(grey, midline, _DOWNWARD, pixel, level)
    bright_level = _bright_level(frame)
    return Edges(
        band=midline.band(upper.distance, lower.distance, pixel),
        thickness=upper.distance + lower.distance,
        contrast=np.minimum(upper.rise, lower.rise) / bright_level,
        skin_contrast=lower.rise / bright_level,
        fluid_grey=upper.fluid_grey / bright_level,
    )


def inner_line_contrast(frame: Pixels, band: Band, index: int) -> float:
    """How far a line between the borders rises above the fluid on both its sides, near one pair.

    It is a share of the picture's bright level, and zero where the band is empty.
    """
    reach = max(1, len(band.upper) // _INNER_LINE_PARTS)
    near = slice(max(0, index - reach), index + reach + 1)
    points = np.linspace(band.upper[near], band.lower[near], SAMPLES)
    profile = grey_at(frame, points).mean(axis=1)
    darkest_above = np.minimum.accumulate(profile)
    darkest_below = np.minimum.accumulate(profile[::-1])[::-1]
    rises = profile - np.maximum(darkest_above, darkest_below)
    return float(rises.max() / _bright_level(frame))


def _find_line(grey: Pixels, midline: Midline, side: int, pixel: XY, level: float) -> _Line:
    count = len(midline.points)
    distances = _profile_distances(midline, pixel)
    offsets = side * distances[..., None] * midline.normals[:, None]
    profiles = grey_at(grey, (midline.points[:, None] + offsets) / pixel)
    profile_sigma = count / _PROFILE_SMOOTHING_PARTS
    profiles = gaussian_filter1d(profiles, profile_sigma, axis=0, mode="nearest")
    edge = rising_edge(profiles, level)
    edge_distances = map_coordinates(distances, [np.arange(count), edge.position], order=1)

    # Where a line is faint, its neighbours say more than it does about the shift.
    own_shifts = edge_distances - midline.half_thickness
    weights = np.maximum(edge.rise, _LEAST_RISE) ** 2
    sigma = count / _SHIFT_SMOOTHING_PARTS
    shifts = gaussian_filter1d(weights * own_shifts, sigma) / gaussian_filter1d(weights, sigma)
    return _Line(midline.half_thickness + shifts, edge.rise, profiles[:, 0])


def _profile_distances(midline: Midline, pixel: XY) -> Floats:
    """How far from the midline each sample of each profile lies. None crosses the midline."""
    half = midline.half_thickness
    length = midline.length
    by_thickness = min(_REACH_OF_HALF_THICKNESS * float(np.median(half)), _MOST_REACH * length)
    outward = max(_LEAST_REACH * length, by_thickness, _LEAST_REACH_PX * min(pixel))
    inward = np.minimum(half, outward)
    shares = np.linspace(-1, 1, SAMPLES)
    return np.asarray(half[:, None] + shares * np.where(shares < 0, inward[:, None], outward))


def _bright_level(frame: Pixels) -> float:
    sample = frame[::_BRIGHT_STRIDE_PX, ::_BRIGHT_STRIDE_PX]
    return max(float(np.percentile(sample, _BRIGHT_PERCENTILE)), 1)
