"""Named points and the ends of rulers, learned as heat maps."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from obgyn.geometry.shapes import Floats, Point
from obgyn.geometry.views import View
from obgyn.models.decoding import POINT_SPREAD_CELLS, decode_point, decode_ruler
from obgyn.training.losses import weighted_mean
from obgyn.training.pictures import Labels
from obgyn.training.targets.base import Encoded, Target


@dataclass(frozen=True)
class PointsTarget(Target):
    """A heat map for each point, whose name is its channel's.

    Each is encoded as a blob's column, row and spread, in map pixels.
    """

    metric_name = "mean distance, px"

    def encode(self, labels: Labels, view: View, map_size: tuple[int, int]) -> Encoded:
        """A point that isn't labelled, or is out of view, teaches its map nothing."""
        map_view = view.resized(map_size)
        blobs = np.ones((len(self.channels), 3))
        weights = np.zeros(len(self.channels))
        for index, name in enumerate(self.channels):
            if name in labels.shapes:
                cells = map_view.from_frame(labels.shapes[name].array)
                blobs[index] = (*cells[0], POINT_SPREAD_CELLS)
                weights[index] = self.trust_in(labels) * _are_on_map(cells, map_size)
        return Encoded.of(blobs, weights)

    def loss(self, logits: Tensor, values: Tensor, weights: Tensor) -> Tensor:
        """The divergence of each map, as a distribution, from its blob."""
        return weighted_mean(_divergence(logits, _log_blobs(values, logits)), weights)

    def decode(self, logits: Floats, view: View) -> Labels:
        """The peak of each map."""
        points = {}
        for name, heat_map in zip(self.channels, logits, strict=True):
            points[name] = Point.of([decode_point(heat_map, view)])
        return Labels(points)

    def metric(self, found: Labels, true: Labels, view: View) -> float:
        """The mean distance from the labelled points, in the frame's pixels."""
        distances = []
        for name in true.shapes.keys() & self.channels:
            distances.append(math.dist(found.shapes[name].points[0], true.shapes[name].points[0]))
        if not distances:
            return math.nan
        return float(np.mean(distances))


@dataclass(frozen=True)
class RulerTarget(Target):
    """One heat map with a blob at each end of the ruler that is named as the target is.

    Readers click a ruler's ends in either order, so neither end has a map of its own. The ends
    must lie about six map pixels apart to be told from each other.
    """

    metric_name = "mean distance of the ends, px"

    def encode(self, labels: Labels, view: View, map_size: tuple[int, int]) -> Encoded:
        """A ruler that isn't labelled, or has an end out of view, teaches its map nothing."""
        if self.name not in labels.shapes:
            return Encoded.of(np.ones((2, 3)), 0)
        ends = view.resized(map_size).from_frame(labels.shapes[self.name].array)
        blobs = np.column_stack([ends, np.full(2, POINT_SPREAD_CELLS)])
        return Encoded.of(blobs, self.trust_in(labels) * _are_on_map(ends, map_size))

    def loss(self, logits: Tensor, values: Tensor, weights: Tensor) -> Tensor:
        """The divergence of the map, as a distribution, from the mean of both blobs."""
        both_ends = _log_blobs(values, logits).logsumexp(1, keepdim=True) - math.log(2)
        return weighted_mean(_divergence(logits, both_ends)[:, 0], weights)

    def decode(self, logits: Floats, view: View) -> Labels:
        """The ruler between the map's two peaks."""
        return Labels({self.name: decode_ruler(logits[0], view)})

    def metric(self, found: Labels, true: Labels, view: View) -> float:
        """The mean distance between the ends, paired the nearer way, in the frame's pixels."""
        if self.name not in true.shapes:
            return math.nan
        found_ends = found.shapes[self.name].array
        true_ends = true.shapes[self.name].array
        in_order = np.linalg.norm(found_ends - true_ends, axis=1).mean()
        swapped = np.linalg.norm(found_ends[::-1] - true_ends, axis=1).mean()
        return float(min(in_order, swapped))


def _are_on_map(cells: Floats, map_size: tuple[int, int]) -> bool:
    return bool(np.all(cells >= -0.5) and np.all(cells <= np.subtract(map_size, 0.5)))


def _log_blobs(blobs: Tensor, maps: Tensor) -> Tensor:
    """The logarithm of each Gaussian blob, as a distribution over the flattened map's pixels."""
    height, width = maps.shape[2:]
    column, row, spread = blobs[..., None].unbind(2)
    across = (torch.arange(width, device=maps.device) - column) / spread
    down = (torch.arange(height, device=maps.device) - row) / spread
    squares = down[..., :, None] ** 2 + across[..., None, :] ** 2
    return (-squares / 2).flatten(2).log_softmax(2)


def _divergence(logits: Tensor, log_wanted: Tensor) -> Tensor:
    """The Kullback-Leibler divergence of each map."""
    log_found = logits.flatten(2).log_softmax(2)
    return (log_wanted.exp() * (log_wanted - log_found)).sum(2)
