"""Which shape the mouse means."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from obgyn.geometry.curves import nearest
from obgyn.geometry.lines import encloses, feet_on, line_of
from obgyn.geometry.reshaping import Freeform
from obgyn.geometry.shapes import Drawing, Point, signed_area

_LANDMARK_HEAD_START = 0.15
_SELECTED_HEAD_START = 0.05
"""Where handles lie together, these count as nearer, by shares of the reach. Chosen by hand."""
_LANDMARK_OVER_OUTLINE = 0.6
"""Within this share of the reach, a landmark wins even over a nearer point of the selected outline.

Chosen by hand.
"""


class Pick(NamedTuple):
    """A shape, with the handle that a drag would move, if any."""

    name: str
    handle: int | None = None


def pick(drawing: Drawing, place: ArrayLike, reach: float, selected: str = "") -> Pick | None:
    """What lies within reach: a landmark or caliper, else the selected outline, else any line.

    Distances are in the drawing's pixels, which must be square.
    """
    at = np.asarray(place, float)
    handle, distance = _nearest_handle(drawing, at, reach, selected)
    outline = drawing.get(selected)
    if isinstance(outline, Freeform):
        to_point = np.hypot(*(outline.array - at).T).min()
        if distance > max(to_point, _LANDMARK_OVER_OUTLINE * reach):
            handle = None
    if handle:
        return handle

    to_lines = {}
    for name, shape in drawing.items():
        to_lines[name] = feet_on(line_of(shape), at).distances[0]
    in_reach = [name for name in to_lines if to_lines[name] <= reach]
    outlines = [name for name in in_reach if isinstance(drawing[name], Freeform)]
    if selected in outlines:
        outlines = [selected]
    if outlines:
        name = min(outlines, key=to_lines.__getitem__)
        return Pick(name, nearest(drawing[name].array, at))
    if in_reach:
        return Pick(min(in_reach, key=to_lines.__getitem__))
    return None


def _nearest_handle(
    drawing: Drawing, at: ArrayLike, reach: float, selected: str
) -> tuple[Pick | None, float]:
    """Of all that aren't an outline's, with its distance."""
    found = None
    found_distance = found_rank = np.inf
    for name, shape in drawing.items():
        if isinstance(shape, Freeform):
            continue
        distances = np.hypot(*(shape.handles() - np.asarray(at)).T)
        rank = distances.min() / reach
        if isinstance(shape, Point):
            rank -= _LANDMARK_HEAD_START
        if name == selected:
            rank -= _SELECTED_HEAD_START
        if distances.min() <= reach and rank < found_rank:
            found = Pick(name, int(distances.argmin()))
            found_distance = distances.min()
            found_rank = rank
    return found, found_distance


def enclosing(drawing: Drawing, place: ArrayLike) -> str | None:
    """The smallest outline that runs round a place."""
    areas = {}
    for name, shape in drawing.items():
        if isinstance(shape, Freeform) and encloses(shape.trace(), place):
            areas[name] = abs(signed_area(shape.trace()))
    return min(areas, key=areas.__getitem__, default=None)
