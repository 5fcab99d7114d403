"""How well two closed shapes agree."""

from __future__ import annotations

import numpy as np
from scipy.spatial.distance import directed_hausdorff

from obgyn.geometry.curves import resampled
from obgyn.geometry.raster import fill
from obgyn.geometry.shapes import XY, Shape

_CURVE_POINTS = 720


def overlap(found: Shape | None, truth: Shape, size: tuple[int, int], pixel: XY) -> dict[str, float]:
    """A shape that wasn't found overlaps by 0, and has no precision or distance."""
    if found is None:
        return {"dice": 0.0, "iou": 0.0, "recall": 0.0}
    masks = np.zeros((2, *size[::-1]), np.uint8)
    for mask, shape in zip(masks, (found, truth), strict=True):
        fill(mask, shape.trace(), 1)
    both, ours, theirs = (int(np.count_nonzero(each)) for each in (masks[0] & masks[1], *masks))
    curves = [resampled(shape.trace() * pixel, _CURVE_POINTS) for shape in (found, truth)]
    return {
        "dice": 2 * both / max(1, ours + theirs),
        "iou": both / max(1, ours + theirs - both),
        "recall": both / max(1, theirs),
        "precision": both / max(1, ours),
        "hausdorff": max(directed_hausdorff(*curves)[0], directed_hausdorff(*curves[::-1])[0]),
    }
