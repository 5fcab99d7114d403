"""Rough outlines of fluid spaces, by the network's looks from afar and close up.

The constants were chosen by hand.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from obgyn.geometry.contours import closed_contours, enclosed_area
from obgyn.geometry.shapes import Box, Floats, bounds
from obgyn.geometry.views import View
from obgyn.models.predictor import AS_IS, BOTH_WAYS, Predictor, look, sigmoid
from obgyn.vision.places import Place
from obgyn.vision.whole import whole_map, whole_view

MOST_CANDIDATES = 3
"""So many spaces on a scan get a closer look."""

_MIDDLE_SPACE_MAP = 1
"""The network's first map marks every sac, and this one the fluid space at the view's middle."""
_CANDIDATE_LOGIT = -1
"""From afar, even a space that is less likely than not to be a sac deserves a closer look."""
_SMALLEST_AREA = 2
"""A smaller outline, in the map's pixels, is noise."""
_SURROUNDINGS = 1.5
"""A close view is this many times the size of the space."""
_BOX_SURROUNDINGS = 1.25
"""The same for the user's box, which already has a margin."""
_MOST_CLOSE_LOOKS = 3
"""How often the close view may be centred on the last look's outline."""
_SETTLED_SHIFT = 0.15
"""An outline whose bounds moved by less than this share of its size needs no further look."""
_CLICK_VIEW_SIZES = (1.1, 0.4)
"""The views around a click, as shares of the scan area: for a large sac, then for a small one."""
_CLICK_MARGIN_PX = 2
"""A click may miss a space by this much."""


@dataclass(frozen=True)
class Space:
    """A fluid space that may be a sac, roughly outlined in frame pixels."""

    place: Place
    outline: Floats
    sac_probability: float


def spaces_from_afar(predictor: Predictor, place: Place) -> list[Space]:
    """The largest spaces that could be sacs, from one look at the whole picture."""
    logits, view = whole_map(predictor, place)
    spaces = []
    for curve in closed_contours(logits - _CANDIDATE_LOGIT)[:MOST_CANDIDATES]:
        if enclosed_area(curve) < _SMALLEST_AREA:
            continue
        x0, y0, x1, y1 = (max(0, round(edge)) for edge in bounds(curve))
        highest_logit = logits[y0 : y1 + 1, x0 : x1 + 1].max()
        spaces.append(Space(place, view.to_frame(curve), float(sigmoid(highest_logit))))
    return spaces


def space_in_box(predictor: Predictor, place: Place, box: Box) -> Space | None:
    """The space at the middle of the user's box."""
    return close_up(predictor, place, np.reshape(box, (2, 2)), _BOX_SURROUNDINGS)


def space_at_click(predictor: Predictor, place: Place, click: Floats) -> Space | None:
    """The space that holds the user's click."""
    whole = whole_view(predictor, place)
    whole_step = float(np.linalg.norm(whole.axes[0] * place.pixel))
    for view_size in _CLICK_VIEW_SIZES:
        view = View.around(click, whole_step * view_size, whole.size, 0, place.pixel)
        first = _middle_space(predictor, place, view, AS_IS)
        if first is None:
            continue
        space = close_up(predictor, place, first.outline)
        if space is not None and depth_inside(space.outline, click) > -_CLICK_MARGIN_PX:
            return space
    return None


def close_up(
    predictor: Predictor, place: Place, rough: Floats, surroundings: float = _SURROUNDINGS
) -> Space | None:
    """Centre the view on a space, and again if it turns out to be of another size."""
    space = None
    for _ in range(_MOST_CLOSE_LOOKS):
        tight = View.fitting(bounds(rough), predictor.architecture.input_size, place.pixel)
        view = tight.warped(np.eye(2) * surroundings)
        space = _middle_space(predictor, place, view, BOTH_WAYS)
        if space is None or _has_settled(rough, space.outline):
            break
        rough = space.outline
        surroundings = _SURROUNDINGS
    return space


def depth_inside(outline: Floats, point: Floats) -> float:
    """How far a point lies inside an outline. Outside it, the distance is negative."""
    return cv2.pointPolygonTest(outline.astype(np.float32), point.tolist(), measureDist=True)


def _has_settled(before: Floats, after: Floats) -> bool:
    shift = np.abs(np.subtract(bounds(after), bounds(before))).max()
    size = np.ptp(before, axis=0).max()
    return bool(shift < _SETTLED_SHIFT * size)


def _middle_space(
    predictor: Predictor, place: Place, view: View, mirrors: Sequence[tuple[int, int]]
) -> Space | None:
    maps, scores = look(predictor, place.frame, view, mirrors)
    curves = closed_contours(maps[:, _MIDDLE_SPACE_MAP].mean(axis=0))
    if not curves or enclosed_area(curves[0]) < _SMALLEST_AREA:
        return None
    outline = view.resized(predictor.architecture.map_size).to_frame(curves[0])
    return Space(place, outline, float(sigmoid(scores.mean())))
