"""How a network that draws only outlines learns from a reader's landmarks.

Landmarks follow from outlines, so each outline is bent until it gives the landmark that the reader
placed. A frame with landmarks alone borrows the shipped model's outlines for that, and only the
pixels near its landmarks are learned from.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from torch import Tensor

from obgyn.cases.hint import Hint
from obgyn.datasets.dataset import Dataset, Item
from obgyn.errors import Refusal
from obgyn.geometry.curves import nearest, resampled
from obgyn.geometry.shapes import Drawing, Floats, Outline, Shape
from obgyn.geometry.views import View
from obgyn.models import library
from obgyn.tasks.pelvic_floor.landmarks import landmarks
from obgyn.tasks.pelvic_floor.parts import ORGANS, ORIGIN
from obgyn.tasks.pelvic_floor.task import TASK
from obgyn.training.pictures import Labels, items_with
from obgyn.training.targets.base import Encoded
from obgyn.training.targets.mask import MaskTarget

LANDMARKS = {
    ORIGIN: ("pubis",),
    "proximal urethra": ("urethra",),
    "bladder neck": ("urethra", "bladder"),
    "trigone": ("bladder",),
    "lowest bladder": ("bladder",),
    "cervix": ("uterus",),
    "fundus": ("uterus",),
    "ampulla": ("rectum",),
    "puborectalis": ("levator ani",),
}
"""The landmarks that are learned, each with its own organ, and then any that is joined to it."""

_ON_THE_WALL = "trigone"
"""It may lie anywhere along the bladder's base, and so tells only where that passes."""
_OUTLINE_POINTS = 96
_ROUNDS = 2
"""Bending an outline for one landmark moves the others a little."""
_NEAR_ENOUGH_SHARE = 0.004
"""Of the picture's height: half a pixel of the network's input."""
_LEAST_REACH_SHARE = 0.08
_REACH_PER_SHIFT = 2
"""A bend fades over this share of the picture's height, or over so many times its own size."""
_LEARNED_RADIUS_SHARE = 0.09
"""Of the map's height: about 8 mm, which holds the organ's edge and both its sides."""


@dataclass(frozen=True)
class OrganTarget(MaskTarget):
    """The organs' maps. Where a pixel's shares sum to less than 1, the rest is unknown."""

    def encode(self, labels: Labels, view: View, map_size: tuple[int, int]) -> Encoded:
        """Labels that hold landmarks are known only around them, and empty ones nowhere."""
        shares, weights = super().encode(labels, view, map_size)
        if not labels.shapes:
            return Encoded.of(shares, 0)
        if not is_partial(labels.shapes):
            return Encoded(shares, weights)
        width, height = map_size
        is_known = np.zeros((height, width), bool)
        rows, columns = np.indices(is_known.shape)
        for name in labels.shapes.keys() & LANDMARKS:
            x, y = view.resized(map_size).from_frame(labels.shapes[name].array)[0]
            is_known |= np.hypot(columns - x, rows - y) < _LEARNED_RADIUS_SHARE * height
        return Encoded.of(shares * is_known, weights)

    def loss(self, logits: Tensor, values: Tensor, weights: Tensor) -> Tensor:
        """Where nothing is known, the network's own answer counts as right."""
        unknown = 1 - values.sum(1, keepdim=True)
        return super().loss(logits, values + unknown * logits.detach().softmax(1), weights)


def is_partial(shapes: Drawing) -> bool:
    """Whether shapes that `taught_shapes` gave are right only near their landmarks."""
    return not shapes.keys().isdisjoint(LANDMARKS)


def taught_shapes(item: Item, dataset: Dataset) -> Drawing:
    """An item's outlines, bent to its landmarks. Borrowed outlines come with those landmarks."""
    if _organs_of(item.shapes):
        return bent_outlines(item)
    hint = Hint(model=library.shipped(TASK.name), options=item.options)
    try:
        proposed = _organs_of(TASK.run(dataset.scan(item), hint).drawing(0))
    except Refusal:
        proposed = {}
    placed = {}
    for name in item.shapes.keys() & LANDMARKS:
        if LANDMARKS[name][0] in proposed:
            placed[name] = item.shapes[name]
    if not placed:
        return {}
    return {**bent_outlines(replace(item, shapes={**proposed, **placed})), **placed}


def outlined_items(items: Sequence[Item]) -> list[Item]:
    """The items that have outlines, with those bent to their landmarks."""
    return [replace(item, shapes=bent_outlines(item)) for item in items_with(items, *ORGANS)]


def bent_outlines(item: Item) -> Drawing:
    """An item's outlines alone, each bent so that it gives the item's landmarks."""
    organs = _organs_of(item.shapes)
    height = item.size[1] * item.pixel[1]
    for name in _ROUNDS * list(LANDMARKS):
        if name not in item.shapes or LANDMARKS[name][0] not in organs:
            continue
        wanted = item.shapes[name].array[0]
        given = _given_by(organs, name, item)
        shift = math.hypot(*(wanted - given) * item.pixel)
        if shift < _NEAR_ENOUGH_SHARE * height:
            continue
        reach = max(_LEAST_REACH_SHARE * height, _REACH_PER_SHIFT * shift)
        for organ in organs.keys() & LANDMARKS[name]:
            points = resampled(organs[organ].trace(), _OUTLINE_POINTS)
            distances = np.hypot(*((points - given) * item.pixel).T)
            holds = np.exp(-((distances / reach) ** 2))
            organs[organ] = Outline.of(points + holds[:, None] * (wanted - given))
    return organs


def _given_by(organs: Drawing, name: str, item: Item) -> Floats:
    """Where outlines put one of an item's landmarks. If nowhere, it needs no bend."""
    placed = item.shapes[name]
    if name == _ON_THE_WALL:
        wall = resampled(organs["bladder"].trace(), _OUTLINE_POINTS)
        return np.asarray(wall[nearest(wall, placed.array[0])])
    derived = landmarks(replace(item, shapes=organs).case(TASK.name), 0)
    return np.asarray(derived.get(name, placed).array[0])


def _organs_of(shapes: Drawing) -> dict[str, Shape]:
    return {name: shape for name, shape in shapes.items() if name in ORGANS}
