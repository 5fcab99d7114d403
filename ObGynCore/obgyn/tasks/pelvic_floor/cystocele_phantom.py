"""A simulated Valsalva manoeuvre that brings down a cystocele of known size.

The scatterers travel with the tissue, but the beam that sees them doesn't. So the speckle follows
the organs and changes as they turn and stretch, and some of it leaves the plane on every frame.
The numbers here only draw a plausible picture, and were chosen by eye. Lengths are in pixels.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.random import Generator
from scipy.interpolate import RBFInterpolator
from scipy.ndimage import map_coordinates, zoom

from obgyn.geometry.shapes import XY, Floats, Pixels
from obgyn.phantoms.ultrasound import grid_mm, in_fan, scattered
from obgyn.tasks.pelvic_floor.phantom import GRAIN_PX, SPECKLE_CONTRAST, efforts, pelvic_echo

_SIZE = (640, 452)
_GRID_SIZE = (80, 57)
"""The tissue's motion is worked out at so many places, and interpolated between them."""
_GRID_STEP_PX = ((_SIZE[0] - 1) / (_GRID_SIZE[0] - 1), (_SIZE[1] - 1) / (_GRID_SIZE[1] - 1))
_FAN = (0.64, 0.3)
"""Its half angle in radians, and its apex's distance above the picture in heights of that."""
_PROBE_AT_REST = (0, 20)
_PROBE_SLIP = (4, 46)
"""How far all the anatomy is shifted at rest, and how much further as it pushes the probe away."""

_KEPT_AT_REST = 0.98
"""The correlation of the scatterers from one frame to the next, while nothing moves."""
_PLANE_WIDTH_IN_EFFORT = 0.2
"""Over so much effort, all but 1/e of that correlation is lost as tissue leaves the plane."""
_RECEIVER_NOISE = 0.012

_PIVOT = (248, 78)
_SYMPHYSIS = (247, 51)
"""Its infero-posterior margin, which is the corner that is nearest the probe."""
_LANDMARKS: dict[str, tuple[XY, XY]] = {
    "symphysis": (_SYMPHYSIS, _SYMPHYSIS),
    "bladder neck": ((274, 154), (322, 38)),
    "proximal urethra": ((283, 95), (290, 12)),
}
"""Where each lies at rest and on Valsalva, as seen from the pubis."""
_PUBIS = ((160, 77), (192, 41), (237, 36), _PIVOT, (236, 90), (211, 99), (180, 96))
_TISSUES: dict[str, tuple[XY, XY]] = {
    "meatus": ((283, 38), (256, -8)),
    "urethra's front": ((268, 95), (280, 23)),
    "urethra's back": ((297, 95), (299, 1)),
    "neck's front": ((260, 143), (307, 43)),
    "neck's back": ((291, 148), (327, 19)),
    "trigone": ((298, 168), (352, -2)),
    "bladder's back": ((313, 199), (397, 10)),
    "bladder's far wall": ((288, 244), (390, 112)),
    "bladder's front": ((211, 149), (262, 126)),
    "bladder's apex": ((154, 158), (190, 170)),
    "bladder's dome": ((205, 217), (275, 200)),
    "introitus": ((345, 32), (335, -62)),
    "vagina": ((330, 120), (378, -34)),
    "vault": ((345, 235), (430, 70)),
    "fundus": ((200, 330), (255, 300)),
    "anal verge": ((425, 40), (445, -35)),
    "top of the anal canal": ((390, 158), (448, 34)),
    "levator": ((465, 130), (503, 68)),
    "rectum": ((460, 290), (505, 220)),
    "abdominal wall": ((40, 300), (40, 300)),
    "bowel": ((320, 460), (345, 430)),
    "sacrum": ((640, 400), (640, 400)),
}
"""The same, for other places that steer the tissue around them."""


@dataclass(frozen=True)
class PhantomFrame:
    """A frame, and what it truly shows."""

    pixels: Pixels
    outlines: dict[str, Floats]
    landmarks: dict[str, Floats]


def cystocele_clip(count: int = 48) -> list[PhantomFrame]:
    """Rest, a push and a hold, in so many frames. The motion is coarse in fewer than about 12."""
    rng = np.random.default_rng(0)
    echo, outlines = pelvic_echo(rng, _SIZE)
    for organ, points in outlines.items():
        outlines[organ] = points + _PROBE_AT_REST
    grid = grid_mm(_GRID_SIZE, _GRID_STEP_PX)
    to_rest = np.zeros_like(grid) - _PROBE_AT_REST
    scatterers = rng.standard_normal((2, *echo.shape), np.float32)

    frames = []
    for before, effort in pairwise([0.0, *efforts(count)]):
        if effort != before:
            onward = _flow(before, effort)
            outlines = {organ: points + onward(points) for organ, points in outlines.items()}
            back = _flow(effort, before)(grid.reshape(-1, 2)).reshape(grid.shape)
            to_rest = back + _interpolated(to_rest, grid + back)
        scatterers = _partly_renewed(scatterers, effort - before, rng)
        landmarks = dict(zip(_LANDMARKS, _steering_places(effort), strict=False))
        frames.append(PhantomFrame(_picture(echo, scatterers, to_rest, rng), outlines, landmarks))
    return frames


def _steering_places(effort: float) -> Floats:
    """The landmarks, the other tissues and the pubis, in the picture. All swing about the pubis."""
    paths = [*_LANDMARKS.values(), *_TISSUES.values(), *zip(_PUBIS, _PUBIS, strict=True)]
    at_rest, at_peak = (np.subtract(paths, _PIVOT) @ (1, 1j)).T
    change = np.divide(at_peak, at_rest, out=np.ones_like(at_rest), where=at_rest != 0)
    offsets = at_rest * change**effort
    origin = np.add(_PIVOT, _PROBE_AT_REST) + np.multiply(_PROBE_SLIP, effort)
    return np.asarray(origin + np.column_stack([offsets.real, offsets.imag]))


def _flow(effort: float, next_effort: float) -> RBFInterpolator:
    """Gives how far each point of the picture moves between two efforts that are near."""
    places = _steering_places(effort)
    return RBFInterpolator(places, _steering_places(next_effort) - places)


def _interpolated(shifts: Floats, points: Floats) -> Floats:
    """Shifts that are known on the grid, at any points of the picture."""
    cells = points / _GRID_STEP_PX
    where = [cells[..., 1], cells[..., 0]]
    across = map_coordinates(shifts[..., 0], where, mode="nearest")
    down = map_coordinates(shifts[..., 1], where, mode="nearest")
    return np.dstack([across, down])


def _partly_renewed(scatterers: Floats, effort_change: float, rng: Generator) -> Floats:
    kept = _KEPT_AT_REST * math.exp(-((effort_change / _PLANE_WIDTH_IN_EFFORT) ** 2))
    fresh = rng.standard_normal(scatterers.shape, np.float32)
    return np.asarray(kept * scatterers + math.sqrt(1 - kept**2) * fresh)


def _picture(echo: Floats, scatterers: Floats, to_rest: Floats, rng: Generator) -> Pixels:
    """The scan of tissue whose place at rest is `to_rest` away, on the grid."""
    width, height = _SIZE
    enlargement = np.divide(_SIZE, _GRID_SIZE)[::-1]
    columns = np.arange(width) + zoom(to_rest[..., 0], enlargement, order=1)
    rows = np.arange(height)[:, None] + zoom(to_rest[..., 1], enlargement, order=1)
    moved_echo = map_coordinates(echo, [rows, columns], order=1, mode="nearest")
    moved = scatterers[:, rows.round().astype(int) % height, columns.round().astype(int) % width]
    greys = scattered(moved_echo, moved, GRAIN_PX, SPECKLE_CONTRAST)
    noise = _RECEIVER_NOISE * rng.standard_normal(greys.shape, np.float32)
    return in_fan(greys + noise, *_FAN)
