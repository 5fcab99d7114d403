"""Transforms of an image's greys, which leave every edge in its place.

Greys are float32, from 0 for black to 1 for white. Every default was chosen by hand.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypeAlias

import cv2
import numpy as np
from numpy.random import Generator

from obgyn.geometry.shapes import Floats, Pixels
from obgyn.training.draws import Range, log_uniform
from obgyn.training.transforms.base import Transform

Look: TypeAlias = Transform[Floats]

WHITE = 255
_DARKEST_LIT = 1 / WHITE
"""Around the scan area, the screen is darker than this."""


def to_greys(image: Pixels) -> Floats:
    """An 8-bit image as greys from 0 to 1."""
    return image.astype(np.float32) / WHITE


def to_pixels(greys: Floats) -> Pixels:
    """Greys as an 8-bit image. What is past black or white is cut off."""
    return np.asarray(np.rint(np.clip(greys, 0, 1) * WHITE), np.uint8)


def restyled(image: Pixels, look: Look, rng: Generator) -> Pixels:
    """An 8-bit image after a transform of its greys."""
    return to_pixels(look(to_greys(image), rng))


def lit_area(greys: Floats) -> Floats:
    """1 where the scan is, and 0 on the black screen around it."""
    return np.asarray(cv2.blur(greys, (5, 5)) > _DARKEST_LIT, np.float32)


@dataclass(frozen=True)
class Gamma(Look):
    """Raise the greys to a power."""

    exponent: Range

    def __call__(self, greys: Floats, rng: Generator) -> Floats:
        return np.maximum(greys, 0) ** log_uniform(rng, *self.exponent)


@dataclass(frozen=True)
class Gain(Look):
    """Multiply all greys alike."""

    factor: Range

    def __call__(self, greys: Floats, rng: Generator) -> Floats:
        return greys * log_uniform(rng, *self.factor)


@dataclass(frozen=True)
class Brightness(Look):
    """Add the same to all greys."""

    offset: Range

    def __call__(self, greys: Floats, rng: Generator) -> Floats:
        return greys + rng.uniform(*self.offset)


@dataclass(frozen=True)
class Contrast(Look):
    """Spread the greys about middle grey."""

    factor: Range

    def __call__(self, greys: Floats, rng: Generator) -> Floats:
        return (greys - 0.5) * rng.uniform(*self.factor) + 0.5


@dataclass(frozen=True)
class Invert(Look):
    """Swap black and white."""

    def __call__(self, greys: Floats, rng: Generator) -> Floats:
        return 1 - greys


@dataclass(frozen=True)
class Blur(Look):
    """A Gaussian blur. Without `down_px`, it is as wide down as across."""

    across_px: Range = (0.4, 1.5)
    down_px: Range | None = None

    def __call__(self, greys: Floats, rng: Generator) -> Floats:
        across_px = down_px = rng.uniform(*self.across_px)
        if self.down_px is not None:
            down_px = rng.uniform(*self.down_px)
        return np.asarray(cv2.GaussianBlur(greys, (0, 0), across_px, sigmaY=down_px))


@dataclass(frozen=True)
class Sharpen(Look):
    """Unsharp masking."""

    amount: Range = (0.3, 1.5)
    radius_px: Range = (1, 3)

    def __call__(self, greys: Floats, rng: Generator) -> Floats:
        detail = greys - Blur(self.radius_px)(greys, rng)
        return greys + rng.uniform(*self.amount) * detail


@dataclass(frozen=True)
class Noise(Look):
    """White noise, everywhere or only where the scan is."""

    spread: Range
    lit_only: bool = False

    def __call__(self, greys: Floats, rng: Generator) -> Floats:
        noise = rng.standard_normal(greys.shape, np.float32) * rng.uniform(*self.spread)
        if self.lit_only:
            noise *= lit_area(greys)
        return greys + noise


@dataclass(frozen=True)
class LowResolution(Look):
    """Shrink to a share of the size, and enlarge again."""

    share: Range

    def __call__(self, greys: Floats, rng: Generator) -> Floats:
        share = rng.uniform(*self.share)
        small = cv2.resize(greys, None, fx=share, fy=share, interpolation=cv2.INTER_AREA)
        return np.asarray(cv2.resize(small, greys.shape[::-1]))
