"""Take a clicked place into an outline, or leave it out, up to the edge that the assist sees.

The click moves the assist's box and chooses among its masks. On clear edges that does as well as
giving SAM the point itself, which the installed decoder doesn't take.
"""

from __future__ import annotations

from typing import NamedTuple, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from obgyn.errors import ObGynError
from obgyn.geometry.contours import outlines
from obgyn.geometry.curves import nearest, resampled, untangled
from obgyn.geometry.lines import closed, encloses, feet_on
from obgyn.geometry.raster import fill
from obgyn.geometry.reshaping import F, pulled
from obgyn.geometry.shapes import SQUARE, XY, Floats, Outline, Pixels, bounds
from obgyn.geometry.strokes import POINTS_OF_A_LOOP
from obgyn.geometry.views import View
from obgyn.vision.assist import SURROUNDINGS, Encoded, load_assist

_CHANGED_RADIUS = 3
"""The outline changes only within this many times the click's distance from it.

With 5, more clicks on the pelvic floor's training frames made an outline worse.
"""
_PULL_PAST = 0.3
"""A click lies amid what is wrong, so a pull goes past it by this share. Chosen by hand."""
_USABLE_SIZES = (0.2, 0.7)
"""An encoded view serves while the outline takes such a share of it. Chosen by hand."""


class Mark(NamedTuple):
    """A place that belongs inside an outline, or outside."""

    place: XY
    is_inside: bool


class Marker:
    """Works on one frame, and keeps the slow step of a click for the next."""

    def __init__(self) -> None:
        self._encoded: Encoded | None = None

    def corrected(self, shape: F, mark: Mark, frame: Pixels, pixel: XY) -> F:
        """The outline with the marked place on its right side. Far from it, nothing changes."""
        check_mark(shape.trace(), mark)
        encoded = self._encode(frame, np.vstack([shape.trace(), mark.place]), pixel)
        view = encoded.view
        count = max(len(shape.points), POINTS_OF_A_LOOP)
        polygon = resampled(view.from_frame(shape.trace()), count)
        column, row = view.from_frame(mark.place).tolist()
        in_view = Mark((column, row), mark.is_inside)

        plain = _pulled_past(polygon, in_view)
        # Where the assist sees no edge, the outline is simply pulled there.
        for candidate in (*_snapped(encoded, polygon, plain, in_view), plain):
            even = resampled(candidate, count)
            if encloses(even, in_view.place) == mark.is_inside:
                return cast(F, shape.of(view.to_frame(even)))
        raise ObGynError("The outline can't be brought there by a click. Redraw that part.")

    def _encode(self, frame: Pixels, points: Floats, pixel: XY) -> Encoded:
        encoded = self._encoded
        if encoded is None or not _serves(encoded.view, points):
            sam = load_assist()
            view = View.fitting(bounds(points), sam.size, pixel).warped(np.eye(2) * SURROUNDINGS)
            encoded = sam.encode(frame, view)
            self._encoded = encoded
        return encoded


def check_mark(polygon: Floats, mark: Mark) -> None:
    """Refuse a mark that the outline already agrees with."""
    if encloses(polygon, mark.place) != mark.is_inside:
        return
    if mark.is_inside:
        raise ObGynError("That place is already inside. Click on what the outline has missed.")
    raise ObGynError("That place is already outside. Click on what doesn't belong inside.")


def _serves(view: View, points: Floats) -> bool:
    shares = view.from_frame(points) / view.size
    smallest, largest = _USABLE_SIZES
    is_shown = shares.min() >= 0 and shares.max() < 1
    return bool(is_shown and smallest <= np.ptp(shares, axis=0).max() <= largest)


def _pulled_past(polygon: Floats, mark: Mark) -> Floats:
    place = np.array(mark.place)
    handle = nearest(polygon, place)
    x, y = place + _PULL_PAST * (place - polygon[handle])
    return untangled(pulled(Outline.of(polygon), handle, (x, y), SQUARE).array)


def _snapped(encoded: Encoded, polygon: Floats, plain: Floats, mark: Mark) -> list[Floats]:
    """The outline, changed around the click as in each mask that agrees. The likeliest first."""
    width, height = encoded.view.size
    before = np.zeros((height, width), np.uint8)
    fill(before, polygon, 1)
    was_inside = before > 0
    masks = []
    for mask in load_assist().masks(encoded, bounds(plain)):
        masks.append(cv2.resize(mask.logits, (width, height)) > 0)
    masks.sort(key=lambda mask: np.count_nonzero(mask != was_inside))

    radius = _CHANGED_RADIUS * feet_on(closed(polygon), mark.place).distances[0]
    rows, columns = np.indices(before.shape)
    is_near = np.hypot(columns - mark.place[0], rows - mark.place[1]) < radius
    found = []
    for is_inside in masks:
        differs = is_near & (is_inside != was_inside) & (is_inside == mark.is_inside)
        changed = _piece_at(differs, mark.place)
        pieces = outlines(was_inside ^ changed)
        if changed.any() and pieces and _overlaps(pieces[0].array, was_inside):
            found.append(pieces[0].array)
    return found


def _piece_at(mask: NDArray[np.bool_], place: XY) -> NDArray[np.bool_]:
    _, pieces = cv2.connectedComponents(mask.astype(np.uint8))
    column, row = np.round(place).astype(int)
    return np.asarray(mask & (pieces == pieces[row, column]))


def _overlaps(polygon: Floats, mask: NDArray[np.bool_]) -> bool:
    inside = np.zeros(mask.shape, np.uint8)
    fill(inside, polygon, 1)
    return bool(inside[mask].any())
