"""Random draws that augmentations and simulations share."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TypeAlias, TypeVar

import cv2
import numpy as np
from numpy.random import Generator

from obgyn.geometry.shapes import Floats

T = TypeVar("T")

Range: TypeAlias = tuple[float, float]
"""The lowest and the highest value of a draw."""


def happens(rng: Generator, chance: float) -> bool:
    """True with the given chance."""
    return rng.random() < chance


def log_uniform(rng: Generator, low: float, high: float) -> float:
    """A factor between `low` and `high`, where halving is as likely as doubling."""
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def any_of(rng: Generator, options: Sequence[T]) -> T:
    """One of the options, all equally likely."""
    return options[int(rng.integers(len(options)))]


def by_share(rng: Generator, shares: Mapping[T, float]) -> T:
    """One of the keys, each as likely as its share of the values."""
    return list(shares)[weighted_index(rng, np.array(list(shares.values())))]


def weighted_index(rng: Generator, weights: Floats) -> int:
    """An index into `weights`, each as likely as its share of their sum."""
    return int(rng.choice(len(weights), p=weights / weights.sum()))


def smooth_noise(rng: Generator, shape: tuple[int, ...], cells: tuple[int, int]) -> Floats:
    """Noise of about unit size that varies over so many cells across and down."""
    coarse = rng.standard_normal(cells[::-1], np.float32)
    return np.asarray(cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC))
