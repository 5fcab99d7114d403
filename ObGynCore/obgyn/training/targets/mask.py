"""Regions with free outlines."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np
import torch
from monai.metrics.meandice import compute_dice
from numpy.typing import NDArray
from torch import Tensor

from obgyn.geometry.raster import fill
from obgyn.geometry.shapes import Drawing, Floats, Pixels, Shape
from obgyn.geometry.views import View
from obgyn.models.decoding import decode_outlines, region_logits
from obgyn.training.losses import MaskLoss, SoftDiceLoss
from obgyn.training.pictures import Labels
from obgyn.training.targets.base import Encoded, Target

BACKGROUND = "background"


@dataclass(frozen=True)
class MaskTarget(Target):
    """A map for each region, which learns the share of each of its pixels that lies inside.

    If the first channel is `background`, the maps share each pixel. If not, each stands alone.
    """

    mask_labels: Mapping[str, int] = field(default_factory=dict)
    """Each shape's region, counted from 1. Shapes may share one, and later ones lie on top."""
    criterion: MaskLoss = field(default=SoftDiceLoss(cross_entropy_weight=1))

    metric_name = "Dice"

    @property
    def is_exclusive(self) -> bool:
        """Whether each pixel belongs to exactly one map."""
        return self.channels[0] == BACKGROUND

    def encode(self, labels: Labels, view: View, map_size: tuple[int, int]) -> Encoded:
        """A shape that isn't labelled is taken to be absent."""
        painted = paint(labels.shapes, self.mask_labels, view)
        shares = [shrunk(painted == label, map_size) for label in self._map_labels()]
        return Encoded.of(shares, self.trust_in(labels))

    def loss(self, logits: Tensor, values: Tensor, weights: Tensor) -> Tensor:
        """The criterion's loss."""
        return self.criterion(logits, values, weights, self.is_exclusive)

    def decode(self, logits: Floats, view: View) -> Labels:
        """Each map's largest regions, one for each shape that it stands for."""
        shapes: dict[str, Shape] = {}
        for index, label in enumerate(self._map_labels()):
            names = [name for name, own in self.mask_labels.items() if own == label]
            inside = logits[index]
            if self.is_exclusive:
                inside = region_logits(logits, index)
            shapes.update(zip(names, decode_outlines(inside, view), strict=False))
        return Labels(shapes)

    def metric(self, found: Labels, true: Labels, view: View) -> float:
        """The mean Dice of the regions that are there."""
        return mean_dice(found.shapes, true.shapes, self.mask_labels, view)

    def _map_labels(self) -> range:
        """The mask label that each map stands for."""
        if self.is_exclusive:
            return range(len(self.channels))
        return range(1, len(self.channels) + 1)


def paint(shapes: Drawing, mask_labels: Mapping[str, int], view: View) -> Pixels:
    """The mask that a view shows: 0 outside every shape, and each shape's label inside it."""
    painted = np.zeros(view.size[::-1], np.uint8)
    names = [name for name in mask_labels if name in shapes]
    if not names:
        return painted
    traces = [shapes[name].trace() for name in names]
    # One call for all shapes, as a bent view is slow to invert.
    points = view.from_frame(np.vstack(traces))
    start = 0
    for name, trace in zip(names, traces, strict=True):
        fill(painted, points[start : start + len(trace)], mask_labels[name])
        start += len(trace)
    return painted


def shrunk(region: NDArray[Any], map_size: tuple[int, int]) -> Floats:
    """The mean of `region` over each pixel of a map."""
    return np.asarray(cv2.resize(region.astype(np.float32), map_size, interpolation=cv2.INTER_AREA))


def mean_dice(found: Drawing, true: Drawing, mask_labels: Mapping[str, int], view: View) -> float:
    """The mean Dice over the labels that the true mask has; NaN if it has none."""
    labels = np.unique(list(mask_labels.values()))[None, :, None, None]
    found_regions = torch.from_numpy(paint(found, mask_labels, view) == labels)
    true_regions = torch.from_numpy(paint(true, mask_labels, view) == labels)
    return float(compute_dice(found_regions, true_regions).nanmean())
