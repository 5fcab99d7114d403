"""How well two closed shapes, or two sets of key points, agree."""

from __future__ import annotations

import numpy as np
from scipy.spatial.distance import directed_hausdorff

from obgyn.geometry.curves import resampled
from obgyn.geometry.raster import fill
from obgyn.geometry.shapes import XY, Drawing, Floats, Shape, bounds

_CURVE_POINTS = 720
OKS_FALL_OFF = 0.1
"""The uterus paper gives no constant. With this one, an error of 3 mm on a 70 mm uterus scores 0.91."""


def key_point_scores(found: Drawing, truth: Drawing, pixel: XY) -> dict[str, dict[str, float]]:
    """OKS = exp(−d² / 2s²k²) for each shape and for all, where s is the side of the square around the true points.

    A ruler's ends count either way round. `iou` is that of the two sets' squares.
    """

    def square(drawing: Drawing) -> tuple[Floats, float]:
        low, high = np.reshape(
            bounds(np.vstack([drawing[name].array * pixel for name in truth])), (2, 2)
        )
        return (low + high) / 2, float((high - low).max())

    (centre, side), scores, iou = square(truth), {}, 0.0
    for name, shape in truth.items():
        ways = (found[name].array, found[name].array[::-1]) if name in found else ()
        squares = (np.square((way - shape.array) * pixel).sum(axis=1) for way in ways)
        scores[name] = max(
            (float(np.exp(-each / (2 * (side * OKS_FALL_OFF) ** 2)).mean()) for each in squares),
            default=0.0,
        )
    if found.keys() >= truth.keys():
        other, own = square(found)
        shared = float(
            np.prod(np.clip((side + own) / 2 - np.abs(centre - other), 0, min(side, own)))
        )
        iou = shared / (side**2 + own**2 - shared)
    mean = np.average(
        list(scores.values()), weights=[len(shape.points) for shape in truth.values()]
    )
    return {name: {"oks": score} for name, score in scores.items()} | {
        "key points": {"oks": float(mean), "iou": iou}
    }


def overlap(
    found: Shape | None, truth: Shape, size: tuple[int, int], pixel: XY
) -> dict[str, float]:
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
