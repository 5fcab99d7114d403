"""Find the direction of the midline's echo, where it shows and leaves the ellipse's long axis.

The constants were chosen by eye, on the overlays of `train` heads.
"""

from __future__ import annotations

import math

import cv2
import numpy as np

from obgyn.geometry.shapes import XY, Ellipse, Floats, Pixels, slant
from obgyn.geometry.views import View

_VIEW_PX = 96
_VIEW_RADII = 1.7
"""The brain is seen in a square of that many pixels, which spans this many mean radii."""
_BLACK_GREYS = 4
"""Greys count by their square root, as echoes vary widely. This keeps noise in the black small."""
_BLUR_PX = 0.8
_STEP_DEG = 3
_TURNS_DEG = np.arange(-90, 90, _STEP_DEG)
_ALONG_PX = np.linspace(-44, 44, 45)
_ACROSS_PX = np.arange(-9, 10)
"""The lines that are tried: their turns from the long axis, samples, and shifts from the centre."""
_SPECKLE_BLUR = (3, 1)
_FLANK_PX = 3
"""An echo counts by how far it rises above both its flanks, which lie this far to each side."""
_BRIGHTEST_RISE = 1.5
"""No rise counts for more, so that a long line beats one bright spot."""

_FAINTEST_MIDLINE = 0.55
_LEAST_LEAD = 1.6
_RIVAL_DEG = 12
"""A midline has that mean rise, and that lead over all lines that are turned further from it."""
_LEAST_LEAD_OVER_AXIS = 1.3
"""A slanting line that joins the falx to one wall of the cavum leads the long axis by less."""
_LEAST_TURN_DEG = 8
"""A smaller turn is within the search's own error, and changes BPD by under 0.5%."""
_MOST_TURN_DEG = 45
"""Lines that are turned further were streaks of speckle."""


def midline_direction(frame: Pixels, skull: Ellipse, pixel: XY) -> Floats | None:
    """A step along the midline, in pixels. None if it doesn't show, or lies on the long axis."""
    axis_angle = slant(*(skull.aligned(pixel).radii[0] * pixel))
    mean_radius = math.sqrt(math.prod(skull.semi_axes(pixel)))
    step = _VIEW_RADII * mean_radius / _VIEW_PX
    view = View.around(skull.centre, step, (_VIEW_PX, _VIEW_PX), axis_angle, pixel)
    strengths = _line_strengths(view.sample(frame))

    best = int(strengths.argmax())
    is_rival = np.abs(_TURNS_DEG - _TURNS_DEG[best]) > _RIVAL_DEG
    if strengths[best] < max(_FAINTEST_MIDLINE, _LEAST_LEAD * strengths[is_rival].max()):
        return None
    is_on_axis = np.abs(_TURNS_DEG) <= _STEP_DEG
    if strengths[best] < _LEAST_LEAD_OVER_AXIS * strengths[is_on_axis].max():
        return None
    if not _LEAST_TURN_DEG <= abs(_TURNS_DEG[best]) <= _MOST_TURN_DEG:
        return None
    peak_weights = strengths[~is_rival] - strengths[is_rival].max()
    turn_deg = np.average(_TURNS_DEG[~is_rival], weights=np.maximum(peak_weights, 0))
    angle = axis_angle + math.radians(turn_deg)
    return np.array([math.cos(angle), math.sin(angle)]) / pixel


def _line_strengths(brain: Pixels) -> Floats:
    """For each turn, the mean rise of the best line that passes near the centre."""
    echoes = cv2.GaussianBlur(np.sqrt(brain.astype(np.float32) + _BLACK_GREYS), (0, 0), _BLUR_PX)
    turns = np.exp(1j * np.radians(_TURNS_DEG))
    level_lines = _ALONG_PX + 1j * _ACROSS_PX[:, None]
    points = (turns[:, None, None] * level_lines).reshape(-1, len(_ALONG_PX))
    columns, rows = np.array([points.real, points.imag], np.float32) + (_VIEW_PX - 1) / 2
    samples = cv2.blur(cv2.remap(echoes, columns, rows, cv2.INTER_LINEAR), _SPECKLE_BLUR)
    lines = np.reshape(samples, (len(turns), *level_lines.shape))
    flanks = np.maximum(lines[:, : -2 * _FLANK_PX], lines[:, 2 * _FLANK_PX :])
    rises = np.clip(lines[:, _FLANK_PX:-_FLANK_PX] - flanks, 0, _BRIGHTEST_RISE)
    return np.asarray(rises.mean(axis=2).max(axis=1))
