"""Pictures of a femur, altered into what mustn't be measured as one.

Places are in lengths of the femur, from its middle. Every chance and range was chosen by hand.
"""

from __future__ import annotations

import cv2
import numpy as np
from numpy.random import Generator

from obgyn.geometry.shapes import Floats, Pixels
from obgyn.phantoms.ultrasound import bump, step
from obgyn.training.draws import any_of, smooth_noise


def as_spine(image: Pixels, ends: Floats, rng: Generator) -> Pixels:
    """Dim the bone, and lay rows of vertebrae along it, each with its shadow."""
    along, below = _places(image, ends)
    greys = image.astype(np.float32)
    near_bone = step(np.abs(along) - 0.55, 0.03) * step(np.abs(below) - 0.1, 0.02)
    bone_grey = np.percentile(greys * near_bone, 99.5)
    tissue = np.minimum(greys, cv2.blur(greys, (31, 31)) * rng.uniform(0.5, 1.1))
    greys += near_bone * (tissue - greys)

    below = below - rng.normal(0, 0.2) * along**2 - rng.normal(0, 0.015) * np.sin(7 * along)
    phase = along * rng.uniform(9, 26) + 0.12 * smooth_noise(rng, image.shape, (9, 2))
    vertebrae = bump(phase % 1 - 0.5, rng.uniform(0.22, 0.4))
    vertebrae *= step(np.abs(along) - rng.uniform(0.45, 0.8), 0.04)
    greys *= 1 - rng.uniform(0.1, 0.6) * vertebrae * step(-below, 0.02)
    for row in range(any_of(rng, (1, 2, 2, 2))):
        depth = row * rng.uniform(0.05, 0.13) * (1 + rng.normal(0, 0.6) * along)
        uneven = 1 + 0.25 * smooth_noise(rng, image.shape, (30, 6))
        echoes = vertebrae * bump(below - depth, rng.uniform(0.009, 0.025)) * uneven
        greys += bone_grey * rng.uniform(0.5, 1) * echoes
    return np.asarray(np.clip(greys, 0, 255), np.uint8)


def cut_off(image: Pixels, ends: Floats, rng: Generator) -> Pixels:
    """Black out one end of the bone, as the edge of the fan or of the picture does."""
    along, below = _places(image, ends)
    outward = along * any_of(rng, (-1, 1)) + below * rng.uniform(-0.8, 0.8)
    return np.asarray(image * (outward < rng.uniform(0.25, 0.46)), np.uint8)


def _places(image: Pixels, ends: Floats) -> tuple[Floats, Floats]:
    """How far each pixel lies along the shaft, and below it."""
    left, right = ends[np.argsort(ends[:, 0])]
    across, down = (right - left) / np.sum((right - left) ** 2)
    rows, columns = np.indices(image.shape)
    x = columns - (left[0] + right[0]) / 2
    y = rows - (left[1] + right[1]) / 2
    return x * across + y * down, y * across - x * down
