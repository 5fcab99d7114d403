"""Places along a line of straight pieces, and distances from it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from obgyn.geometry.shapes import TINY, Floats, Shape


class Feet(NamedTuple):
    """For each of some points, the nearest place on a line."""

    stations: Floats
    """How far along the line it lies."""
    distances: Floats


def closed(polygon: Floats) -> Floats:
    """A closed curve as a line that ends where it starts."""
    return np.vstack([polygon, polygon[:1]])


def line_of(shape: Shape) -> Floats:
    """The line that is drawn for a shape. That of a point has no length."""
    trace = shape.trace()
    if shape.closed or len(trace) == 1:
        return closed(trace)
    return trace


def stations_of(line: Floats) -> Floats:
    """How far along a line each of its points lies. The last is its length."""
    steps = np.hypot(*np.diff(line, axis=0).T)
    return np.concatenate([[0], steps.cumsum()])


def at_stations(line: Floats, stations: ArrayLike) -> Floats:
    """The points that lie so far along a line."""
    known = stations_of(line)
    wanted = np.asarray(stations, float)
    x, y = line.T
    return np.column_stack([np.interp(wanted, known, x), np.interp(wanted, known, y)])


def evenly(line: Floats, count: int) -> Floats:
    """So many evenly spaced points, from a line's start to its end."""
    return at_stations(line, np.linspace(0, stations_of(line)[-1], count))


def feet_on(line: Floats, points: ArrayLike) -> Feet:
    """Where a line comes nearest to each point."""
    sides = np.diff(line, axis=0)
    lengths = np.hypot(*sides.T)
    # A row for each point, and a column for each side.
    offsets = np.reshape(points, (-1, 1, 2)) - line[:-1]
    shares = np.clip((offsets * sides).sum(axis=2) / np.maximum(lengths**2, TINY), 0, 1)
    distances = np.linalg.norm(offsets - shares[..., None] * sides, axis=2)
    side = distances.argmin(axis=1)
    rows = np.arange(len(side))
    stations = stations_of(line)[side] + shares[rows, side] * lengths[side]
    return Feet(stations, distances[rows, side])


def encloses(polygon: Floats, point: ArrayLike) -> bool:
    """Whether a closed curve runs round a point."""
    rays = (closed(polygon) - np.asarray(point, float)) @ (1, 1j)
    turned = np.angle(rays[1:] * rays[:-1].conj()).sum()
    return bool(abs(turned) > np.pi)
