"""Closed curves to masks."""

from __future__ import annotations

import numpy as np

from obgyn.geometry.shapes import Floats, Pixels


def fill(labels: Pixels, polygon: Floats, label: int) -> None:
    """Label the pixels whose centres lie inside a polygon.

    Pillow and OpenCV also fill the pixels that the edge touches, which fattens a small organ by a
    tenth.
    """
    height, width = labels.shape
    x0, y0 = polygon.T
    x1, y1 = np.roll(polygon, -1, axis=0).T
    top, bottom = np.clip(np.ceil([y0.min(), y0.max()]), 0, height).astype(int)

    rows = np.arange(top, bottom)[:, None]
    row, side = np.nonzero((y0 <= rows) != (y1 <= rows))
    crossing = x0[side] + (row + top - y0[side]) * (x1 - x0)[side] / (y1 - y0)[side]
    column = np.clip(np.ceil(crossing), 0, width).astype(int)

    # Along a row, each side that is crossed leads in or out.
    toggles = np.zeros((bottom - top, width + 1), np.uint8)
    np.bitwise_xor.at(toggles, (row, column), 1)
    inside = np.bitwise_xor.accumulate(toggles, axis=1)[:, :width] > 0
    labels[top:bottom][inside] = label
