"""A clip's frames as trackers compare them: small, and with only the tissue's own pattern.

The fan's edge, the gain at each depth and shadows stay with the probe, and would hold a tracker
back. Each constant here was chosen on warps of the pelvic floor's `train` frames.
"""

from __future__ import annotations

import cv2
import numpy as np
from scipy.ndimage import binary_fill_holes

from obgyn.geometry.shapes import XY, Box, Floats, Pixels, bounds
from obgyn.geometry.views import View
from obgyn.scans.scan import Scan
from obgyn.vision.places import Place, places_on

NEUTRAL = 128
"""A texture's grey where there is no pattern, and outside the fan."""

_LONG_SIDE_PX = 160
_MIN_SIDE_PX = 32
_SIDE_MULTIPLE_PX = 8
_EARLY_FRAME = 24
_FULL_FAN_SHARE = 0.5
"""Echoes that reach over this share of the pane's height come from a probe that is in contact."""
_ABOVE_BACKGROUND = 2
"""Grey levels by which the fan stands out."""
_BLANK_SHARE = 0.15
"""A frame with less than this share of the usual echo shows nothing."""
_LOGARITHMS = 130 * np.log(np.arange(256, dtype=np.float32) + 8)
"""Of each grey, so that a pattern is as strong in a shadow as beside it."""
_PATTERN_PX = 4
"""The standard deviation of the blur that is taken away."""


class Textures:
    """Makes the textures of one pane of a clip."""

    def __init__(self, scan: Scan, near: Floats) -> None:
        places = _surveyed_places(scan, near)
        area = bounds(np.reshape([place.area for place in places], (-1, 2)))
        self.corners = np.reshape(places[0].pane, (2, 2))
        self.view = _view_of(area, places[0].pixel)
        surveyed = np.array([self.view.sample(place.frame) for place in places])
        self.fan = _fan_of(surveyed.max(axis=0))
        self._weights = self.fan.astype(np.float32)
        self._blurred_weights = np.maximum(_blurred(self._weights), 1e-3)
        self._least_echo = _BLANK_SHARE * max(cv2.mean(each, self.fan)[0] for each in surveyed)

    def of(self, small: Pixels) -> Pixels | None:
        """The texture of what `view` shows of a frame, or None if it is blank."""
        if cv2.mean(small, self.fan)[0] <= self._least_echo:
            return None
        echo = cv2.LUT(small, _LOGARITHMS) * self._weights
        pattern = (echo - _blurred(echo) / self._blurred_weights) * self._weights
        return np.asarray(np.clip(pattern + NEUTRAL + 0.5, 0, 255), np.uint8)


def surveyed_frames(scan: Scan) -> list[int]:
    """A few frames that stand for a clip. The first two are quick to reach, even in a video."""
    last = len(scan.frames) - 1
    spread = [last, last // 2, last // 4, 3 * last // 4]
    return list(dict.fromkeys([0, min(last, _EARLY_FRAME), *spread]))


def signed(texture: Pixels) -> Floats:
    """A texture about zero."""
    return np.subtract(texture, NEUTRAL, dtype=np.float32)


def _surveyed_places(scan: Scan, near: Floats) -> list[Place]:
    """The pane that holds a point, on a few frames. Blank ones have no fan to show."""
    places = []
    for index in surveyed_frames(scan):
        places.append(next(places_on(scan, index, scan.frames[index], near)))
        if len(places) > 1 and all(map(_has_full_fan, places)):
            break
    brightest = max(place.frame.mean() for place in places)
    return [place for place in places if place.frame.mean() >= _BLANK_SHARE * brightest]


def _has_full_fan(place: Place) -> bool:
    """A frame on which no echoes stand out has its whole pane for an area."""
    _, top, _, bottom = place.area
    is_high = bottom - top >= _FULL_FAN_SHARE * (place.pane[3] - place.pane[1])
    return is_high and place.area != tuple(map(round, place.pane))


def _view_of(area: Box, pixel: XY) -> View:
    extent = (np.subtract(area[2:], area[:2]) + 1) * pixel
    multiples = np.round(extent * _LONG_SIDE_PX / extent.max() / _SIDE_MULTIPLE_PX)
    width, height = np.maximum(_MIN_SIDE_PX, multiples * _SIDE_MULTIPLE_PX)
    return View.fitting(area, (int(width), int(height)), pixel)


def _fan_of(brightest: Pixels) -> Pixels:
    """1 inside the fan, fluid included, and 0 at its edge and on the screen's text."""
    lit = (brightest > int(brightest.min()) + _ABOVE_BACKGROUND).astype(np.uint8)
    solid = cv2.morphologyEx(lit, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    closed = cv2.morphologyEx(solid, cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))
    filled = binary_fill_holes(closed).astype(np.uint8)
    return np.asarray(cv2.erode(filled, np.ones((3, 3), np.uint8), borderValue=0))


def _blurred(image: Floats) -> Floats:
    side = 4 * _PATTERN_PX + 1
    return np.asarray(cv2.GaussianBlur(image, (side, side), _PATTERN_PX))
