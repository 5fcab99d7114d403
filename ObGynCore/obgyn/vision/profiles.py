"""Sub-pixel edges on grey profiles that run from fluid out into a wall."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import map_coordinates

from obgyn.geometry.shapes import Floats, Pixels

SAMPLES = 33
"""A profile's length. The rough border is at its middle."""
_MIDDLE = SAMPLES // 2
_LONGEST_STEP = 2
"""A path may move by this many samples from one profile to the next. Chosen by hand."""
_TANGENT_REACH = 2
"""A tangent joins the points this many places before and after, which steadies it."""
_FLAT_SLOPE = 1e-6
_ZERO_LENGTH = 1e-9
"""These two only keep a division from being by zero."""


@dataclass(frozen=True)
class RisingEdge:
    """The step from fluid to wall on each of several profiles."""

    position: Floats
    """In samples from the profile's start, with a fraction."""
    rise: Floats
    """From the darkest of the fluid to the brightest of the wall, in grey levels."""


def grey_at(frame: Pixels, points: Floats) -> Floats:
    """Interpolate a frame at (x, y) points, in an array of any shape. Its edges run on outward."""
    rows_and_columns = [points[..., 1], points[..., 0]]
    return np.asarray(map_coordinates(frame, rows_and_columns, np.float32, order=1, mode="nearest"))


def rising_edge(profiles: Floats, level: float) -> RisingEdge:
    """Find where each profile has risen by the share `level` of the way from fluid to wall."""
    fluid_half = profiles[:, :_MIDDLE]
    wall_half = profiles[:, _MIDDLE:]
    floor = fluid_half.min(axis=1)
    rise = wall_half.max(axis=1) - floor
    threshold = floor + level * rise

    after_floor = np.arange(SAMPLES) > fluid_half.argmin(axis=1)[:, None]
    risen = (profiles >= threshold[:, None]) & after_floor
    first_risen = np.maximum(risen.argmax(axis=1), 1)

    each = np.arange(len(profiles))
    before = profiles[each, first_risen - 1]
    after = profiles[each, first_risen]
    fraction = np.clip((threshold - before) / np.maximum(after - before, _FLAT_SLOPE), 0, 1)
    return RisingEdge(position=first_risen - 1 + fraction, rise=np.maximum(rise, 0))


def best_loop(merits: Floats, step_cost: float) -> NDArray[np.intp]:
    """Choose one sample on each profile around a closed curve, by dynamic programming.

    `merits` has a row for each profile. The path has the greatest total merit, less `step_cost`
    times the square of each step between neighbouring profiles.
    """
    profile_count, sample_count = merits.shape
    samples = np.arange(sample_count)
    steps = np.arange(-_LONGEST_STEP, _LONGEST_STEP + 1)
    origins = np.clip(samples[:, None] + steps, 0, sample_count - 1)
    totals = np.zeros(sample_count)
    came_from = []
    # Going round twice and keeping the middle turn closes the path.
    for row in np.vstack([merits, merits]):
        options = totals[origins] - step_cost * steps**2
        came_from.append(origins[samples, options.argmax(axis=1)])
        totals = row + options.max(axis=1)

    path = [int(totals.argmax())]
    for origin in reversed(came_from[1:]):
        path.append(origin[path[-1]])
    path.reverse()
    half_turn = profile_count // 2
    middle_turn = path[half_turn : half_turn + profile_count]
    return np.roll(middle_turn, half_turn)


def outward_normals(ring: Floats) -> Floats:
    """The unit normals of a closed curve that runs clockwise on the screen."""
    tangent = np.roll(ring, -_TANGENT_REACH, axis=0) - np.roll(ring, _TANGENT_REACH, axis=0)
    length = np.linalg.norm(tangent, axis=1, keepdims=True)
    return np.asarray(tangent[:, ::-1] * (1, -1) / (length + _ZERO_LENGTH))
