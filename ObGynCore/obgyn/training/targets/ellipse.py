"""An ellipse, learned as the distance inside it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch.nn.functional as F
from torch import Tensor

from obgyn.geometry.shapes import Ellipse, Floats
from obgyn.geometry.views import View
from obgyn.models.decoding import decode_ellipse
from obgyn.training.losses import SoftDiceLoss, near_edge, weighted_mean
from obgyn.training.pictures import Labels
from obgyn.training.targets.base import Encoded, Target
from obgyn.training.targets.mask import mean_dice

_PIXELS_A_LOGIT = 2.0
"""The wanted logit is the distance inside the outline, in this many input pixels."""
_REGION_LOSS = SoftDiceLoss(cross_entropy_weight=2, smoothing=1e-5)
_EDGE_WEIGHT = 0.5
_EDGE_QUADRATIC_LOGITS = 0.2
"""An error at the edge counts by its square below this, and by its size above. Chosen by hand."""


@dataclass(frozen=True)
class EllipseTarget(Target):
    """One map, for the ellipse that is named as the target is.

    The map is linear across the outline, so that a coarse one places it to a fraction of a pixel.
    """

    metric_name = "Dice"

    def encode(self, labels: Labels, view: View, map_size: tuple[int, int]) -> Encoded:
        """A picture without the ellipse teaches this map nothing."""
        if self.name not in labels.shapes:
            return Encoded.of(np.zeros((1, *map_size[::-1])), 0)
        # Distances are taken in input pixels, and without any bend, under which it is no ellipse.
        straight = View(view.centre, view.axes, view.size)
        seen = Ellipse.of(straight.from_frame(labels.shapes[self.name].array))
        cells = straight.from_frame(view.resized(map_size).grid())
        inside = -seen.distances(cells) / _PIXELS_A_LOGIT
        return Encoded.of(inside[None], self.trust_in(labels))

    def loss(self, logits: Tensor, values: Tensor, weights: Tensor) -> Tensor:
        """The loss of the region as a mask, and of the distances near its edge."""
        region = _REGION_LOSS(logits, values.sigmoid(), weights, exclusive=False)
        near = near_edge(values).flatten(1)
        errors = F.smooth_l1_loss(logits, values, reduction="none", beta=_EDGE_QUADRATIC_LOGITS)
        edge = (errors.flatten(1) * near).sum(1) / near.sum(1).clamp(min=1)
        return region + _EDGE_WEIGHT * weighted_mean(edge, weights)

    def decode(self, logits: Floats, view: View) -> Labels:
        """The ellipse that fits the map's largest region."""
        ellipse = decode_ellipse(logits[0], view)
        if ellipse is None:
            return Labels()
        return Labels({self.name: ellipse})

    def metric(self, found: Labels, true: Labels, view: View) -> float:
        """The Dice of the two ellipses."""
        return mean_dice(found.shapes, true.shapes, {self.name: 1}, view)
