"""Several readers' shapes as one, and how well they agreed."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations
from statistics import fmean

import numpy as np

from obgyn.datasets.dataset import Item
from obgyn.datasets.imports.masks import outlines
from obgyn.datasets.labels import as_kind
from obgyn.geometry.curves import between
from obgyn.geometry.overlap import overlap
from obgyn.geometry.raster import fill
from obgyn.geometry.shapes import Drawing, Outline, Shape
from obgyn.tasks.task import Task

_GRID = 600


def consensus(task: Task, drawings: Sequence[Drawing], rule: str) -> Drawing | None:
    """None where the readers marked different things: a shape that one of them lacks, or has somewhere else.

    `intersection` is the sac paper's rule, and applies to outlines. All else gets the uterus paper's `mean`.
    """
    merged = {}
    for part in task.parts:
        shapes = [drawing[part.name] for drawing in drawings if part.name in drawing]
        if part.mask_label and 0 < len(shapes) < len(drawings):
            return None
        if len(shapes) == len(drawings):
            shape = shapes[0]
            for count, other in enumerate(shapes[1:], 2):
                shape = between(shape, other, 1 / count)
            if part.mask_label and len(set(shapes)) > 1:
                shared = _intersection(shapes)
                if shared is None:
                    return None
                shape = shared if rule == "intersection" else shape
            merged[part.name] = as_kind(shape, part)
    return merged if merged or not any(drawings) else None


def _intersection(shapes: Sequence[Shape]) -> Shape | None:
    points = np.vstack([shape.trace() for shape in shapes])
    origin, step = points.min(axis=0), np.ptp(points, axis=0).max() / (_GRID - 1)
    masks = np.zeros((len(shapes), _GRID, _GRID), np.uint8)
    for mask, shape in zip(masks, shapes, strict=True):
        fill(mask, (shape.trace() - origin) / step, 1)
    pieces = outlines(np.asarray(masks.all(axis=0)))
    return Outline.of(pieces[0].array * step + origin) if pieces else None


def agreement(task: Task, readings: Sequence[Item]) -> dict[str, float]:
    """Over each pair of readers: the mean Dice, and the mean absolute difference of the main measurements."""
    found = defaultdict(list)
    for one, other in combinations(readings, 2):
        ours, theirs = (task.sizes(item.case(task.name)) for item in (one, other))
        for name in task.headline:
            if name in ours and name in theirs and ours[name].unit == theirs[name].unit:
                difference = abs((ours[name].value or 0) - (theirs[name].value or 0))
                found[f"{name} difference, {ours[name].unit}"].append(difference)
        for part in task.parts:
            if part.mask_label and part.name in one.shapes and part.name in other.shapes:
                found["Dice"].append(
                    overlap(one.shapes[part.name], other.shapes[part.name], one.size, (1, 1))[
                        "dice"
                    ]
                )
    return {name: round(fmean(values), 4) for name, values in found.items()}
