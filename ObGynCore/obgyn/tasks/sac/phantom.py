"""A simulated transvaginal view of a uterus with one sac or two."""

from __future__ import annotations

import numpy as np

from obgyn.geometry.shapes import XY, Ellipse, Pixels
from obgyn.phantoms.ultrasound import blotches, bump, grid_mm, in_fan, speckled, step


def sac_phantom(
    long_mm: float = 26,
    short_mm: float = 16,
    degrees: float = 25,
    mm_per_px: XY = (0.14, 0.14),
    twins: bool = False,
) -> Pixels:
    """The picture is 98 by 76 mm. One sac lies at (49, 38) mm; twins lie 17 mm to each side of that."""
    rng = np.random.default_rng(0)
    where = grid_mm((round(98 / mm_per_px[0]), round(76 / mm_per_px[1])), mm_per_px)
    shape, angle = where.shape[:2], np.radians(degrees)
    uterus = step(Ellipse.from_axes((49, 38), 40, 27, 0.15).distances(where), 2)
    echo = (0.2 + 0.06 * blotches(rng, shape, 60, 25)) * (1 - uterus) + uterus * (
        0.29 + 0.03 * blotches(rng, shape, 25, 18)
    )
    for x in (32, 66) if twins else (49,):
        outside = Ellipse.from_axes((x, 38), long_mm / 2, short_mm / 2, angle).distances(where)
        echo += 0.26 * step(outside - 4 - 0.8 * blotches(rng, shape, 70, 70), 1.2)
        yolk = bump(Ellipse.from_axes((x - 0.2 * long_mm, 36.5), 2, 2, 0).distances(where), 0.3)
        embryo = step(
            Ellipse.from_axes(
                (x + 0.08 * long_mm, 40), 0.16 * long_mm, 0.11 * short_mm, 0.5
            ).distances(where),
            0.3,
        )
        fluid = step(outside, 0.15)
        echo = echo * (1 - fluid) + fluid * (0.02 + 0.4 * np.maximum(yolk, embryo))
    return in_fan(speckled(rng, echo, contrast=0.35), 1.15, 0.06)
