"""Put each text beside its shape, and none over another. All is in the pixels of a view."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from obgyn.geometry.shapes import XY, Floats

_DIRECTIONS = np.array([(1, 0), (-1, 0), (0, -1), (0, 1), (1, -1), (1, 1), (-1, -1), (-1, 1)])
"""From a shape to its label, the best first."""
_GAPS_PX = np.array([9, 20, 36])
"""Between a shape and its label. Any further, and one couldn't tell whose it is. Chosen by eye."""
_CLEARANCE_PX = 3
"""Is kept free around a label."""

# What speaks against a place, each as so many pixels of gap. Chosen by eye.
_COST_OF_NEXT_DIRECTION = 0.5
_COST_OF_NEXT_ANCHOR = 1.0
_COST_OF_HIDDEN_LINE = 4.0
_COST_OF_HIDDEN_HANDLE = 100.0
_COST_OF_NEARER_HANDLE = 25.0


class Label(NamedTuple):
    """A text that is to be placed."""

    size: XY
    anchors: Floats
    """The places on its shape that it may stand beside, the best first."""


class Drawn(NamedTuple):
    """What a label should leave in sight."""

    lines: Floats
    """Points along every line, a few pixels apart."""
    handles: Floats


def lay_out(labels: Sequence[Label], drawn: Drawn, view_size: XY) -> list[XY | None]:
    """The centre of each label, or None where there is no room. Earlier labels choose first."""
    centres: list[XY | None] = []
    taken: list[tuple[Floats, Floats]] = []
    for label in labels:
        half = np.divide(label.size, 2)
        places, costs = _candidates(label, drawn)
        is_free = ((places >= half) & (places <= view_size - half)).all(axis=1)
        for centre, other_half in taken:
            is_free &= (np.abs(places - centre) >= half + other_half + _CLEARANCE_PX).any(axis=1)
        if not is_free.any():
            centres.append(None)
            continue
        best = places[is_free][costs[is_free].argmin()]
        taken.append((best, half))
        centres.append((float(best[0]), float(best[1])))
    return centres


def _candidates(label: Label, drawn: Drawn) -> tuple[Floats, Floats]:
    """The centres that a label could have, and what speaks against each."""
    half = np.divide(label.size, 2)
    shape = len(label.anchors), len(_GAPS_PX), len(_DIRECTIONS)
    anchor, gap, direction = np.indices(shape).reshape(3, -1)
    headings = _DIRECTIONS[direction]
    steps = _GAPS_PX[gap] / np.hypot(*headings.T)
    places = label.anchors[anchor] + headings * (half + steps[:, None])

    costs = _GAPS_PX[gap] + _COST_OF_NEXT_DIRECTION * direction + _COST_OF_NEXT_ANCHOR * anchor
    to_lines = _gaps(places, half, drawn.lines)
    to_handles = _gaps(places, half, drawn.handles)
    costs += _COST_OF_HIDDEN_LINE * (to_lines < _CLEARANCE_PX).sum(axis=1)
    costs += _COST_OF_HIDDEN_HANDLE * (to_handles < _CLEARANCE_PX).sum(axis=1)
    costs += _COST_OF_NEARER_HANDLE * (to_handles < _GAPS_PX[gap, None] - 1).sum(axis=1)
    return places, costs


def _gaps(centres: Floats, half: Floats, points: Floats) -> Floats:
    """How far each point lies outside each box: a row for a box, and a column for a point."""
    across = np.maximum(np.abs(points[:, 0] - centres[:, :1]) - half[0], 0)
    down = np.maximum(np.abs(points[:, 1] - centres[:, 1:]) - half[1], 0)
    return np.asarray(np.sqrt(across**2 + down**2))
