"""A simulated transthalamic plane."""

from __future__ import annotations

import math

import numpy as np

from obgyn.geometry.shapes import XY, Ellipse, Pixels
from obgyn.phantoms.ultrasound import blotches, bump, grid_mm, in_fan, speckled, step


def head_phantom(
    bpd_mm: float = 54,
    ofd_mm: float = 68,
    degrees: float = 12,
    mm_per_px: XY = (0.16, 0.16),
    size: tuple[int, int] = (800, 600),
    centre: XY = (0.5, 0.52),
    seed: int = 0,
) -> tuple[Pixels, Ellipse]:
    """The picture, and the outer edge of its skull in pixels. `centre` is a share of the picture."""
    rng = np.random.default_rng(seed)
    where = grid_mm(size, mm_per_px)
    a, b, angle = ofd_mm / 2, bpd_mm / 2, math.radians(degrees)
    skull = Ellipse.from_axes(np.multiply(size, mm_per_px) * centre, a, b, angle)
    outside = skull.distances(where)
    u, v = np.moveaxis((where - skull.centre) @ np.linalg.inv(skull.radii), -1, 0)
    across, down = np.moveaxis(where - skull.centre, -1, 0)
    facing = np.abs(down) / np.maximum(np.hypot(across, down), 1e-6)
    bone = 0.065 * b

    def blob(at_u: float, at_v: float, half_u: float, half_v: float) -> np.ndarray:
        return step(np.hypot((u - at_u) / half_u, (np.abs(v) - at_v) / half_v) - 1, 0.25)

    wall = 0.34 + 0.07 * blotches(rng, outside.shape, 90, 14)
    fluid = step(
        outside - b * (0.2 + 0.16 * blotches(rng, outside.shape, 160, 160) + 0.4 * (1 - facing)),
        1.0,
    )
    echo = wall * (1 - 0.88 * fluid) + 0.2 * step(outside - 0.05 * b, 0.4)
    brain = 0.13 + 0.035 * blotches(rng, outside.shape, 30, 12) + 0.05 * v
    brain += 0.5 * bump(v, 0.018) * (np.abs(u - 0.3) > 0.12) * (1 - 0.6 * bump(u + 0.1, 0.2))
    brain += 0.35 * bump(np.abs(v) - 0.07, 0.016) * bump(u - 0.3, 0.12) + 0.3 * blob(
        -0.45, 0.36, 0.17, 0.09
    ) * (v > 0)
    brain += 0.25 * bump(v - 0.62 - 0.5 * (u - 0.1) ** 2, 0.025) * bump(u - 0.1, 0.25)
    brain += 0.12 * blob(-0.15, 0.14, 0.27, 0.21) - 0.15 * blob(-0.1, 0.13, 0.18, 0.13)
    interior = step(outside, 0.25)
    echo = echo * (1 - interior) + np.maximum(brain, 0.02) * interior
    sutures = 1 - 0.7 * bump(np.abs(u) - 0.62, 0.03) - 0.6 * bump(v, 0.08)
    echo += interior * step(-outside - bone, 0.35) * (0.3 + 0.6 * facing**2) * sutures
    echo *= 1 - 0.6 * bump(np.abs(across) / a - 0.97 - 0.25 * down / b, 0.12) * step(-down, 3)
    return in_fan(speckled(rng, echo)), Ellipse.of(skull.array / mm_per_px)
