"""Arithmetic on polygons."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from obgyn.geometry.shapes import Ellipse, Floats, Outline, Polyline, Shape, signed_area

_TOUCHING = 1e-6
"""Sides that cross by less than this only touch, to within rounding."""
_STARTS_PER_POINT = 4
"""In pairing two curves, this many first points are tried for each point of the result."""
_FEWEST_BLENDED_POINTS = 64
"""Enough for a blend of two outlines to look smooth."""


def as_complex(points: Floats) -> NDArray[Any]:
    """Each (x, y) as x + iy, which a multiplication turns."""
    return points @ (1, 1j)


def from_complex(numbers: NDArray[Any]) -> Floats:
    """Each x + iy as (x, y)."""
    return np.column_stack([numbers.real, numbers.imag])


def resampled(polygon: Floats, count: int) -> Floats:
    """Evenly spaced points along a closed curve, clockwise on the screen, from its first point."""
    ring = as_complex(np.concatenate([polygon, polygon[:1]]))
    if signed_area(polygon) < 0:
        ring = ring[::-1]
    along = np.concatenate([[0], np.abs(ring[1:] - ring[:-1]).cumsum()])
    stations = np.arange(count) * (along[-1] / count)
    return np.interp(stations, along, ring).view(float).reshape(count, 2)


def crosses_itself(polygon: Floats) -> bool:
    """Whether any two sides of a closed curve cross."""
    return bool(_crossings(polygon).any())


def untangled(polygon: Floats) -> Floats:
    """A closed curve without its smaller loop at each place where it crosses itself."""
    while True:
        pairs = np.argwhere(_crossings(polygon))
        if len(pairs) == 0:
            return polygon
        first, second = pairs[0]
        sides = np.roll(polygon, -1, axis=0) - polygon
        directions = np.column_stack([sides[first], -sides[second]])
        share, _ = np.linalg.solve(directions, polygon[second] - polygon[first])
        crossing = polygon[first] + share * sides[first]
        inner = np.vstack([crossing, polygon[first + 1 : second + 1]])
        outer = np.vstack([polygon[: first + 1], crossing, polygon[second + 1 :]])
        polygon = inner if abs(signed_area(inner)) > abs(signed_area(outer)) else outer


def _crossings(polygon: Floats) -> NDArray[np.bool_]:
    """Which side crosses which."""
    sides = as_complex(np.roll(polygon, -1, axis=0) - polygon)
    corners = as_complex(polygon)
    # For each side, how far each corner lies to its left.
    to_the_left = (sides.conj()[:, None] * (corners - corners[:, None])).imag
    # Two sides cross when the line of each parts the other's ends.
    parts_ends = to_the_left * np.roll(to_the_left, -1, axis=1) < -_TOUCHING
    return np.asarray(parts_ends & parts_ends.T)


def paired(one: Floats, other: Floats) -> tuple[Floats, Floats]:
    """Two closed curves with their points in matching order, however each was drawn."""
    count = max(len(one), len(other))
    fine_count = _STARTS_PER_POINT * count
    start = resampled(one, count)
    fine = resampled(other, fine_count)
    indices = np.arange(fine_count)[:, None] + _STARTS_PER_POINT * np.arange(count)
    candidates = fine[indices % fine_count]
    best = np.argmax(np.tensordot(candidates, start - start.mean(axis=0), 2))
    return start, candidates[best]


def between(one: Shape, other: Shape, share: float) -> Shape:
    """The shape that lies a share of the way from one to another, however each was drawn."""
    if not share or one == other:
        return one
    same_kind = type(one) is type(other) and len(one.points) == len(other.points)
    if same_kind and not isinstance(one, Ellipse):
        start = one.array
        end = _in_matching_order(other, start)
        return one.of(start + share * (end - start))
    if one.closed:
        start, end = paired(_smooth_trace(one), _smooth_trace(other))
        return Outline.of(start + share * (end - start))
    count = max(len(one.points), len(other.points))
    return between(_with_points(one, count), _with_points(other, count), share)


def _in_matching_order(shape: Shape, points: Floats) -> Floats:
    """A shape's own points, in the order that makes them most like `points` shifted."""
    orders = []
    for direction in (shape.array, shape.array[::-1]):
        orders.append(direction.copy())
        if shape.closed:
            for turn in range(1, len(points)):
                orders.append(np.roll(direction, turn, axis=0))

    def distortion(order: Floats) -> float:
        return float(np.var(order - points, axis=0).sum())

    return min(orders, key=distortion)


def _smooth_trace(shape: Shape) -> Floats:
    trace = shape.trace()
    return resampled(trace, max(_FEWEST_BLENDED_POINTS, len(trace)))


def _with_points(line: Shape, count: int) -> Polyline:
    known = range(len(line.points))
    stations = np.linspace(0, len(known) - 1, count)
    x, y = line.array.T
    points = np.column_stack([np.interp(stations, known, x), np.interp(stations, known, y)])
    return Polyline.of(points)


def midline(polygon: Floats, shares: tuple[float, ...], toward: Floats) -> Floats:
    """Points midway across an elongated shape, at shares of its length.

    Share 1 is the end nearer `toward`.
    """
    centre = polygon.mean(axis=0)
    _, eigenvectors = np.linalg.eigh(np.cov((polygon - centre).T))
    axes = eigenvectors.T[::-1]
    if axes[0] @ (toward - centre) < 0:
        axes = -axes
    along, across = ((polygon - centre) @ axes.T).T
    next_along = np.roll(along, -1)
    next_across = np.roll(across, -1)
    stations = along.min() + np.ptp(along) * np.array(shares)

    # A row for each station, and a column for each side of the polygon.
    crossed = (along <= stations[:, None]) != (next_along <= stations[:, None])
    side_length = np.where(crossed, next_along - along, 1)
    crossings = across + (stations[:, None] - along) * (next_across - across) / side_length
    middles = (crossings * crossed).sum(axis=1) / np.maximum(crossed.sum(axis=1), 1)
    return np.asarray(centre + np.column_stack([stations, middles]) @ axes)


def nearest(points: Floats, to: Floats) -> int:
    """The index of the point that is nearest to another."""
    return int(np.argmin(((points - to) ** 2).sum(axis=1)))


def walk(polygon: Floats, start: int, origin: Floats, reach: float) -> Floats:
    """Follow a curve from a point until it is `reach` from `origin`, or half way round."""
    ahead = np.roll(polygon, -start, axis=0)[: len(polygon) // 2]
    distances = np.maximum.accumulate(np.hypot(*(ahead - origin).T))
    x, y = ahead.T
    return np.array([np.interp(reach, distances, x), np.interp(reach, distances, y)])
