"""A simulated cross-section of the abdomen, with stomach, umbilical vein and spine.

The numbers are a drawing, made by eye: places in radii of the abdomen, and echoes from 0 to 1.
"""

from __future__ import annotations

import numpy as np

from obgyn.geometry.shapes import XY, Ellipse, Floats, Pixels
from obgyn.phantoms.ultrasound import blotches, bump, grid_mm, in_fan, painted, speckled, step

_SIZE = (800, 600)
_TILT_RADIANS = 0.15


def abdomen_phantom(
    diameters_mm: XY = (56.5, 52), mm_per_px: XY = (0.16, 0.16), seed: int = 0
) -> tuple[Pixels, Ellipse]:
    """The picture, and the outer edge of its skin in pixels."""
    rng = np.random.default_rng(seed)
    centre_mm = np.multiply(_SIZE, mm_per_px) * (0.5, 0.52)
    skin = Ellipse.from_axes(centre_mm, diameters_mm[0] / 2, diameters_mm[1] / 2, _TILT_RADIANS)
    from_centre = grid_mm(_SIZE, mm_per_px) - centre_mm
    back, down = np.moveaxis(from_centre @ np.linalg.inv(skin.radii), -1, 0)
    outside = np.hypot(back, down) - 1

    def oval(centre: XY, radii: XY) -> Floats:
        return step(np.hypot((back - centre[0]) / radii[0], (down - centre[1]) / radii[1]) - 1, 0.1)

    wall = 0.34 + 0.07 * blotches(rng, back.shape, 90, 14)
    fluid_depth = 0.25 + 0.16 * blotches(rng, back.shape, 160, 160) + 0.3 * back**2
    surroundings = wall * (1 - 0.88 * step(outside - fluid_depth, 0.03))
    liver = 0.24 + 0.025 * blotches(rng, back.shape, 25, 12)
    stomach = oval((0.05, 0.5), (0.3, 0.17))
    vein = oval((-0.35, -0.03), (0.22, 0.05))
    aorta = oval((0.45, 0.06), (0.06, 0.06))
    spine = oval((0.63, 0), (0.08, 0.05)) + oval((0.82, 0.12), (0.09, 0.04))
    spine += oval((0.82, -0.12), (0.09, 0.04))
    ribs = bump(outside + 0.11, 0.03) * bump(back - 0.2, 0.45)
    body_wall = bump(outside + 0.03, 0.03) * (0.08 + 0.2 * down**2)
    body = liver * (1 - 0.92 * (stomach + vein + aorta)) + 0.5 * spine + 0.45 * ribs + body_wall
    echo = painted(surroundings, body, step(outside, 0.008))
    echo *= 1 - 0.55 * bump(back - 0.75, 0.14) * step(0.2 - down, 0.08)
    return in_fan(speckled(rng, echo)), Ellipse.of(skin.array / mm_per_px)
