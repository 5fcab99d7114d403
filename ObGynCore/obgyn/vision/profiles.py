"""Sub-pixel edges on grey profiles that run from fluid out into a wall."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from obgyn.geometry.shapes import Floats

SAMPLES = 33
"""A profile's length. The rough border is at its middle."""


def rising_edge(profiles: Floats, level: float) -> tuple[Floats, Floats]:
    """For profiles that run from the fluid outward: where each crosses `level`, and how far it rises."""
    each, index = np.arange(len(profiles)), np.arange(SAMPLES)
    floor = profiles[:, : SAMPLES // 2].min(axis=1)
    peak_at = SAMPLES // 2 + profiles[:, SAMPLES // 2 :].argmax(axis=1)
    rise = profiles[each, peak_at] - floor
    threshold = floor + level * rise
    after_floor = index > profiles[:, : SAMPLES // 2].argmin(axis=1)[:, None]
    over = np.maximum(((profiles >= threshold[:, None]) & after_floor).argmax(axis=1), 1)
    before, after = profiles[each, over - 1], profiles[each, over]
    return over - 1 + np.clip(
        (threshold - before) / np.maximum(after - before, 1e-6), 0, 1
    ), np.maximum(rise, 0)


def best_loop(merits: Floats, step_cost: float) -> NDArray[np.intp]:
    """For profiles around a closed curve, the place on each that gives the best smooth path: dynamic programming."""
    steps, count = np.arange(-2, 3), len(merits)
    origins = np.clip(np.arange(merits.shape[1])[:, None] + steps, 0, merits.shape[1] - 1)
    totals, came_from = np.zeros(merits.shape[1]), []
    # Going round twice and keeping the middle turn closes the path.
    for row in np.vstack([merits, merits]):
        options = totals[origins] - step_cost * steps**2
        came_from.append(origins[np.arange(len(row)), options.argmax(axis=1)])
        totals = row + options.max(axis=1)
    path = [int(totals.argmax())]
    for origin in reversed(came_from[1:]):
        path.append(origin[path[-1]])
    return np.roll(path[::-1][count // 2 :][:count], count // 2)


def outward_normals(ring: Floats) -> Floats:
    """Of a curve that runs clockwise on the screen."""
    tangent = np.roll(ring, -2, axis=0) - np.roll(ring, 2, axis=0)
    return np.asarray(
        tangent[:, ::-1] * (1, -1) / (np.linalg.norm(tangent, axis=1, keepdims=True) + 1e-9)
    )
