"""A simulated transthalamic plane.

The numbers are a drawing, made by eye: places, sizes, and echo strengths from 0 to 1.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from obgyn.geometry.shapes import XY, Ellipse, Floats, Pixels
from obgyn.phantoms.ultrasound import blotches, bump, grid_mm, in_fan, painted, speckled, step


@dataclass(frozen=True)
class _HeadGrid:
    """Where each pixel lies in relation to the skull."""

    half_ofd_mm: float
    half_bpd_mm: float
    outside_mm: Floats
    """From the skull's outer edge, and negative within it."""
    forward: Floats
    """Along the midline, from -1 at the occiput to 1 at the forehead."""
    sideways: Floats
    """Across the midline, from -1 at the near parietal bone to 1 at the far one."""
    right_mm: Floats
    down_mm: Floats
    """From the skull's centre, along the picture's own axes."""
    facing: Floats
    """1 where the skull faces the beam, and 0 where the beam grazes it."""

    @classmethod
    def of(cls, skull: Ellipse, bpd_mm: float, ofd_mm: float, pixels_mm: Floats) -> _HeadGrid:
        from_centre = pixels_mm - skull.centre
        forward, sideways = np.moveaxis(from_centre @ np.linalg.inv(skull.radii), -1, 0)
        right_mm, down_mm = np.moveaxis(from_centre, -1, 0)
        return cls(
            half_ofd_mm=ofd_mm / 2,
            half_bpd_mm=bpd_mm / 2,
            outside_mm=skull.distances(pixels_mm),
            forward=forward,
            sideways=sideways,
            right_mm=right_mm,
            down_mm=down_mm,
            facing=np.abs(down_mm) / np.maximum(np.hypot(right_mm, down_mm), 1e-6),
        )

    def pair(self, centre: XY, radii: XY) -> Floats:
        """An oval in each hemisphere, given as (forward, sideways)."""
        forward = (self.forward - centre[0]) / radii[0]
        sideways = (np.abs(self.sideways) - centre[1]) / radii[1]
        return step(np.hypot(forward, sideways) - 1, 0.25)


def head_phantom(
    bpd_mm: float = 54,
    ofd_mm: float = 68,
    degrees: float = 12,
    mm_per_px: XY = (0.16, 0.16),
    size: tuple[int, int] = (800, 600),
    centre: XY = (0.5, 0.52),
    seed: int = 0,
) -> tuple[Pixels, Ellipse]:
    """The picture, and its skull's outer edge in pixels. `centre` is in shares of the picture."""
    rng = np.random.default_rng(seed)
    centre_mm = np.multiply(size, mm_per_px) * centre
    skull = Ellipse.from_axes(centre_mm, ofd_mm / 2, bpd_mm / 2, math.radians(degrees))
    head = _HeadGrid.of(skull, bpd_mm, ofd_mm, grid_mm(size, mm_per_px))

    interior = step(head.outside_mm, 0.25)
    surroundings = _surroundings(rng, head)
    echo = painted(surroundings, _brain(rng, head), interior)
    echo += interior * _bone(head)
    echo *= 1 - _edge_shadows(head)
    return in_fan(speckled(rng, echo)), Ellipse.of(skull.array / mm_per_px)


def _surroundings(rng: Generator, head: _HeadGrid) -> Floats:
    """The scalp, the amniotic fluid around it, and the uterine wall."""
    shape = head.outside_mm.shape
    wall = 0.34 + 0.07 * blotches(rng, shape, 90, 14)
    fluid_depth = 0.2 + 0.16 * blotches(rng, shape, 160, 160) + 0.4 * (1 - head.facing)
    fluid = step(head.outside_mm - head.half_bpd_mm * fluid_depth, 1.0)
    scalp = step(head.outside_mm - 0.05 * head.half_bpd_mm, 0.4)
    return wall * (1 - 0.88 * fluid) + 0.2 * scalp


def _brain(rng: Generator, head: _HeadGrid) -> Floats:
    forward = head.forward
    sideways = head.sideways
    from_cavum = forward - 0.3
    tissue = 0.13 + 0.035 * blotches(rng, forward.shape, 30, 12) + 0.05 * sideways
    midline = np.where(np.abs(from_cavum) > 0.12, bump(sideways, 0.018), 0)
    falx = 0.5 * midline * (1 - 0.6 * bump(forward + 0.1, 0.2))
    cavum_walls = 0.35 * bump(np.abs(sideways) - 0.07, 0.016) * bump(from_cavum, 0.12)
    far_choroid_plexus = np.where(sideways > 0, 0.3 * head.pair((-0.45, 0.36), (0.17, 0.09)), 0)
    from_fissure = sideways - 0.62 - 0.5 * (forward - 0.1) ** 2
    sylvian_fissure = 0.25 * bump(from_fissure, 0.025) * bump(forward - 0.1, 0.25)
    around_thalami = 0.12 * head.pair((-0.15, 0.14), (0.27, 0.21))
    thalami = 0.15 * head.pair((-0.1, 0.13), (0.18, 0.13))
    bright = falx + cavum_walls + far_choroid_plexus + sylvian_fissure + around_thalami
    return np.maximum(tissue + bright - thalami, 0.02)


def _bone(head: _HeadGrid) -> Floats:
    """The skull's echo, which is strongest where it faces the beam and is broken by sutures."""
    thickness_mm = 0.065 * head.half_bpd_mm
    bone = step(-head.outside_mm - thickness_mm, 0.35)
    side_sutures = 0.7 * bump(np.abs(head.forward) - 0.62, 0.03)
    midline_sutures = 0.6 * bump(head.sideways, 0.08)
    return bone * (0.3 + 0.6 * head.facing**2) * (1 - side_sutures - midline_sutures)


def _edge_shadows(head: _HeadGrid) -> Floats:
    """The share of the echo that is lost below each end of the skull."""
    from_end = np.abs(head.right_mm) / head.half_ofd_mm - 0.97
    spread = 0.25 * head.down_mm / head.half_bpd_mm
    return 0.6 * bump(from_end - spread, 0.12) * step(-head.down_mm, 3)
