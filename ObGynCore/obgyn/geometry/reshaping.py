"""Correct an outline as a whole: pull at it, or draw a part of it again."""

from __future__ import annotations

import math
from typing import TypeAlias, TypeVar, cast

import numpy as np

from obgyn.geometry.lines import closed, stations_of
from obgyn.geometry.shapes import TINY, XY, Curve, Outline

Freeform: TypeAlias = Outline | Curve
"""The closed shapes that may take any form."""
F = TypeVar("F", bound=Freeform)

_LEAST_REACH = 0.1
_MOST_REACH = 0.5
"""How far a pull is felt each way along an outline, in shares of its length. Chosen by hand."""
_REACH_PER_PULL = 2.5
"""Between those, it is felt this many times as far as the mouse has moved. Chosen by hand."""


def pulled(shape: F, handle: int, to: XY, pixel: XY) -> F:
    """The outline after a soft drag: one point moves, and its neighbours follow less and less."""
    stations = stations_of(closed(shape.array * pixel))
    perimeter = max(stations[-1], TINY)
    apart = np.abs(stations[:-1] - stations[handle])
    apart = np.minimum(apart, perimeter - apart)
    pull = np.subtract(to, shape.points[handle])
    reach = _REACH_PER_PULL * math.hypot(*(pull * pixel))
    reach = np.clip(reach, _LEAST_REACH * perimeter, _MOST_REACH * perimeter)
    weights = (1 + np.cos(np.pi * np.minimum(apart / reach, 1))) / 2
    return cast(F, shape.of(shape.array + weights[:, None] * pull))
