"""Make one scanner's pictures look like many scanners': gain, shadows, speckle and sharpness.

Every default was chosen by hand.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from obgyn.geometry.shapes import SQUARE, Ellipse, Floats
from obgyn.training.draws import Range, smooth_noise
from obgyn.training.transforms.base import Compose, Sometimes
from obgyn.training.transforms.greys import (
    Blur,
    Brightness,
    Gain,
    Gamma,
    Look,
    Noise,
    Sharpen,
    lit_area,
)


@dataclass(frozen=True)
class UnevenGain(Look):
    """Gain that drifts across the picture, as it does with depth compensation."""

    log_spread: Range = (0.1, 0.45)
    cells: tuple[int, int] = (3, 4)

    def __call__(self, greys: Floats, rng: Generator) -> Floats:
        drift = smooth_noise(rng, greys.shape, self.cells)
        return greys * np.exp(drift * rng.uniform(*self.log_spread))


@dataclass(frozen=True)
class Shadow(Look):
    """An acoustic shadow: a dark stripe that runs down from some depth."""

    darkness: Range = (0.5, 0.95)
    width_share: Range = (0.03, 0.14)
    top_share: Range = (-0.3, 0.6)
    slope: Range = (-0.5, 0.5)
    onset_px: float = 12

    def __call__(self, greys: Floats, rng: Generator) -> Floats:
        height, width = greys.shape
        rows = np.arange(height, dtype=np.float32)[:, None]
        columns = np.arange(width, dtype=np.float32)
        middle = rng.uniform(0, width) + rng.uniform(*self.slope) * rows
        across = (columns - middle) / (width * rng.uniform(*self.width_share))
        top = rng.uniform(*self.top_share) * height
        below = np.clip((rows - top) / self.onset_px, 0, 1)
        shadow = rng.uniform(*self.darkness) * np.exp(-(across**2)) * below
        return np.asarray(greys * (1 - shadow))


@dataclass(frozen=True)
class Haze(Look):
    """Reverberation: bright clouds with level streaks."""

    brightness: Range = (0.02, 0.16)
    cloud_cells: tuple[int, int] = (5, 6)
    streak_cells_across: int = 12
    streak_height_px: int = 3
    streak_share: float = 0.4

    def __call__(self, greys: Floats, rng: Generator) -> Floats:
        clouds = smooth_noise(rng, greys.shape, self.cloud_cells)
        streak_cells = (self.streak_cells_across, len(greys) // self.streak_height_px)
        streaks = smooth_noise(rng, greys.shape, streak_cells)
        haze = np.abs(clouds + self.streak_share * streaks)
        return np.asarray(greys + lit_area(greys) * haze * rng.uniform(*self.brightness))


@dataclass(frozen=True)
class Speckle(Look):
    """Multiplied noise, whose grains are wider than they are high."""

    spread: Range = (0.04, 0.3)
    grain_width_px: Range = (1, 5)
    grain_height_px: Range = (1, 2.5)

    def __call__(self, greys: Floats, rng: Generator) -> Floats:
        height, width = greys.shape
        across = int(width / rng.uniform(*self.grain_width_px))
        down = int(height / rng.uniform(*self.grain_height_px))
        grains = smooth_noise(rng, greys.shape, (across, down))
        return greys * (1 + grains * rng.uniform(*self.spread))


class OtherScanner(Compose[Floats]):
    """All the changes between scanners. `strength`, from 0 to 1, scales the chance of each."""

    def __init__(self, strength: float = 1.0) -> None:
        super().__init__(
            Gamma(exponent=(1 - 0.45 * strength, 1 + 0.6 * strength)),
            Sometimes(0.6 * strength, UnevenGain()),
            Sometimes(0.3 * strength, Shadow()),
            Sometimes(0.3 * strength, Haze()),
            Sometimes(0.4 * strength, Blur(across_px=(0.4, 2.0), down_px=(0.3, 1.0))),
            Sometimes(0.5 * strength, Speckle()),
            Sometimes(0.2 * strength, Sharpen()),
            Sometimes(0.25 * strength, Noise(spread=(0.005, 0.04), lit_only=True)),
            Sometimes(0.2 * strength, Brightness(offset=(-0.06, 0.12))),
            Gain(factor=(0.65, 1 + 0.7 * strength)),
        )


@dataclass(frozen=True)
class BoneShadows(Look):
    """A mature skull: sound enters through a window in the middle, and both sides are in shadow.

    Lengths are in radii of the skull.
    """

    skull: Ellipse
    darkness: Range = (0.6, 0.95)
    beam_spread_radians: float = 0.45
    window_half_width: Range = (0.3, 1.1)
    window_widening: float = 0.15
    penumbra: Range = (0.15, 0.5)
    top_above_centre: Range = (0.3, 1.2)
    onset: float = 0.5
    black_level: Range = (0, 0.03)

    def __call__(self, greys: Floats, rng: Generator) -> Floats:
        height, width = greys.shape
        radius_px = float(np.mean(self.skull.semi_axes(SQUARE)))
        x = (np.arange(width) - self.skull.centre[0]) / radius_px
        y = (np.arange(height)[:, None] - self.skull.centre[1]) / radius_px
        beam = rng.normal(0, self.beam_spread_radians)
        across = x * math.cos(beam) + y * math.sin(beam)
        down = y * math.cos(beam) - x * math.sin(beam)

        right, left = rng.uniform(*self.window_half_width, 2)
        window = np.where(across > 0, right, left) * (1 + self.window_widening * down)
        aside = np.clip((np.abs(across) - window) / rng.uniform(*self.penumbra), 0, 1)
        below = np.clip((down + rng.uniform(*self.top_above_centre)) / self.onset, 0, 1)
        shadowed = greys * (1 - rng.uniform(*self.darkness) * aside * below)
        return np.asarray(np.maximum(shadowed - rng.uniform(*self.black_level), 0), np.float32)


@dataclass(frozen=True)
class CutEdge(Look):
    """Black out one side, as the edge of a narrower fan does, by up to a share of the picture."""

    deepest_share: float

    def __call__(self, greys: Floats, rng: Generator) -> Floats:
        height, width = greys.shape
        angle = rng.uniform(0, 2 * math.pi)
        x = np.linspace(-0.5, 0.5, width)
        y = np.linspace(-0.5, 0.5, height)[:, None]
        towards_cut = x * math.cos(angle) + y * math.sin(angle)
        kept = towards_cut < 0.5 - rng.uniform(0, self.deepest_share)
        return np.asarray(greys * kept)
