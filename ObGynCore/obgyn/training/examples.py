"""Training sets: torch datasets of random examples, with the heads that learn from them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from obgyn.geometry.shapes import Floats, Pixels
from obgyn.geometry.views import View
from obgyn.models.card import Architecture
from obgyn.models.predictor import Predictor
from obgyn.training.draws import any_of
from obgyn.training.pictures import Labels, Picture
from obgyn.training.targets.base import Encoded, Head, Target
from obgyn.training.transforms.base import Transform
from obgyn.training.transforms.greys import Look, restyled

Array = TypeVar("Array", Tensor, Floats)


class Example(NamedTuple):
    """An image at the network's input size, and what each head should give for it, by name."""

    image: Pixels
    wanted: Mapping[str, Encoded]


class Batch(NamedTuple):
    """Stacked examples. `values` and `weights` are by the name of a head."""

    images: Tensor
    """Shaped (n, 1, height, width), from 0 to 255."""
    values: Mapping[str, Tensor]
    weights: Mapping[str, Tensor]

    @classmethod
    def of(cls, examples: Sequence[Example]) -> Batch:
        """Stack examples."""
        images = _stacked([example.image[None] for example in examples])
        values = {}
        weights = {}
        for name in examples[0].wanted:
            own_values, own_weights = zip(*(each.wanted[name] for each in examples), strict=True)
            values[name] = _stacked(own_values)
            weights[name] = _stacked(own_weights)
        return cls(images, values, weights)

    def to(self, device: torch.device) -> Batch:
        """The same batch on a device."""
        return Batch(self.images.to(device), _on(device, self.values), _on(device, self.weights))


def _stacked(arrays: Sequence[Floats | Pixels]) -> Tensor:
    return torch.from_numpy(np.stack(arrays)).float()


def _on(device: torch.device, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {name: tensor.to(device) for name, tensor in tensors.items()}


class ExampleKey(NamedTuple):
    """All that an example follows from, so that a resumed run sees what an unbroken one would."""

    seed: int
    step: int
    place_in_batch: int


class TrainingSet(Dataset[Example], ABC):
    """An endless set of random examples for one network."""

    architecture: Architecture
    heads: Sequence[Head]
    """Their channels follow one another in the network's maps, and in its scores."""

    @abstractmethod
    def draw(self, rng: Generator) -> Example:
        """One example, which depends on nothing but the generator and the set's pictures."""

    def __getitem__(self, key: ExampleKey) -> Example:
        return self.draw(np.random.default_rng(key))

    def batches(self, seed: int, steps: range, batch_size: int) -> DataLoader[Example]:
        """A `Batch` for each of the steps."""
        keys = _batch_keys(seed, steps, batch_size)
        return DataLoader(self, batch_sampler=keys, collate_fn=Batch.of)

    def relabel(self, predictor: Predictor, progress: float) -> None:
        """Called at each check: the chance to label pictures with the network so far."""

    def example(self, image: Pixels, labels: Labels, view: View) -> Example:
        """An image that shows labels through `view`, encoded for each head that is a target."""
        wanted = {}
        for head in self.heads:
            if isinstance(head, Target):
                wanted[head.name] = head.encode(labels, view, self.architecture.map_size)
        return Example(image, wanted)

    def loss(self, outputs: Sequence[Tensor], batch: Batch) -> Tensor:
        """The weighted sum of the heads' losses. `outputs` are the maps, and then any scores."""
        losses = []
        for head, logits in split_outputs(self.heads, outputs):
            loss = head.loss(logits.float(), batch.values[head.name], batch.weights[head.name])
            losses.append(head.weight * loss)
        return torch.stack(losses).sum()


def _batch_keys(seed: int, steps: range, batch_size: int) -> Iterator[list[ExampleKey]]:
    for step in steps:
        yield [ExampleKey(seed, step, place) for place in range(batch_size)]


def split_outputs(heads: Sequence[Head], outputs: Sequence[Array]) -> Iterator[tuple[Head, Array]]:
    """Each head with its own channels of a batch's maps or scores."""
    map_start = score_start = 0
    for head in heads:
        count = len(head.channels)
        if head.reads_scores:
            yield head, outputs[1][:, score_start : score_start + count]
            score_start += count
        else:
            yield head, outputs[0][:, map_start : map_start + count]
            map_start += count


def architecture_for(
    heads: Sequence[Head],
    encoder: str,
    decoder_channels: tuple[int, ...],
    input_size: tuple[int, int],
    family: str = Architecture.family,
) -> Architecture:
    """The architecture whose maps and scores are the heads' channels."""
    maps: list[str] = []
    scores: list[str] = []
    for head in heads:
        if head.reads_scores:
            scores += head.channels
        else:
            maps += head.channels
    return Architecture(encoder, decoder_channels, tuple(maps), tuple(scores), input_size, family)


class PictureSet(TrainingSet):
    """Any labelled pictures, each shown whole, for any targets."""

    def __init__(
        self,
        pictures: Sequence[Picture],
        targets: Sequence[Target],
        architecture: Architecture,
        placement: Transform[View],
        look: Look,
    ) -> None:
        self.pictures = pictures
        self.heads = targets
        self.architecture = architecture
        self.placement = placement
        self.look = look

    def draw(self, rng: Generator) -> Example:
        """Any picture, through a view that `placement` has moved, with greys that `look` gives."""
        picture = any_of(rng, self.pictures)
        view = self.placement(View.fitting(picture.area, self.architecture.input_size), rng)
        image = restyled(view.sample(picture.frame), self.look, rng)
        return self.example(image, picture.labels, view)
