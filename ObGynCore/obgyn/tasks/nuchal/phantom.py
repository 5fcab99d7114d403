"""A simulated first-trimester midsagittal plane, face up, with the amnion apart from the skin."""

from __future__ import annotations

import numpy as np

from obgyn.geometry.shapes import XY, Ellipse, Floats, Pixels
from obgyn.phantoms.ultrasound import blotches, bump, grid_mm, speckled, step


def nuchal_phantom(nt_mm: float = 1.8, mm_per_px: XY = (0.075, 0.075), seed: int = 0) -> Pixels:
    """The band is `nt_mm` thick at its widest, between the half-bright inner edges of its lines."""
    rng = np.random.default_rng(seed)
    where = grid_mm((round(51 / mm_per_px[0]), round((36 + nt_mm) / mm_per_px[1])), mm_per_px)
    x, y = np.moveaxis(where, -1, 0)

    def outside(centre: XY, a: float, b: float, degrees: float = 0) -> Floats:
        return Ellipse.from_axes(centre, a, b, np.radians(degrees)).distances(where)

    def blob(centre: XY, a: float, b: float, degrees: float = 0, softness: float = 0.3) -> Floats:
        return step(outside(centre, a, b, degrees), softness)

    def texture(grey: float) -> Floats:
        return grey * (1 + 0.25 * blotches(rng, x.shape, 1.8 / mm_per_px[0], 0.55 / mm_per_px[1]))

    back = 29.5 - 0.0045 * (x - 28) ** 2
    skin = back + nt_mm * (0.25 + 0.75 * bump(x - 27, 15))
    head = outside((17, 17.2), 12.5, 11.8, -15)
    face = np.maximum.reduce(
        [blob((26, 13), 6.5, 6), blob((25.2, 6.3), 1.8, 1.3), blob((30, 20), 8, 9)]
    )
    fetus = np.maximum.reduce([step(head, 0.3), face, blob((47, 23), 16, 8.5, -4)]) * step(
        y - back, 0.1
    )
    wall = step(-outside((32, 16), 31, 17.5 + nt_mm), 0.8)
    echo = 0.02 + texture(0.28) * wall
    echo = echo * (1 - fetus) + texture(0.27) * fetus
    echo *= 1 - 0.6 * blob((14, 15), 8.5, 8, softness=1.2)
    for cavity in (
        ((17.5, 17), 3.2, 2.6),
        ((16.5, 22.3), 3.2, 1.3, 15),
        ((23, 23.4), 3.6, 0.9),
        ((22.5, 26), 3, 0.6),
    ):
        echo *= 1 - 0.85 * blob(*cavity)
    bones = (
        ((26, 11.6), 1.3, 3.4, -25),
        ((22.8, 6.9), 1.6, 0.35, -15),
        ((23.5, 5.5), 1.7, 0.25, -12),
        ((31.3, 11), 0.9, 1.1),
    )
    lines = (((22.8, 24.8), 2.6, 0.25), ((22.5, 22), 2.2, 0.2), ((19, 28), 4.5, 0.6, 8))
    echo += 0.55 * np.sum([step(outside(*each), 0.18) for each in (*bones, *lines)], axis=0)
    echo += 0.45 * bump(head + 0.4, 0.45) * step(x - 21, 1) * bump(y - 6, 9)
    grey = speckled(rng, echo, (4.0, 1.3), 0.35)
    # The lines are drawn after the speckle, which would move their edges.
    neck = step(np.abs(x - 33) - 19, 1.5)
    fluid = step(back - y, 0.09) * step(y - skin, 0.09)
    walls = 0.5 * step(np.abs(y - back + 0.5) - 0.5, 0.09) + 0.75 * step(
        np.abs(y - skin - 0.35) - 0.35, 0.09
    )
    grey = grey * (1 - neck * np.clip(fluid + walls * 2, 0, 1)) + neck * (walls + 0.02 * fluid)
    grey += 0.3 * bump(y - skin - 2.2, 0.2) * bump(x - 30, 12)
    return np.asarray(np.clip(255 * grey, 0, 255), np.uint8)
