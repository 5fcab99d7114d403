"""Simulated fluid spaces, from which a network learns that not every round thing is a skull.

Every range of a draw was chosen by hand. Greys run from 0 to 255.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from obgyn.geometry.shapes import Ellipse, Floats, Pixels
from obgyn.geometry.views import View
from obgyn.training.draws import any_of, happens, smooth_noise
from obgyn.training.pictures import Picture, whole_area

_SIZE = (240, 180)
_SEPTATED_CHANCE = 0.35


class Cavity(NamedTuple):
    """A picture with a fluid space, and the ellipse that the space roughly fills."""

    picture: Picture
    ellipse: Ellipse


def with_cavity(tissue: Picture, rng: Generator) -> Cavity:
    """Set a smooth fluid space, like a cyst, bladder or heart chamber, into other tissue."""
    image = View.fitting(tissue.area, _SIZE).sample(tissue.frame)
    width, height = _SIZE
    radius = height * rng.uniform(0.15, 0.45)
    centre = np.multiply(_SIZE, rng.uniform(0.4, 0.6, 2))
    ellipse = Ellipse.from_axes(centre, radius * rng.uniform(1, 1.5), radius, rng.normal(0, 0.7))

    grid = np.dstack(np.meshgrid(np.arange(width), np.arange(height))).astype(float)
    dents = smooth_noise(rng, image.shape, (5, 4)) * radius * rng.uniform(0, 0.1)
    outside = ellipse.distances(grid) + dents
    across, down = np.moveaxis((grid - centre) / radius, -1, 0)
    grain = np.abs(1 + 0.3 * smooth_noise(rng, image.shape, (width // 3, height // 2)))

    wall_greys = rng.uniform(0, 70) * grain
    wall_px = radius * rng.uniform(0.2, 1)
    around = image + wall_greys * np.exp(-np.abs(outside) / wall_px)
    # Fluid brightens all that lies behind it, where bone would cast a shadow.
    around *= 1 + rng.uniform(0, 1.5) * np.exp(-(across**4)) * np.clip(down, 0, 1)
    fluid = _fluid(grain, down, rng)
    inside = np.clip(0.5 - outside / rng.uniform(1, 5), 0, 1)
    frame: Pixels = np.clip(around * (1 - inside) + fluid * inside, 0, 255).astype(np.uint8)
    return Cavity(Picture(frame, whole_area(frame)), ellipse)


def _fluid(grain: Floats, down: Floats, rng: Generator) -> Floats:
    """Clear or turbid fluid, with haze near the probe, and perhaps with septa."""
    turbidity = any_of(rng, (2, 25)) * rng.random()
    haze = rng.uniform(0, 30) * np.clip(-down, 0, 1)
    fluid = grain * (turbidity + haze)
    if happens(rng, _SEPTATED_CHANCE):
        from_septum = smooth_noise(rng, grain.shape, (4, 3)) / rng.uniform(0.03, 0.15)
        fluid = fluid + np.exp(-(from_septum**2)) * grain * rng.uniform(20, 90)
    return np.asarray(fluid)
