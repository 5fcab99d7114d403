"""A simulated thigh, with its femur.

The numbers are a drawing, made by eye: sizes in lengths of the femur, and echoes from 0 to 1.
"""

from __future__ import annotations

import math

import numpy as np

from obgyn.geometry.shapes import XY, Pixels, Ruler
from obgyn.phantoms.ultrasound import blotches, bump, grid_mm, in_fan, painted, speckled, step

_SIZE = (800, 600)


def femur_phantom(
    length_mm: float = 38, degrees: float = -8, mm_per_px: XY = (0.12, 0.12), seed: int = 0
) -> tuple[Pixels, Ruler]:
    """The picture, and the ends of its shaft in pixels."""
    rng = np.random.default_rng(seed)
    centre_mm = np.multiply(_SIZE, mm_per_px) * (0.5, 0.42)
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    from_centre = (grid_mm(_SIZE, mm_per_px) - centre_mm) / length_mm
    along = from_centre @ (cos, sin)
    below = from_centre @ (-sin, cos)

    wall = 0.34 + 0.07 * blotches(rng, along.shape, 90, 14)
    outside_thigh = (((along / 0.85) ** 4 + ((below - 0.1) / 0.3) ** 4) ** 0.25 - 1) * 0.3
    echo = wall * (1 - 0.88 * step(outside_thigh - 0.09, 0.02))
    muscle = 0.15 + 0.04 * blotches(rng, along.shape, 60, 4) + 0.25 * bump(outside_thigh, 0.03)
    echo = painted(echo, muscle, step(outside_thigh, 0.008))
    cartilage = step(np.hypot(np.abs(along) - 0.6, below - 0.05) - 0.1, 0.015)
    echo *= 1 - 0.6 * cartilage

    between_ends = step(np.abs(along) - 0.5, 0.004)
    below_bone = below - 0.04 * (1 - 4 * along**2)
    echo *= 1 - 0.75 * between_ends * step(-below_bone, 0.03)
    flare = 1 + 2.3 * along**2
    echo = echo + 0.85 * between_ends * bump(below_bone / flare, 0.022)
    half_mm = np.multiply((cos, sin), length_mm / 2)
    ends_mm = np.array([centre_mm - half_mm, centre_mm + half_mm])
    return in_fan(speckled(rng, echo)), Ruler.of(ends_mm / mm_per_px)
