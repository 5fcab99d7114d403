"""A simulated transvaginal view of a uterus with one sac or two.

The numbers are a drawing, made by eye: places and sizes in mm, and echo strengths from 0 to 1.
"""

from __future__ import annotations

import numpy as np

from obgyn.geometry.shapes import XY, Ellipse, Floats, Pixels
from obgyn.phantoms.ultrasound import blotches, bump, grid_mm, in_fan, painted, speckled, step

_WIDTH_MM = 98
_HEIGHT_MM = 76
_CENTRE_X_MM = _WIDTH_MM / 2
_CENTRE_Y_MM = _HEIGHT_MM / 2
_TWIN_OFFSET_MM = 17


def sac_phantom(
    long_mm: float = 26,
    short_mm: float = 16,
    degrees: float = 25,
    mm_per_px: XY = (0.14, 0.14),
    twins: bool = False,
) -> Pixels:
    """A picture of 98 by 76 mm. One sac lies at its centre, and twins 17 mm to each side."""
    rng = np.random.default_rng(0)
    size = (round(_WIDTH_MM / mm_per_px[0]), round(_HEIGHT_MM / mm_per_px[1]))
    pixels_mm = grid_mm(size, mm_per_px)
    shape = pixels_mm.shape[:2]

    pelvis = 0.2 + 0.06 * blotches(rng, shape, 60, 25)
    myometrium = 0.29 + 0.03 * blotches(rng, shape, 25, 18)
    uterus = Ellipse.from_axes((_CENTRE_X_MM, _CENTRE_Y_MM), 40, 27, 0.15)
    echo = painted(pelvis, myometrium, step(uterus.distances(pixels_mm), 2))

    centres_x_mm = [_CENTRE_X_MM]
    if twins:
        centres_x_mm = [_CENTRE_X_MM - _TWIN_OFFSET_MM, _CENTRE_X_MM + _TWIN_OFFSET_MM]
    for x_mm in centres_x_mm:
        sac = Ellipse.from_axes(
            (x_mm, _CENTRE_Y_MM), long_mm / 2, short_mm / 2, np.radians(degrees)
        )
        outside_mm = sac.distances(pixels_mm)
        decidual_ring = step(outside_mm - 4 - 0.8 * blotches(rng, shape, 70, 70), 1.2)
        echo += 0.26 * decidual_ring
        contents = _contents(pixels_mm, x_mm, long_mm, short_mm)
        echo = painted(echo, contents, step(outside_mm, 0.15))
    return in_fan(speckled(rng, echo, contrast=0.35), half_angle=1.15, apex=0.06)


def _contents(pixels_mm: Floats, x_mm: float, long_mm: float, short_mm: float) -> Floats:
    """The echo within the sac whose centre is at `x_mm`: fluid, a yolk sac and an embryo."""
    yolk_sac = Ellipse.from_axes((x_mm - 0.2 * long_mm, 36.5), 2, 2, 0)
    embryo = Ellipse.from_axes((x_mm + 0.08 * long_mm, 40), 0.16 * long_mm, 0.11 * short_mm, 0.5)
    yolk_wall = bump(yolk_sac.distances(pixels_mm), 0.3)
    embryo_body = step(embryo.distances(pixels_mm), 0.3)
    return np.asarray(0.02 + 0.4 * np.maximum(yolk_wall, embryo_body))
