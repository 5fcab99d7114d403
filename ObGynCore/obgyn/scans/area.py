"""Find the ultrasound picture inside a scanner's screen."""

from __future__ import annotations

import cv2
import numpy as np

from obgyn.geometry.shapes import Box, Floats, Pixels, bounds

_WORKING_SIDE = 160
_ABOVE_BACKGROUND = 4


def _echoes(frame: Pixels, strips: bool = True) -> tuple[Floats, int]:
    """The hull of the large patches of echoes, as (x, y) on a coarse grid, and that grid's step.

    Text, rulers and grey bars are thin, and banners and panels are flat. Echoes are neither.
    """
    step = max(1, round(max(frame.shape) / _WORKING_SIDE))
    # Skipping pixels, unlike averaging them, keeps the background between letters.
    small = np.ascontiguousarray(frame[::step, ::step])
    square = np.ones((3, 3), np.uint8)
    background = np.percentile(small, 2)
    textured = cv2.morphologyEx(small, cv2.MORPH_GRADIENT, square) > 0
    echoes = ((small > background + _ABOVE_BACKGROUND) & textured).astype(np.uint8)
    solid = cv2.morphologyEx(echoes, cv2.MORPH_OPEN, np.ones((5, 5), np.uint8), borderValue=0)
    _, labels, stats, _ = cv2.connectedComponentsWithStats(solid, connectivity=4)
    areas = np.asarray(stats)[:, cv2.CC_STAT_AREA]
    areas[0] = 0
    if not strips:
        # Compression gives a banner the texture of echoes, but not their shape.
        _, _, widths, heights, _ = np.asarray(stats).T
        areas[(heights < 0.12 * len(small)) & (widths > 3 * heights)] = 0
    if areas.sum() < 0.03 * small.size:
        return np.empty((0, 2)), step
    large = (areas >= 0.1 * areas.max()).astype(np.uint8)[np.asarray(labels)]
    return np.asarray(cv2.convexHull(cv2.findNonZero(large)), float).reshape(-1, 2), step


def scan_area(frame: Pixels) -> Box:
    """The box around the echoes, or the whole frame when none stand out."""
    (height, width), (hull, step) = frame.shape, _echoes(frame)
    if not len(hull):
        return (0, 0, width - 1, height - 1)
    x0, y0, x1, y1 = map(int, bounds(hull))
    return (
        max(0, x0 - 1) * step,
        max(0, y0 - 1) * step,
        min(width - 1, (x1 + 1) * step),
        min(height - 1, (y1 + 1) * step),
    )


def scan_outline(frame: Pixels) -> Floats:
    """The convex outline of the echoes, which leaves out the text in a fan's corners. Empty when none stand out."""
    hull, step = _echoes(frame, strips=False)
    return hull * step
