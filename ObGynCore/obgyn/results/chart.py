"""Curves that a panel or a report draws."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import cycle

import numpy as np

from obgyn.geometry.shapes import Floats
from obgyn.messages import Message

_MEDIAN = 50
_COLOURS = ((0, 115, 178), (230, 153, 0), (0, 153, 128), (204, 102, 178), (90, 178, 230))
"""Readers who are colour-blind can tell these apart."""
_GREY = (140, 140, 140)
_FEWEST_POINTS_OF_A_LINE = 3
"""A curve of fewer points is a single measurement or two, and gets markers."""


@dataclass(frozen=True)
class Trace:
    """One line of a chart."""

    name: str
    points: Floats
    """Rows of x and y. The line breaks where y is NaN."""
    colour: tuple[int, int, int]
    is_dashed: bool
    has_markers: bool
    """Markers aren't joined: a straight line between two visits would cross the bent centiles."""


@dataclass(frozen=True)
class Chart:
    """Curves that share their axes. A curve is NaN where it has no value."""

    title: str
    x_label: str
    y_label: str
    x: Floats
    curves: Mapping[str, Floats]
    limits: tuple[str, ...] = ()
    """The curves that are limits of the normal range."""
    points: Mapping[str, Floats] = field(default_factory=dict)
    """Each fetus's measurements as rows of x and y. With these, the curves are only centiles."""

    def traces(self) -> list[Trace]:
        """All that is drawn, from the back to the front, styled alike in every output."""
        colours = cycle(_COLOURS)
        traces = []
        for name, values in self.curves.items():
            colour = _GREY if self.points else next(colours)
            is_sparse = bool(np.isfinite(values).sum() < _FEWEST_POINTS_OF_A_LINE)
            points = np.column_stack([self.x, values])
            traces.append(Trace(name, points, colour, name in self.limits, is_sparse))
        for name, points in self.points.items():
            traces.append(Trace(name, points, next(colours), is_dashed=False, has_markers=True))
        return traces


CENTILES = {
    Message("3rd centile"): 3,
    Message("10th centile"): 10,
    Message("50th centile"): 50,
    Message("90th centile"): 90,
    Message("97th centile"): 97,
}
"""The curves of a growth chart."""


def outer_curves(centiles: Mapping[Message, int]) -> tuple[str, ...]:
    """The names of all but the median."""
    return tuple(name for name, centile in centiles.items() if centile != _MEDIAN)


def fetus_name(fetus: str) -> Message:
    """As a chart's legend has it."""
    return Message("Fetus {fetus}", fetus=fetus)
