"""What every kind of target does."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from torch import Tensor

from obgyn.geometry.shapes import Floats
from obgyn.geometry.views import View
from obgyn.training.pictures import Labels


class Encoded(NamedTuple):
    """What one output should be for one image, and how much that counts."""

    values: Floats
    weights: Floats

    @classmethod
    def of(cls, values: ArrayLike, weights: ArrayLike) -> Encoded:
        """Both as float32."""
        return cls(np.asarray(values, np.float32), np.asarray(weights, np.float32))


@dataclass(frozen=True)
class Head(ABC):
    """Some channels of a network's output, and the loss on them."""

    name: str
    channels: tuple[str, ...]
    """Their labels, as the model's card lists them."""
    weight: float = 1.0
    """Of its loss, in the sum over all heads."""

    reads_scores: ClassVar[bool] = False
    """Whether its channels are among the whole-image scores. If not, they are maps."""

    @abstractmethod
    def loss(self, logits: Tensor, values: Tensor, weights: Tensor) -> Tensor:
        """The loss on a batch: its own channels, against the stacked fields of `Encoded`."""


@dataclass(frozen=True)
class Target(Head):
    """A head that learns labels, and whose output is read back as labels."""

    metric_name: ClassVar[str]

    @abstractmethod
    def encode(self, labels: Labels, view: View, map_size: tuple[int, int]) -> Encoded:
        """What the network should give when it is shown a labelled picture through `view`."""

    @abstractmethod
    def decode(self, logits: Floats, view: View) -> Labels:
        """What its own channels say of one image, in the frame's pixels."""

    @abstractmethod
    def metric(self, found: Labels, true: Labels, view: View) -> float:
        """How well decoded labels agree with true ones; NaN where the truth has nothing to find."""

    def trust_in(self, labels: Labels) -> float:
        """How much a picture's label for this target counts."""
        return labels.trust.get(self.name, 1.0)
