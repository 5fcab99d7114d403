"""The losses that targets are made of. Dice, Jaccard and focal losses are MONAI's."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol

import torch
import torch.nn.functional as F
from monai.losses.dice import DiceLoss
from monai.losses.focal_loss import FocalLoss
from torch import Tensor

_PAPER_BACKGROUND_WEIGHT = 0.5
"""How much the background's Dice counts beside an organ's, in the pelvic floor recipes."""
_EDGE_LOGITS = 3.0
"""Within so many logits of a border, a map's value is judged as a distance. Chosen by hand."""


def weighted_mean(losses: Tensor, weights: Tensor) -> Tensor:
    """The mean of the losses that count. It is 0 if none does."""
    return (losses * weights).sum() / weights.sum().clamp(min=1)


def binary_cross_entropy(logits: Tensor, wanted: Tensor) -> Tensor:
    """The cross entropy of each logit on its own."""
    return F.binary_cross_entropy_with_logits(logits, wanted, reduction="none")


def near_edge(inside: Tensor) -> Tensor:
    """1 where a map of distances inside a region, in logits, is near its border; else 0."""
    return (inside.abs() < _EDGE_LOGITS).float()


class MaskLoss(Protocol):
    """Compares maps of logits with the share of each pixel that lies in each region."""

    def __call__(self, logits: Tensor, shares: Tensor, weights: Tensor, exclusive: bool) -> Tensor:
        """`weights` has one value an image. `exclusive` maps share each pixel, background first."""


@dataclass(frozen=True)
class SoftDiceLoss:
    """Dice loss on squares, which soft edges need, plus cross entropy."""

    cross_entropy_weight: float
    smoothing: float = 1.0
    """Added above and below Dice's fraction, so that an empty mask has a loss too."""

    def __call__(self, logits: Tensor, shares: Tensor, weights: Tensor, exclusive: bool) -> Tensor:
        dice_loss = DiceLoss(
            include_background=not exclusive,
            sigmoid=not exclusive,
            softmax=exclusive,
            squared_pred=True,
            smooth_nr=self.smoothing,
            smooth_dr=self.smoothing,
            reduction="none",
        )
        dice = dice_loss(logits, shares).flatten(1).mean(1)
        cross_entropy = _cross_entropy(logits, shares, exclusive)
        return weighted_mean(dice + self.cross_entropy_weight * cross_entropy, weights)


@dataclass(frozen=True)
class CrossEntropyLoss:
    """Cross entropy alone."""

    def __call__(self, logits: Tensor, shares: Tensor, weights: Tensor, exclusive: bool) -> Tensor:
        return weighted_mean(_cross_entropy(logits, shares, exclusive), weights)


@dataclass(frozen=True)
class BatchOverlapLoss:
    """The papers' Dice or Jaccard loss, over all of a batch at once, perhaps with focal loss."""

    jaccard: bool = False
    focal: bool = False

    def __call__(self, logits: Tensor, shares: Tensor, weights: Tensor, exclusive: bool) -> Tensor:
        labelled = weights > 0
        logits = logits[labelled]
        shares = shares[labelled]
        overlap_loss = DiceLoss(
            sigmoid=not exclusive,
            softmax=exclusive,
            jaccard=self.jaccard,
            batch=True,
            reduction="none",
        )
        by_map = overlap_loss(logits, shares).flatten()
        if not self.focal:
            return torch.mean(by_map)
        map_weights = torch.ones_like(by_map)
        if exclusive:
            map_weights[0] = _PAPER_BACKGROUND_WEIGHT
        focal = FocalLoss(use_softmax=exclusive)(logits, shares) * len(by_map)
        return weighted_mean(by_map, map_weights) + focal


RECIPE_LOSSES: dict[str, MaskLoss] = {
    "dice": BatchOverlapLoss(),
    "jaccard": BatchOverlapLoss(jaccard=True),
    "bce": CrossEntropyLoss(),
    "focal-dice": BatchOverlapLoss(focal=True),
}
"""By a recipe's `loss`."""


def _cross_entropy(logits: Tensor, shares: Tensor, exclusive: bool) -> Tensor:
    """Its mean over each image."""
    if exclusive:
        return F.cross_entropy(logits, shares, reduction="none").flatten(1).mean(1)
    return binary_cross_entropy(logits, shares).flatten(1).mean(1)
