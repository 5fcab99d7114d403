"""Trace both borders of a dark band together, by dynamic programming over (upper, lower) pairs."""

from __future__ import annotations

import cv2
import numpy as np

from obgyn.geometry.shapes import Floats, Pixels

_BEND = 0.035
"""The cost of moving a border by one row between columns."""
_THINNEST = 5


def joint_trace(
    strip: Pixels, rows: tuple[float, float], through: Floats | None = None
) -> tuple[Floats, Floats]:
    """The upper and lower border's row in each column of a strip through which the band runs left to right.

    `rows` is where the band is expected. Borders may leave it, at a cost. They must enclose the point `through`.
    """
    height, width = strip.shape
    blurred: Floats = np.asarray(
        cv2.GaussianBlur(strip.astype(np.float32), (0, 0), 1.0, sigmaY=1.0)
    )
    grey: Floats = (blurred / max(float(np.percentile(blurred, 98)), 1)) ** 0.75
    slope = np.gradient(grey, axis=0) * 4
    total = np.cumsum(grey, axis=0)
    index = np.arange(height, dtype=np.float32)
    thickness = index[None, :] - index[:, None]
    fixed = np.where(thickness >= _THINNEST, 0, 1e3).astype(np.float32)
    outside = np.maximum(np.maximum(rows[0] - index, index - rows[1]), 0) * 0.05
    fixed += outside[:, None] + outside[None, :]
    # A bright line between the two borders means that they belong to different gaps.
    rises = np.cumsum(np.maximum(slope - 0.05, 0), axis=0) / 4
    falls = np.cumsum(np.maximum(-slope - 0.05, 0), axis=0) / 4
    costs = np.empty((width, height, height), np.float32)
    for x in range(width):
        between = np.minimum(
            rises[None, :, x] - rises[:, None, x], falls[None, :, x] - falls[:, None, x]
        )
        inside = (total[None, :, x] - total[:, None, x]) / np.maximum(thickness, 1)
        cost = slope[:, None, x] - slope[None, :, x] + 0.8 * inside + 1.5 * between + fixed
        if through is not None and abs(x - through[0]) < 3:
            cost += 100 * ((index[:, None] > through[1]) | (index[None, :] < through[1]))
        costs[x] = cost + _cheapest_arrival(costs[x - 1]) if x else cost
    path = [np.unravel_index(np.argmin(costs[-1]), fixed.shape)]
    for x in range(width - 2, -1, -1):
        upper, lower = path[-1]
        moves = _BEND * ((index[:, None] - upper) ** 2 + (index[None, :] - lower) ** 2)
        path.append(np.unravel_index(np.argmin(costs[x] + moves), fixed.shape))
    uppers, lowers = np.array(path[::-1], float).T
    return uppers, lowers


def _cheapest_arrival(cost: Floats) -> Floats:
    for _axis in range(2):
        best = cost.copy()
        for move in (1, 2):
            np.minimum(best[move:], cost[:-move] + _BEND * move**2, out=best[move:])
            np.minimum(best[:-move], cost[move:] + _BEND * move**2, out=best[:-move])
        cost = best.T
    return cost
