"""What the greys inside an outline show, on T2. Each constant here was chosen by hand."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from obgyn.errors import Refusal
from obgyn.geometry.raster import fill
from obgyn.geometry.shapes import Floats, Pixels
from obgyn.geometry.views import View
from obgyn.messages import Message
from obgyn.tasks.uterus.stance import Stance

_CLOSE_UP_SIDE_PX = 160
_CLOSE_UP_SURROUNDINGS = 1.1
"""A close-up's side over the outline's extent. Sizes in pixels below are the close-up's."""

_BRIGHTEST_PERCENTILE = 99.5
_MAX_UTERUS_BRIGHTNESS = 0.72
_MIN_UTERUS_BRIGHTNESS = 0.04
"""Shares of a slice's brightest grey. A uterus is darker than fat and urine, brighter than air."""

_WALL_EROSION_PX = 11
"""The side of a square that must lie in the outline, for its middle to count as deep."""
_MIN_DEEP_AREA_PX = 100
_CAVITY_BLUR_PX = 1.0
_WALL_PERCENTILE = 45
_CAVITY_PERCENTILE = 99
"""Of the deep greys: that of the myometrium, and that of the endometrium."""
_MIN_CAVITY_CONTRAST = 1.4
"""The endometrium is at least so many times as bright as the myometrium."""
_MIN_STRIPE_AREA_PX = 30
_MIN_STRIPE_VARIANCE_PX2 = 100
_MIN_STRIPE_VARIANCE_RATIO = 5
"""A stripe is larger than this, spreads so far along its axis, and so much more than across it."""

_HOLDS_FLUID = Message(
    "The box holds fat or fluid, such as the bladder. "
    "Box the uterus on a T2 series, or place the points by hand."
)
_HOLDS_NO_TISSUE = Message(
    "The box holds no tissue. Box the uterus on a T2 series, or place the points by hand."
)


@dataclass(frozen=True, eq=False)
class _CloseUp:
    view: View
    image: Pixels
    mask: Pixels


def check_tissue(picture: Pixels, stance: Stance, outline: Floats) -> None:
    """Raise Refusal if an upright outline holds something too bright or too dark for a uterus."""
    close_up = _close_up(picture, stance, outline)
    grey = np.median(close_up.image[close_up.mask > 0])
    brightest = np.percentile(picture, _BRIGHTEST_PERCENTILE)
    if grey > _MAX_UTERUS_BRIGHTNESS * brightest:
        raise Refusal(_HOLDS_FLUID)
    if grey <= _MIN_UTERUS_BRIGHTNESS * brightest:
        raise Refusal(_HOLDS_NO_TISSUE)


def find_cavity(picture: Pixels, stance: Stance, outline: Floats) -> Floats | None:
    """Upright points of the endometrium, if it shows as one bright stripe deep in an outline."""
    close_up = _close_up(picture, stance, outline)
    deep = cv2.erode(close_up.mask, np.ones((_WALL_EROSION_PX, _WALL_EROSION_PX), np.uint8)) > 0
    if deep.sum() < _MIN_DEEP_AREA_PX:
        return None

    greys = cv2.GaussianBlur(close_up.image, (0, 0), _CAVITY_BLUR_PX)
    wall_grey, cavity_grey = np.percentile(greys[deep], [_WALL_PERCENTILE, _CAVITY_PERCENTILE])
    bright = deep & (greys > (wall_grey + cavity_grey) / 2)
    if cavity_grey < _MIN_CAVITY_CONTRAST * wall_grey or not bright.any():
        return None

    _, labels = cv2.connectedComponents(bright.astype(np.uint8))
    largest = np.bincount(labels[bright]).argmax()
    points = np.argwhere(labels == largest)[:, ::-1].astype(float)
    if not _is_stripe(points):
        return None
    return stance.upright(close_up.view.to_frame(points))


def _is_stripe(points: Floats) -> bool:
    if len(points) <= _MIN_STRIPE_AREA_PX:
        return False
    across, along = np.linalg.eigvalsh(np.cov(points.T))
    return bool(along > _MIN_STRIPE_VARIANCE_RATIO * across and along > _MIN_STRIPE_VARIANCE_PX2)


def _close_up(picture: Pixels, stance: Stance, outline: Floats) -> _CloseUp:
    outline_px = stance.pixels(outline)
    view = stance.around(outline_px, _CLOSE_UP_SURROUNDINGS, _CLOSE_UP_SIDE_PX)
    mask = np.zeros(view.size, np.uint8)
    fill(mask, view.from_frame(outline_px), 1)
    return _CloseUp(view, view.sample(picture), mask)
