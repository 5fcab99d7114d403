"""Arithmetic on polygons."""

from __future__ import annotations

import numpy as np

from obgyn.geometry.shapes import Ellipse, Floats, Outline, Polyline, Shape, signed_area


def resampled(polygon: Floats, count: int) -> Floats:
    """Evenly spaced points along a closed curve, clockwise on the screen, from its first point."""
    ring = np.concatenate([polygon, polygon[:1]]) @ (1, 1j)
    if signed_area(polygon) < 0:
        ring = ring[::-1]
    along = np.concatenate([[0], np.abs(ring[1:] - ring[:-1]).cumsum()])
    return (
        np.interp(np.arange(count) * (along[-1] / count), along, ring).view(float).reshape(count, 2)
    )


def crosses_itself(polygon: Floats) -> bool:
    sides = (np.roll(polygon, -1, axis=0) - polygon) @ (1, 1j)
    starts = polygon @ (1, 1j)
    left = (sides.conj()[:, None] * (starts - starts[:, None])).imag
    parted = left * np.roll(left, -1, axis=1) < -1e-6
    return bool((parted & parted.T).any())


def paired(one: Floats, other: Floats) -> tuple[Floats, Floats]:
    """Two closed curves with their points in matching order, whatever their first points and directions."""
    count = max(len(one), len(other))
    start, end = resampled(one, count), resampled(other, 4 * count)
    turns = end[(np.arange(4 * count)[:, None] + 4 * np.arange(count)) % (4 * count)]
    best = np.argmax(np.tensordot(turns, start - start.mean(axis=0), 2))
    return start, turns[best]


def between(one: Shape, other: Shape, share: float) -> Shape:
    """The shape that lies a share of the way from one to another, whichever way round each was drawn."""
    if not share or one == other:
        return one
    if (
        len(one.points) == len(other.points)
        and type(one) is type(other)
        and not isinstance(one, Ellipse)
    ):
        start, ways = one.array, [other.array, other.array[::-1]]
        ways = [
            np.roll(way, turn, axis=0)
            for way in ways
            for turn in range(len(start) if one.closed else 1)
        ]
        end = min(ways, key=lambda way: float(np.var(way - start, axis=0).sum()))
        return one.of(start + share * (end - start))
    if one.closed:
        start, end = paired(
            *(resampled(each.trace(), max(64, len(each.trace()))) for each in (one, other))
        )
        return Outline.of(start + share * (end - start))
    count = max(len(one.points), len(other.points))
    lines = (Polyline.of(_along(each.array, count)) for each in (one, other))
    return between(next(lines), next(lines), share)


def _along(line: Floats, count: int) -> Floats:
    return np.column_stack(
        [np.interp(np.linspace(0, len(line) - 1, count), range(len(line)), each) for each in line.T]
    )


def midline(polygon: Floats, shares: tuple[float, ...], toward: Floats) -> Floats:
    """Points midway across an elongated shape, at shares of its length. Share 1 is the end nearer `toward`."""
    centre = polygon.mean(axis=0)
    axes = np.linalg.eigh(np.cov((polygon - centre).T))[1].T[::-1]
    if axes[0] @ (toward - centre) < 0:
        axes = -axes
    along, across = ((polygon - centre) @ axes.T).T
    at = along.min() + np.ptp(along) * np.array(shares)
    following, across_next = np.roll(along, -1), np.roll(across, -1)
    crossed = (along <= at[:, None]) != (following <= at[:, None])
    places = across + (at[:, None] - along) * (across_next - across) / np.where(
        crossed, following - along, 1
    )
    middle = (places * crossed).sum(axis=1) / np.maximum(crossed.sum(axis=1), 1)
    return np.asarray(centre + np.column_stack([at, middle]) @ axes)


def nearest(points: Floats, to: Floats) -> int:
    return int(np.argmin(((points - to) ** 2).sum(axis=1)))


def walk(polygon: Floats, start: int, origin: Floats, reach: float) -> Floats:
    """Follow a curve from a point until it is `reach` from `origin`, or as far as it gets."""
    ahead = np.roll(polygon, -start, axis=0)[: len(polygon) // 2]
    distances = np.maximum.accumulate(np.hypot(*(ahead - origin).T))
    return np.array([np.interp(reach, distances, coordinate) for coordinate in ahead.T])
