"""Closed curves to masks."""

from __future__ import annotations

import numpy as np

from obgyn.geometry.shapes import Floats, Pixels


def fill(labels: Pixels, polygon: Floats, label: int) -> None:
    """Label the pixels whose centres lie inside a polygon.

    Pillow and OpenCV also fill the pixels that the edge touches, which fattens a small organ by a tenth.
    """
    height, width = labels.shape
    top, bottom = np.clip(np.ceil([polygon[:, 1].min(), polygon[:, 1].max()]), 0, height).astype(
        int
    )
    (x0, y0), (x1, y1) = polygon.T, np.roll(polygon, -1, axis=0).T
    rows = np.arange(top, bottom)[:, None]
    row, edge = np.nonzero((y0 <= rows) != (y1 <= rows))
    crossing = x0[edge] + (row + top - y0[edge]) * (x1 - x0)[edge] / (y1 - y0)[edge]
    toggles = np.zeros((bottom - top, width + 1), np.uint8)
    np.bitwise_xor.at(toggles, (row, np.clip(np.ceil(crossing), 0, width).astype(int)), 1)
    labels[top:bottom][np.bitwise_xor.accumulate(toggles, axis=1)[:, :width] > 0] = label
