"""A teacher gives a network its examples and its loss, from the public data or from a user's dataset."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, ClassVar, Generic, Self, TypeVar

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor

from obgyn.datasets.dataset import Dataset, Item
from obgyn.errors import DocumentError
from obgyn.geometry.shapes import Drawing, Floats, Pixels
from obgyn.geometry.views import View
from obgyn.models.card import Architecture
from obgyn.models.recipes import Schedule
from obgyn.training.network import Network

T = TypeVar("T")

Example = dict[str, NDArray[Any]]
"""`image`, and whatever the teacher's loss compares the outputs with."""


class TorchPredictor:
    """A network in training, behind the interface that the tasks use."""

    def __init__(self, network: Network) -> None:
        self.network = network.eval()
        self.architecture = network.architecture

    def predict(self, images: Pixels) -> tuple[Floats, Floats]:
        device = next(self.network.parameters()).device
        with torch.inference_mode():
            maps, scores = self.network(torch.from_numpy(images[:, None]).to(device, torch.float32))
        return maps.cpu().numpy(), scores.cpu().numpy()


class Teacher(ABC):
    @abstractmethod
    def example(self, rng: Generator) -> Example: ...

    @abstractmethod
    def loss(self, maps: Tensor, scores: Tensor, batch: dict[str, Tensor]) -> Tensor: ...

    def teach(self, predictor: TorchPredictor, progress: float) -> None:  # noqa: B027
        """Called at each checkpoint and on resuming: the chance to label images with the network so far."""


class ShippedTeacher(Teacher):
    """What one of the shipped models learned from, and how it goes on learning."""

    task: ClassVar[str]
    architecture: ClassVar[Architecture]
    start: ClassVar[str | None] = None
    """The shipped model to start from. Without one, the encoder starts from ImageNet."""
    schedule: ClassVar[Schedule]
    training_data: ClassVar[tuple[str, ...]]
    limits: ClassVar[tuple[str, ...]]
    keeps_scores: ClassVar[bool] = True
    """Whether fine-tuning leaves the whole-image scores as they are, and with them what the model refuses."""

    @classmethod
    @abstractmethod
    def public(cls, data: Path) -> Self:
        """From the `train` splits under the folder of public data."""

    @classmethod
    @abstractmethod
    def of(cls, dataset: Dataset, items: Sequence[Item]) -> Self: ...


class Lazy(Generic[T]):
    """Pictures that are read when they are drawn, so that a large dataset needs no more memory than a small one."""

    def __init__(self, items: Sequence[Item], load: Callable[[Item], T], needs: str = "") -> None:
        kept = [item for item in items if not needs or needs in item.shapes]
        if not kept:
            raise DocumentError(f"Too few cases have a shape named {needs} to train on.")
        self._count, self._load = len(kept), lru_cache(1500)(lambda index: load(kept[index]))

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: int) -> T:
        return self._load(index)


def seen_through(view: View, frame: Pixels, shapes: Drawing) -> tuple[Pixels, Drawing]:
    return view.sample(frame), view.drawing(shapes)


def squared(dataset: Dataset, item: Item, longest: int) -> tuple[Pixels, Drawing]:
    """An item's picture and shapes with square pixels, and no side over `longest`."""
    extent = np.multiply(item.size, item.pixel)
    step = max(min(item.pixel), extent.max() / longest)
    width, height = np.round(extent / step).astype(int).tolist()
    view = View.around(np.subtract(item.size, 1) / 2, step, (width, height), 0, item.pixel)
    return seen_through(view, dataset.scan(item).frames.first, item.shapes)
