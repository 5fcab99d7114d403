"""A transform, and the ways to put transforms together.

    look = Compose(Gamma((0.7, 1.4)), Sometimes(0.3, Blur()))
    greys = look(greys, rng)

All chance comes from the generator that is passed in, so an example follows from its seed alone.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Generic, TypeVar

from numpy.random import Generator

from obgyn.training.draws import happens

T = TypeVar("T")


class Transform(ABC, Generic[T]):
    """A random change of a view, or of an image's greys."""

    @abstractmethod
    def __call__(self, value: T, rng: Generator, /) -> T:
        """A changed copy of `value`."""


class Compose(Transform[T]):
    """Several transforms, one after another. With none, it changes nothing."""

    def __init__(self, *transforms: Transform[T]) -> None:
        self.transforms = transforms

    def __call__(self, value: T, rng: Generator) -> T:
        for transform in self.transforms:
            value = transform(value, rng)
        return value


@dataclass(frozen=True)
class Sometimes(Transform[T]):
    """A transform that is applied with some chance, and else `otherwise`, if that is given."""

    chance: float
    transform: Transform[T]
    otherwise: Transform[T] | None = None

    def __call__(self, value: T, rng: Generator) -> T:
        if happens(rng, self.chance):
            return self.transform(value, rng)
        if self.otherwise is None:
            return value
        return self.otherwise(value, rng)
