"""A simulated first-trimester midsagittal plane, face up, with the amnion apart from the skin.

The numbers are a drawing, made by eye: places and sizes in mm, and echo strengths from 0 to 1.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from obgyn.geometry.shapes import XY, Ellipse, Floats, Pixels
from obgyn.phantoms.ultrasound import blotches, bump, grid_mm, painted, speckled, step

_WIDTH_MM = 51
_HEIGHT_WITHOUT_NT_MM = 36
_FLUID_ECHO = 0.02
_LINE_SOFTNESS_MM = 0.09


@dataclass(frozen=True)
class _Oval:
    centre: XY
    radii: XY
    degrees: float = 0

    def outside_mm(self, pixels_mm: Floats) -> Floats:
        ellipse = Ellipse.from_axes(self.centre, *self.radii, np.radians(self.degrees))
        return ellipse.distances(pixels_mm)

    def cover(self, pixels_mm: Floats, softness_mm: float = 0.3) -> Floats:
        return step(self.outside_mm(pixels_mm), softness_mm)


_HEAD = _Oval((17, 17.2), (12.5, 11.8), -15)
_BODY = (
    _HEAD,
    _Oval((26, 13), (6.5, 6)),  # face
    _Oval((25.2, 6.3), (1.8, 1.3)),  # nose
    _Oval((30, 20), (8, 9)),  # neck
    _Oval((47, 23), (16, 8.5), -4),  # trunk
)
_BRAIN = _Oval((14, 15), (8.5, 8))
_DARK_PARTS = (
    _Oval((17.5, 17), (3.2, 2.6)),  # thalamus
    _Oval((16.5, 22.3), (3.2, 1.3), 15),  # midbrain
    _Oval((23, 23.4), (3.6, 0.9)),  # intracranial translucency
    _Oval((22.5, 26), (3, 0.6)),  # cisterna magna
)
_BRIGHT_PARTS = (
    _Oval((26, 11.6), (1.3, 3.4), -25),  # palate
    _Oval((22.8, 6.9), (1.6, 0.35), -15),  # nasal bone
    _Oval((23.5, 5.5), (1.7, 0.25), -12),  # nasal skin
    _Oval((31.3, 11), (0.9, 1.1)),  # mandible
    _Oval((22.8, 24.8), (2.6, 0.25)),  # choroid plexus of the fourth ventricle
    _Oval((22.5, 22), (2.2, 0.2)),  # back of the brainstem
    _Oval((19, 28), (4.5, 0.6), 8),  # occipital bone
)


def nuchal_phantom(nt_mm: float = 1.8, mm_per_px: XY = (0.075, 0.075), seed: int = 0) -> Pixels:
    """A picture whose band is `nt_mm` thick at its widest.

    That is the distance between the half-bright inner edges of its two lines.
    """
    rng = np.random.default_rng(seed)
    height_mm = _HEIGHT_WITHOUT_NT_MM + nt_mm
    size = (round(_WIDTH_MM / mm_per_px[0]), round(height_mm / mm_per_px[1]))
    pixels_mm = grid_mm(size, mm_per_px)
    x, y = np.moveaxis(pixels_mm, -1, 0)
    back_y = 29.5 - 0.0045 * (x - 28) ** 2
    skin_y = back_y + nt_mm * (0.25 + 0.75 * bump(x - 27, 15))

    cavity = _Oval((32, 16), (31, 17.5 + nt_mm))
    uterine_wall = step(-cavity.outside_mm(pixels_mm), 0.8)
    surroundings = _FLUID_ECHO + 0.28 * _texture(rng, x.shape, mm_per_px) * uterine_wall
    body = np.max([part.cover(pixels_mm) for part in _BODY], axis=0)
    fetus = body * step(y - back_y, 0.1)
    echo = painted(surroundings, 0.27 * _texture(rng, x.shape, mm_per_px), fetus)
    grey = speckled(rng, _with_head(echo, pixels_mm), grain_px=(4.0, 1.3), contrast=0.35)

    # The lines are drawn after the speckle, which would move their edges.
    grey = _with_band(grey, pixels_mm, back_y, skin_y)
    amnion = bump(y - skin_y - 2.2, 0.2) * bump(x - 30, 12)
    grey += 0.3 * amnion
    return np.asarray(np.clip(255 * grey, 0, 255), np.uint8)


def _texture(rng: Generator, shape: tuple[int, ...], mm_per_px: XY) -> Floats:
    return 1 + 0.25 * blotches(rng, shape, 1.8 / mm_per_px[0], 0.55 / mm_per_px[1])


def _with_head(echo: Floats, pixels_mm: Floats) -> Floats:
    """Add the brain and the bones, by which the plane is recognised."""
    x, y = np.moveaxis(pixels_mm, -1, 0)
    echo = echo * (1 - 0.6 * _BRAIN.cover(pixels_mm, softness_mm=1.2))
    for part in _DARK_PARTS:
        echo *= 1 - 0.85 * part.cover(pixels_mm)
    for part in _BRIGHT_PARTS:
        echo += 0.55 * part.cover(pixels_mm, softness_mm=0.18)
    skull = bump(_HEAD.outside_mm(pixels_mm) + 0.4, 0.45)
    forehead = step(x - 21, 1) * bump(y - 6, 9)
    return echo + 0.45 * skull * forehead


def _with_band(grey: Floats, pixels_mm: Floats, back_y: Floats, skin_y: Floats) -> Floats:
    """Draw the translucency between the back and the skin, with a bright line on each side."""
    x, y = np.moveaxis(pixels_mm, -1, 0)
    along_neck = step(np.abs(x - 33) - 19, 1.5)
    fluid = step(back_y - y, _LINE_SOFTNESS_MM) * step(y - skin_y, _LINE_SOFTNESS_MM)
    back_line = step(np.abs(y - back_y + 0.5) - 0.5, _LINE_SOFTNESS_MM)
    skin_line = step(np.abs(y - skin_y - 0.35) - 0.35, _LINE_SOFTNESS_MM)
    lines = 0.5 * back_line + 0.75 * skin_line
    covered = along_neck * np.clip(fluid + lines * 2, 0, 1)
    return np.asarray(grey * (1 - covered) + along_neck * (lines + _FLUID_ECHO * fluid))
