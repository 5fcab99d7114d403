"""What the training set of a shipped model declares."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar, Self

from obgyn.datasets.dataset import Dataset, Item
from obgyn.models.recipes import Schedule
from obgyn.training.examples import TrainingSet


class PublicSet(TrainingSet):
    """What one of the shipped models learned from."""

    task: ClassVar[str]
    release: ClassVar[str] = "1"
    start: ClassVar[str | None] = None
    """The shipped model to start from. Without one, the encoder starts from ImageNet."""
    schedule: ClassVar[Schedule]
    training_data: ClassVar[tuple[str, ...]]
    limits: ClassVar[tuple[str, ...]]

    @classmethod
    @abstractmethod
    def public(cls, data: Path) -> Self:
        """The set of the `train` splits under the folder of public data."""


class ShippedSet(PublicSet):
    """The same for a task's model, and how that goes on learning from a site's cases."""

    keeps_scores: ClassVar[bool] = True
    """Whether fine-tuning leaves the scores as they are, and with them what the model refuses."""

    @classmethod
    @abstractmethod
    def of(cls, dataset: Dataset, items: Sequence[Item]) -> Self:
        """The set of a site's cases, for fine-tuning."""
