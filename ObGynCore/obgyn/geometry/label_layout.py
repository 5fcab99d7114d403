"""Put each text near its shape, off the anatomy, and none over another. All is in a view's pixels.

Each constant here was chosen by eye.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from obgyn.geometry.lines import evenly, line_of, stations_of
from obgyn.geometry.raster import fill
from obgyn.geometry.reshaping import Freeform
from obgyn.geometry.shapes import XY, Floats, Polyline, Rectangle, Shape

_DIRECTIONS = np.array([(1, 0), (-1, 0), (0, -1), (0, 1), (1, -1), (1, 1), (-1, -1), (-1, 1)])
"""From a shape to its label, the best first."""
_GAPS_PX = np.array([12, 24, 40, 60, 85, 115, 150, 190, 240])
"""Between a shape and its label. Any but the first is bridged by a leader line."""
_CLEARANCE_PX = 3
"""Is kept free around a label."""
_CELL_PX = 8
"""What a label would hide is counted in squares of this side."""
_MOST_POINTS_OF_A_LINE = 2000
"""Keeps the layout quick when the view is much magnified."""
_SHORTLIST = 36
"""Crossings are slow to count, so only this many of a label's best places are checked for them."""
_ALONG_A_LEADER = np.linspace(0, 1, 16)[:, None]

# What speaks against a place, each as so many pixels of gap.
_COST_OF_NEXT_DIRECTION = 1.0
_COST_OF_NEXT_ANCHOR = 2.0
_COST_OF_A_LEADER = 25.0
_COST_OF_CROSSING_A_LABEL = 150.0
_COST_OF_HIDING_TISSUE = 2.0
_COST_OF_HIDING_A_LINE = 8.0
_COST_OF_HIDING_A_HANDLE = 400.0
_MOST_COST_OF_MOVING = 40.0
"""Keeps a label from jumping about during a drag."""


class Label(NamedTuple):
    """A text that is to be placed."""

    size: XY
    anchors: Floats
    """The places on its shape that it may belong to, the best first."""
    last_centre: Floats | None = None


class Placed(NamedTuple):
    """Where a label stands."""

    centre: Floats
    leader: Floats
    """From its shape to its edge."""
    needs_leader: bool


def lay_out(labels: Sequence[Label], shapes: Iterable[Shape], view_size: XY) -> list[Placed | None]:
    """The place of each label, or None where there is no room. Earlier labels choose first."""
    hidden = _summed_costs(shapes, view_size)
    taken: list[tuple[Placed, Floats]] = []
    found: list[Placed | None] = []
    for label in labels:
        placed = _place(label, hidden, taken, np.array(view_size))
        found.append(placed)
        if placed:
            taken.append((placed, np.divide(label.size, 2)))
    return found


def _place(
    label: Label, hidden: Floats, taken: Sequence[tuple[Placed, Floats]], view_size: Floats
) -> Placed | None:
    half = np.divide(label.size, 2)
    choices = len(label.anchors), len(_GAPS_PX), len(_DIRECTIONS)
    anchor, gap, direction = np.indices(choices).reshape(3, -1)
    headings = _DIRECTIONS[direction]
    starts = label.anchors[anchor]
    ends = starts + headings * (_GAPS_PX[gap] / np.hypot(*headings.T))[:, None]
    centres = ends + headings * half

    is_free = ((centres >= half) & (centres <= view_size - half)).all(axis=1)
    is_free &= ((starts >= 0) & (starts <= view_size)).all(axis=1)
    for other, other_half in taken:
        is_free &= ~_in_box(centres, other.centre, half + other_half + _CLEARANCE_PX)
    costs = _GAPS_PX[gap] + _COST_OF_A_LEADER * (gap > 0)
    costs += _COST_OF_NEXT_DIRECTION * direction + _COST_OF_NEXT_ANCHOR * anchor
    costs += _sum_in_boxes(hidden, centres - half, centres + half)
    if label.last_centre is not None:
        costs += np.minimum(np.hypot(*(centres - label.last_centre).T), _MOST_COST_OF_MOVING)
    if not is_free.any():
        return None

    order = np.flatnonzero(is_free)[costs[is_free].argsort()][:_SHORTLIST]
    crossings = _crossings(starts[order], ends[order], centres[order], half, taken)
    best = order[np.argmin(costs[order] + _COST_OF_CROSSING_A_LABEL * crossings)]
    return Placed(centres[best], np.array([starts[best], ends[best]]), bool(gap[best] > 0))


def _crossings(
    starts: Floats,
    ends: Floats,
    centres: Floats,
    half: Floats,
    taken: Sequence[tuple[Placed, Floats]],
) -> Floats:
    """For each choice, how often a leader line would run through a label."""
    leaders = starts[:, None] + _ALONG_A_LEADER * (ends - starts)[:, None]
    counts = np.zeros(len(centres))
    for other, other_half in taken:
        start, end = other.leader
        counts += _in_box(leaders, other.centre, other_half).any(axis=1)
        counts += _in_box(start + _ALONG_A_LEADER * (end - start), centres[:, None], half).any(1)
    return counts


def _in_box(points: Floats, centre: Floats, half: Floats) -> NDArray[np.bool_]:
    is_near = np.abs(points - centre) < half
    return np.asarray(is_near[..., 0] & is_near[..., 1])


def _summed_costs(shapes: Iterable[Shape], view_size: XY) -> Floats:
    """The cost of hiding all the cells above and to the left of each corner of a cell."""
    columns, rows = np.ceil(np.divide(view_size, _CELL_PX)).astype(int)
    tissue = np.zeros((rows, columns), np.uint8)
    costs = np.zeros((rows, columns))
    for shape in shapes:
        line = line_of(shape) / _CELL_PX
        if shape.closed and not isinstance(shape, Rectangle):
            fill(tissue, line - 0.5, 1)
        count = min(int(stations_of(line)[-1]) + 1, _MOST_POINTS_OF_A_LINE)
        _charge(costs, evenly(line, count), _COST_OF_HIDING_A_LINE)
        if not isinstance(shape, Freeform | Polyline):
            _charge(costs, shape.handles() / _CELL_PX, _COST_OF_HIDING_A_HANDLE)
    summed = np.zeros((rows + 1, columns + 1))
    summed[1:, 1:] = (costs + _COST_OF_HIDING_TISSUE * tissue).cumsum(axis=0).cumsum(axis=1)
    return summed


def _charge(costs: Floats, cells: Floats, cost: float) -> None:
    is_in_view = ((cells >= 0) & (cells < costs.shape[::-1])).all(axis=1)
    columns, rows = cells[is_in_view].astype(int).T
    costs[rows, columns] += cost


def _sum_in_boxes(summed: Floats, low: Floats, high: Floats) -> Floats:
    last = np.subtract(summed.shape[::-1], 1)
    left, top = np.floor(low / _CELL_PX).clip(0, last).astype(int).T
    right, bottom = np.ceil(high / _CELL_PX).clip(0, last).astype(int).T
    inside = summed[bottom, right] - summed[top, right] - summed[bottom, left] + summed[top, left]
    return np.asarray(inside)
