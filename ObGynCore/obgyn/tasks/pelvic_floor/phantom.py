"""A simulated midsagittal transperineal view, and a Valsalva manoeuvre of known size.

The numbers here only draw a plausible picture, and were chosen by eye.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.interpolate import splev, splprep
from scipy.ndimage import distance_transform_edt, gaussian_filter, map_coordinates

from obgyn.geometry.raster import fill
from obgyn.geometry.shapes import XY, Floats, Pixels
from obgyn.phantoms.ultrasound import blotches, bump, grid_mm, in_fan, speckled, step

GRAIN_PX = (1.8, 1.0)
SPECKLE_CONTRAST = 0.35
_POINTS_PER_OUTLINE = 48
_TURN_AT_RADII = (0, 1, 1, 0.25)
"""The share of a manoeuvre's angle by which tissue turns, at each of its four radii."""
_REST_SHARE = 0.15
_PUSH_SHARE = 0.65
"""The shares of a clip that the rest and the push take. The push is held for the remainder."""


@dataclass(frozen=True)
class _Organ:
    knots: list[XY]
    """Of its outline's spline, as shares of the picture's width and height."""
    echo: float
    edge_blur_px: float = 2.5


_ORGANS = {
    "pubis": _Organ(
        [(0.25, 0.17), (0.30, 0.09), (0.37, 0.08), (0.395, 0.15), (0.33, 0.22)],
        echo=0.55,
    ),
    "urethra": _Organ(
        [(0.425, 0.08), (0.46, 0.08), (0.462, 0.2), (0.45, 0.33), (0.41, 0.33), (0.425, 0.2)],
        echo=0.07,
    ),
    "bladder": _Organ(
        [(0.24, 0.35), (0.33, 0.33), (0.44, 0.35), (0.49, 0.44), (0.45, 0.54), (0.32, 0.48)],
        echo=0.015,
    ),
    "uterus": _Organ(
        [(0.24, 0.58), (0.36, 0.56), (0.52, 0.58), (0.55, 0.7), (0.42, 0.8), (0.27, 0.75)],
        echo=0.19,
        edge_blur_px=7,
    ),
    "vagina": _Organ(
        [
            (0.48, 0.08),
            (0.6, 0.06),
            (0.56, 0.2),
            (0.55, 0.38),
            (0.54, 0.52),
            (0.5, 0.42),
            (0.48, 0.25),
        ],
        echo=0.3,
    ),
    "anus": _Organ(
        [(0.66, 0.06), (0.7, 0.13), (0.66, 0.22), (0.64, 0.35), (0.57, 0.35), (0.585, 0.19)],
        echo=0.13,
    ),
    "rectum": _Organ(
        [(0.57, 0.38), (0.66, 0.38), (0.78, 0.52), (0.83, 0.66), (0.68, 0.76), (0.58, 0.6)],
        echo=0.13,
        edge_blur_px=7,
    ),
    "levator ani": _Organ(
        [(0.73, 0.19), (0.775, 0.27), (0.75, 0.37), (0.69, 0.36), (0.68, 0.27)],
        echo=0.62,
    ),
}


def pelvic_anatomy(
    size: tuple[int, int] = (640, 452), seed: int = 0
) -> tuple[Floats, dict[str, Floats]]:
    """Speckled tissue with no fan, and each organ's outline in pixels."""
    rng = np.random.default_rng(seed)
    echo, outlines = pelvic_echo(rng, size)
    return speckled(rng, echo, GRAIN_PX, SPECKLE_CONTRAST), outlines


def pelvic_echo(rng: Generator, size: tuple[int, int]) -> tuple[Floats, dict[str, Floats]]:
    """The strength of the echoes at rest, from 0 to about 1, and each organ's outline in pixels."""
    width, height = size
    shape = (height, width)
    depth = np.linspace(0, 1, height)[:, None]
    across = np.linspace(0, 1, width)

    texture = 1 + 0.16 * blotches(rng, shape, 14, 22) + 0.1 * blotches(rng, shape, 70, 50)
    pubic_shadow = step(across - 0.27 + 0.1 * depth, 0.03)
    echo = (0.42 - 0.36 * depth) * texture * (1 - 0.75 * pubic_shadow)

    outlines = {}
    for name, organ in _ORGANS.items():
        outlines[name] = _spline(organ.knots, size)
        mask = np.zeros(shape, np.uint8)
        fill(mask, outlines[name], 1)
        organ_echo: Floats = organ.echo * (1 + 0.2 * blotches(rng, shape, 16, 9))
        organ_echo = _with_bright_layers(name, organ_echo, distance_transform_edt(mask), depth)
        share = gaussian_filter(mask.astype(float), organ.edge_blur_px)
        echo = echo * (1 - share) + organ_echo * share
    return echo, outlines


def _spline(knots: list[XY], size: tuple[int, int]) -> Floats:
    closed = np.array([*knots, knots[0]]) * size
    spline = splprep(closed.T, s=0, per=True)[0]
    return np.column_stack(splev(np.linspace(0, 1, _POINTS_PER_OUTLINE, endpoint=False), spline))


def _with_bright_layers(organ: str, echo: Floats, from_edge_px: Floats, depth: Floats) -> Floats:
    if organ == "bladder":
        # The far wall is the brightest, as it lies behind fluid.
        return echo + 0.6 * bump(from_edge_px, 8) * np.clip((depth - 0.36) * 8, 0.2, 1)
    if organ == "anus":
        mucosa = bump(from_edge_px - 19, 5)
        external_sphincter = bump(from_edge_px, 5)
        return echo + 0.3 * mucosa + 0.3 * external_sphincter
    if organ == "rectum":
        gas = bump(depth - 0.39, 0.04)
        return echo + 0.4 * gas
    return echo


@dataclass(frozen=True)
class Valsalva:
    """The organs swing down and back about the pubis, while the probe slips and tilts.

    Lengths are in pixels. An effort of 0 is rest, and 1 is the full manoeuvre.
    """

    pivot: XY
    radii: tuple[float, float, float, float]
    """Tissue stays within the first, turns as one between the middle two, and lags at the last."""
    degrees: float = 20
    slip: XY = (0, 0)
    tilt_degrees: float = 0

    def moved(self, points: Floats, effort: float) -> Floats:
        """Where points of the frame at rest lie at an effort."""
        return self._turned(points, effort) + np.multiply(self.slip, effort)

    def warped(self, frame: Floats | Pixels, effort: float) -> Floats:
        """The frame at rest, as it looks at an effort."""
        height, width = frame.shape
        pixels = grid_mm((width, height), (1, 1))
        at_rest = self._turned(pixels - np.multiply(self.slip, effort), -effort)
        columns, rows = np.moveaxis(at_rest, -1, 0)
        return np.asarray(
            map_coordinates(frame.astype(float), [rows, columns], order=1, mode="mirror")
        )

    def _turned(self, points: Floats, effort: float) -> Floats:
        offset = (points - self.pivot) @ (1, 1j)
        swing_deg = np.interp(np.abs(offset), self.radii, np.multiply(_TURN_AT_RADII, self.degrees))
        offset = offset * np.exp(-1j * effort * np.radians(swing_deg + self.tilt_degrees))
        return np.asarray(np.stack([offset.real, offset.imag], -1) + self.pivot)


def efforts(count: int) -> Floats:
    """The effort on each of so many frames: rest, a push, and a hold."""
    pushed = np.clip((np.linspace(0, 1, count) - _REST_SHARE) / _PUSH_SHARE, 0, 1)
    return np.asarray(0.5 - 0.5 * np.cos(np.pi * pushed))


def pelvic_clip(
    count: int = 30, degrees: float = 22
) -> tuple[list[Pixels], list[dict[str, Floats]]]:
    """The frames of a manoeuvre that turns the urethra by `degrees`, and their true outlines."""
    tissue, at_rest = pelvic_anatomy()
    push = Valsalva(pivot=(208, 66), radii=(48, 62, 150, 235), degrees=degrees, slip=(5, 4))
    frames = []
    outlines = []
    for effort in efforts(count):
        frames.append(in_fan(push.warped(tissue, effort), 0.58, 0.3))
        outlines.append({organ: push.moved(points, effort) for organ, points in at_rest.items()})
    return frames, outlines
