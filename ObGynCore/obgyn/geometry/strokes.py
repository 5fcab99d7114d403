"""Draw an outline, or an arc of one, with one stroke of the mouse.

Whatever is a plain array here is in physical space. Each constant was chosen by hand.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from obgyn.errors import ShapeError
from obgyn.geometry.curves import resampled, untangled
from obgyn.geometry.lines import at_stations, closed, evenly, feet_on, line_of, stations_of
from obgyn.geometry.raster import fill
from obgyn.geometry.reshaping import F, Freeform
from obgyn.geometry.shapes import TINY, XY, Curve, Floats, Pixels, signed_area

POINTS_OF_A_LOOP = 48
"""Follows an organ closely, and leaves its points far enough apart to be dragged."""
_POINTS_OF_A_STROKE = 120
_CELLS_ACROSS_A_LOOP = 48
_LOOP_GAP = 0.1
"""A stroke whose ends are nearer than this share of its length goes all the way round."""
_LONGEST_TAIL = 0.3
"""At each end, so much of a stroke may be a run-up to the outline or an overshoot."""
_ON_THE_OUTLINE = 0.06
"""A stroke must start and end within this share of the outline's length from it."""
_THINNEST = 0.002
"""A closed line with less area than this share of its squared length encloses nothing."""
_SELECTED_MISFIT = 0.7
"""The misfit of the selected outline counts for so much, so that it wins where two are close."""


def traced(kind: type[F], stroke: ArrayLike, pixel: XY) -> F:
    """The outline that a stroke runs round."""
    return _as_shape(kind, _loop_of(_physical(stroke, pixel)), pixel)


def goes_round(stroke: ArrayLike, pixel: XY) -> bool:
    """Whether a stroke ends about where it started."""
    return _is_loop(_physical(stroke, pixel))


def redrawn(shape: F, stroke: ArrayLike, pixel: XY) -> F:
    """The outline with a stroke in place of the arc between its ends.

    Of the two outlines that could be meant, it is the thicker: the larger where the stroke is
    straight, and what it curls round where the rest is a rim. A loop replaces the whole.
    """
    line = _physical(stroke, pixel)
    if _is_loop(line):
        return traced(type(shape), stroke, pixel)
    ring = line_of(shape) * pixel
    line = _without_tails(line, ring)
    if not _ends_on(line, ring):
        raise ShapeError("Start and end the stroke on the outline, or draw all the way round.")

    spacing = stations_of(ring)[-1] / max(len(shape.points), POINTS_OF_A_LOOP)
    arc = evenly(line, math.ceil(stations_of(line)[-1] / spacing) + 1)
    start, end = feet_on(ring, arc[[0, -1]]).stations
    onward = np.vstack([arc, _between(ring, end, start, spacing)])
    backward = np.vstack([arc[::-1], _between(ring, start, end, spacing)])
    polygon = max(untangled(onward), untangled(backward), key=_thickness)
    if isinstance(shape, Curve):  # A spline swings out between unevenly spaced points.
        polygon = resampled(polygon, max(len(shape.points), POINTS_OF_A_LOOP))
    return _as_shape(type(shape), polygon, pixel)


def meant_by(
    outlines: Mapping[str, Freeform], stroke: ArrayLike, pixel: XY, selected: str, is_chosen: bool
) -> str:
    """The outline that a stroke follows best, or that a loop overlaps most.

    `is_chosen` says that the user has just picked the selected one, which then takes any stroke
    that it can.
    """
    line = _physical(stroke, pixel)
    if _is_loop(line):
        return selected if is_chosen else _most_overlapped(outlines, line, pixel, selected)
    misfits = {}
    for name, outline in outlines.items():
        misfits[name] = _misfit(line, line_of(outline) * pixel)
    if is_chosen and math.isfinite(misfits[selected]):
        return selected
    misfits[selected] *= _SELECTED_MISFIT
    return min(misfits, key=misfits.__getitem__)


def _most_overlapped(
    outlines: Mapping[str, Freeform], loop: Floats, pixel: XY, selected: str
) -> str:
    corner = loop.min(axis=0)
    cell = np.ptp(loop, axis=0).max() / _CELLS_ACROSS_A_LOOP
    inside = _cells_in((loop - corner) / cell)
    overlaps = {}
    for name, outline in outlines.items():
        polygon = (outline.trace() * pixel - corner) / cell
        shared = np.count_nonzero(inside & _cells_in(polygon))
        overlaps[name] = shared / (_area(polygon) + np.count_nonzero(inside) + TINY)
    best = max(overlaps, key=overlaps.__getitem__)
    return best if overlaps[best] else selected


def _cells_in(polygon: Floats) -> Pixels:
    cells = np.zeros((_CELLS_ACROSS_A_LOOP, _CELLS_ACROSS_A_LOOP), np.uint8)
    fill(cells, polygon, 1)
    return cells


def _misfit(line: Floats, ring: Floats) -> float:
    line = _without_tails(line, ring)
    if not _ends_on(line, ring):
        return math.inf
    distances = feet_on(ring, line).distances
    return float(distances.mean() + distances[0] + distances[-1])


def _physical(stroke: ArrayLike, pixel: XY) -> Floats:
    """Evenly spaced, however the hand has slowed or hurried."""
    points = np.asarray(stroke, float)
    is_line = points.shape[1:] == (2,) and len(points) > 1 and np.isfinite(points).all()
    if not is_line or not np.ptp(points, axis=0).any():
        raise ShapeError("A stroke needs two or more different points.")
    return evenly(points * pixel, _POINTS_OF_A_STROKE)


def _without_overlap(line: Floats) -> Floats:
    """A loop, up to where it comes nearest to its start again."""
    tail_start = round((1 - _LONGEST_TAIL) * len(line))
    to_start = np.hypot(*(line[tail_start:] - line[0]).T)
    return line[: tail_start + int(to_start.argmin()) + 1]


def _is_loop(line: Floats) -> bool:
    line = _without_overlap(line)
    return bool(math.dist(line[0], line[-1]) < _LOOP_GAP * stations_of(line)[-1])


def _loop_of(line: Floats) -> Floats:
    if _is_loop(line):
        line = _without_overlap(line)
    return untangled(resampled(line, POINTS_OF_A_LOOP))


def _without_tails(line: Floats, ring: Floats) -> Floats:
    """A stroke that runs straight up to the outline starts there. Likewise at its end."""
    distances = feet_on(ring, line).distances
    step = math.dist(line[0], line[1])
    return line[_run_up(distances, step) : len(line) - _run_up(distances[::-1], step)]


def _run_up(distances: Floats, step: float) -> int:
    for index in range(round(_LONGEST_TAIL * len(distances))):
        if distances[index + 1] >= distances[index]:
            return index if distances[index] < step else 0
    return 0


def _ends_on(line: Floats, ring: Floats) -> bool:
    distances = feet_on(ring, line[[0, -1]]).distances
    return bool(distances.max() <= _ON_THE_OUTLINE * stations_of(ring)[-1])


def _between(ring: Floats, start: float, end: float, spacing: float) -> Floats:
    """A ring's points on the way from one station to another, but for those that crowd either."""
    stations = stations_of(ring)
    ahead = (stations[:-1] - start) % stations[-1]
    span = (end - start) % stations[-1]
    is_kept = (ahead > spacing / 2) & (ahead < span - spacing / 2)
    return at_stations(ring, stations[:-1][is_kept][np.argsort(ahead[is_kept])])


def _area(polygon: Floats) -> float:
    return abs(signed_area(polygon))


def _thickness(polygon: Floats) -> float:
    return _area(polygon) / max(stations_of(closed(polygon))[-1], TINY)


def _as_shape(kind: type[F], polygon: Floats, pixel: XY) -> F:
    if _area(polygon) <= _THINNEST * stations_of(closed(polygon))[-1] ** 2:
        raise ShapeError("That stroke encloses nothing. Draw along the edge.")
    return cast(F, kind.of(polygon / pixel))
