"""Find the ultrasound picture inside a scanner's screen."""

from __future__ import annotations

import cv2
import numpy as np

from obgyn.geometry.shapes import Box, Pixels

_WORKING_SIDE = 160
_ABOVE_BACKGROUND = 4


def scan_area(frame: Pixels) -> Box:
    """The box around the echoes, or the whole frame when none stand out.

    Text, rulers and grey bars are thin, and banners and panels are flat. Echoes are neither.
    """
    height, width = frame.shape
    step = max(1, round(max(height, width) / _WORKING_SIDE))
    # Skipping pixels, unlike averaging them, keeps the background between letters.
    small = np.ascontiguousarray(frame[::step, ::step])
    square = np.ones((3, 3), np.uint8)
    background = np.percentile(small, 2)
    textured = cv2.morphologyEx(small, cv2.MORPH_GRADIENT, square) > 0
    echoes = ((small > background + _ABOVE_BACKGROUND) & textured).astype(np.uint8)
    solid = cv2.morphologyEx(echoes, cv2.MORPH_OPEN, np.ones((5, 5), np.uint8), borderValue=0)
    _, _, stats, _ = cv2.connectedComponentsWithStats(solid, connectivity=4)
    blobs = np.asarray(stats[1:])
    if blobs[:, cv2.CC_STAT_AREA].sum() < 0.03 * small.size:
        return (0, 0, width - 1, height - 1)
    x, y, w, h, _ = blobs[blobs[:, cv2.CC_STAT_AREA] >= 0.1 * blobs[:, cv2.CC_STAT_AREA].max()].T
    return (
        max(0, int(x.min() - 1) * step),
        max(0, int(y.min() - 1) * step),
        min(width - 1, int((x + w).max()) * step),
        min(height - 1, int((y + h).max()) * step),
    )
