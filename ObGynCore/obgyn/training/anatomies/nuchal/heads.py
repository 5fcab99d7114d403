"""What the nuchal model's outputs learn. Every weight and constant was chosen by hand."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import torch.nn.functional as F
from torch import Tensor

from obgyn.geometry.shapes import Box, Floats
from obgyn.geometry.views import View
from obgyn.tasks.nuchal.band import Band
from obgyn.tasks.nuchal.landmarks import LANDMARKS
from obgyn.tasks.nuchal.proposer import NuchalProposer
from obgyn.training.losses import SoftDiceLoss, binary_cross_entropy, near_edge, weighted_mean
from obgyn.training.targets.base import Head
from obgyn.training.targets.classes import ClassTarget
from obgyn.training.targets.mask import MaskTarget

_FAR_OUTSIDE = -20
"""The logit of the columns past a band's ends."""
_LEAST_LOGITS_A_ROW = 1.5
_LEAST_LOGITS_ACROSS = 8
"""A thin band's edges are made steeper, so that it still spans so many logits."""
_BORDER_CROSS_ENTROPY_WEIGHT = 4
_BORDER_DISTANCE_WEIGHT = 0.3
_BORDER_QUADRATIC_LOGITS = 0.3
_PLACE_SPREAD_PX = 16
_NO_PLACE_LOGIT = -30
_LEAST_DIVISOR = 1e-3
_SMALLEST_LANDMARK_PX = 30
_FAINTEST_LANDMARK_EXPONENT = 5
"""Beyond this a blob is left at about 1e-11, as smaller floats are slow to compute with."""


@dataclass(frozen=True)
class _Borders(Head):
    """A map of the distance inside the band. Its values are those of `distance_inside`."""

    def loss(self, logits: Tensor, values: Tensor, weights: Tensor) -> Tensor:
        # Boxes end anywhere along the band, so the borders are judged only between a box's ends.
        judged = (_is_along_band(values) * weights.view(-1, 1, 1, 1)).expand_as(values)
        cross_entropy = weighted_mean(binary_cross_entropy(logits, values.sigmoid()), judged)
        errors = F.smooth_l1_loss(logits, values, reduction="none", beta=_BORDER_QUADRATIC_LOGITS)
        distance = weighted_mean(errors, judged * near_edge(values))
        return _BORDER_CROSS_ENTROPY_WEIGHT * cross_entropy + _BORDER_DISTANCE_WEIGHT * distance


@dataclass(frozen=True)
class _CaliperPlace(Head):
    """A map whose mean across the band is highest in the column where the calipers belong.

    Its values are those of `distance_inside`, and its weights those of `caliper_weights`.
    """

    def loss(self, logits: Tensor, values: Tensor, weights: Tensor) -> Tensor:
        in_band = values[:, 0].sigmoid()
        is_along = _is_along_band(values)[:, 0, 0]
        columns = (logits[:, 0] * in_band).sum(1) / in_band.sum(1).clamp(min=_LEAST_DIVISOR)
        log_chances = columns.masked_fill(is_along == 0, _NO_PLACE_LOGIT).log_softmax(1)
        wanted = weights * is_along
        total = wanted.sum(1)
        cross_entropy = -(wanted * log_chances).sum(1) / total.clamp(min=_LEAST_DIVISOR)
        return weighted_mean(cross_entropy, (total > 1).float())


def _is_along_band(inside: Tensor) -> Tensor:
    return (inside.amax(2, keepdim=True) > _FAR_OUTSIDE / 2).float()


BAND = MaskTarget("band", ("band",), criterion=SoftDiceLoss(cross_entropy_weight=4))
BORDERS = _Borders("borders", ("between borders",))
PLACE = _CaliperPlace("place", ("caliper place",), weight=0.25)
BLOBS = MaskTarget(
    "landmarks", LANDMARKS, weight=0.5, criterion=SoftDiceLoss(cross_entropy_weight=10)
)
SAGITTAL, STANDARD, FACE_DOWN = NuchalProposer.scores
PLANES = ClassTarget("planes", NuchalProposer.scores, weight=1.45)
"""Only about half of the examples have known classes, so its weight is high."""


def distance_inside(band: Band | None, map_view: View) -> Floats:
    """The distance inside the band, in logits. Columns past its ends are far outside."""
    if band is None:
        return np.full(map_view.size[::-1], _FAR_OUTSIDE, np.float32)
    upper, lower = band.rows_in(map_view)
    rows = np.arange(map_view.size[1])[:, None]
    thickest_rows = max(1.0, float(np.nanmax(lower - upper, initial=0)))
    logits_a_row = max(_LEAST_LOGITS_A_ROW, _LEAST_LOGITS_ACROSS / thickest_rows)
    inside = np.minimum(rows - upper, lower - rows) * logits_a_row
    return np.asarray(np.nan_to_num(inside, nan=_FAR_OUTSIDE).clip(min=_FAR_OUTSIDE), np.float32)


def caliper_weights(band: Band, column: float, map_view: View) -> Floats:
    """For each column of the map, how near it is to the frame's column that was measured."""
    row = np.interp(column, *band.middle.T)
    map_column = map_view.from_frame((column, row))[0]
    offsets_px = (np.arange(map_view.size[0]) - map_column) * np.linalg.norm(map_view.axes[0])
    return np.asarray(np.exp(-0.5 * (offsets_px / _PLACE_SPREAD_PX) ** 2))


def landmark_blobs(boxes: Mapping[str, Box], map_view: View) -> Floats:
    """For each landmark, a flat-topped blob the size of its box."""
    blobs = np.zeros((len(LANDMARKS), *map_view.size[::-1]), np.float32)
    grid = map_view.grid().astype(np.float32)
    for blob, name in zip(blobs, LANDMARKS, strict=True):
        if name in boxes:
            x0, y0, x1, y1 = boxes[name]
            x = (2 * grid[..., 0] - x0 - x1) / max(x1 - x0, _SMALLEST_LANDMARK_PX)
            y = (2 * grid[..., 1] - y0 - y1) / max(y1 - y0, _SMALLEST_LANDMARK_PX)
            blob[:] = np.exp(-(np.minimum(x * x + y * y, _FAINTEST_LANDMARK_EXPONENT) ** 2))
    return blobs
