"""A simulated midsagittal transperineal view, and a Valsalva manoeuvre of known size to apply to any frame."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import splev, splprep
from scipy.ndimage import distance_transform_edt, gaussian_filter, map_coordinates

from obgyn.geometry.raster import fill
from obgyn.geometry.shapes import XY, Floats, Pixels
from obgyn.phantoms.ultrasound import blotches, bump, grid_mm, in_fan, speckled, step

# Corners as shares of the picture, and echo strength.
_ORGANS: dict[str, tuple[list[XY], float]] = {
    "pubis": ([(0.25, 0.17), (0.30, 0.09), (0.37, 0.08), (0.395, 0.15), (0.33, 0.22)], 0.55),
    "urethra": (
        [(0.425, 0.08), (0.46, 0.08), (0.462, 0.2), (0.45, 0.33), (0.41, 0.33), (0.425, 0.2)],
        0.07,
    ),
    "bladder": (
        [(0.24, 0.35), (0.33, 0.33), (0.44, 0.35), (0.49, 0.44), (0.45, 0.54), (0.32, 0.48)],
        0.015,
    ),
    "uterus": (
        [(0.24, 0.58), (0.36, 0.56), (0.52, 0.58), (0.55, 0.7), (0.42, 0.8), (0.27, 0.75)],
        0.19,
    ),
    "vagina": (
        [
            (0.48, 0.08),
            (0.6, 0.06),
            (0.56, 0.2),
            (0.55, 0.38),
            (0.54, 0.52),
            (0.5, 0.42),
            (0.48, 0.25),
        ],
        0.3,
    ),
    "anus": (
        [(0.66, 0.06), (0.7, 0.13), (0.66, 0.22), (0.64, 0.35), (0.57, 0.35), (0.585, 0.19)],
        0.13,
    ),
    "rectum": (
        [(0.57, 0.38), (0.66, 0.38), (0.78, 0.52), (0.83, 0.66), (0.68, 0.76), (0.58, 0.6)],
        0.13,
    ),
    "levator ani": ([(0.73, 0.19), (0.775, 0.27), (0.75, 0.37), (0.69, 0.36), (0.68, 0.27)], 0.62),
}


def pelvic_anatomy(
    size: tuple[int, int] = (640, 452), seed: int = 0
) -> tuple[Floats, dict[str, Floats]]:
    """Speckled tissue with no fan, and each organ's outline in pixels."""
    rng, shape = np.random.default_rng(seed), size[::-1]
    depth = np.linspace(0, 1, size[1])[:, None]
    echo = (0.42 - 0.36 * depth) * (
        1 + 0.16 * blotches(rng, shape, 14, 22) + 0.1 * blotches(rng, shape, 70, 50)
    )
    echo *= 1 - 0.75 * step(np.linspace(0, 1, size[0]) - 0.27 + 0.1 * depth, 0.03)
    outlines = {}
    for organ, (corners, strength) in _ORGANS.items():
        spline = splprep((np.array([*corners, corners[0]]) * size).T, s=0, per=True)[0]
        outline = outlines[organ] = np.column_stack(
            splev(np.linspace(0, 1, 48, endpoint=False), spline)
        )
        mask = np.zeros(shape, np.uint8)
        fill(mask, outline, 1)
        inside = distance_transform_edt(mask)
        own = strength * (1 + 0.2 * blotches(rng, shape, 16, 9))
        if organ == "bladder":
            own = own + 0.6 * bump(inside, 8) * np.clip((depth - 0.36) * 8, 0.2, 1)
        elif organ == "anus":
            own = own + 0.3 * bump(inside - 19, 5) + 0.3 * bump(inside, 5)
        elif organ == "rectum":
            own = own + 0.4 * bump(depth - 0.39, 0.04)
        share = gaussian_filter(mask.astype(float), 7 if organ in ("uterus", "rectum") else 2.5)
        echo = echo * (1 - share) + own * share
    return speckled(rng, echo, (1.8, 1.0), 0.35), outlines


@dataclass(frozen=True)
class Valsalva:
    """The organs swing down and back about the pubis, while the probe slips and tilts."""

    pivot: XY
    radii: tuple[float, float, float, float]
    """Tissue within the first radius stays, turns as one between the middle two, and lags beyond the last."""
    degrees: float = 20
    slip: XY = (0, 0)
    tilt_degrees: float = 0

    def _turned(self, points: Floats, effort: float) -> Floats:
        offset = (points - self.pivot) @ (1, 1j)
        degrees = (
            np.interp(np.abs(offset), self.radii, np.multiply((0, 1, 1, 0.25), self.degrees))
            + self.tilt_degrees
        )
        offset = offset * np.exp(-1j * effort * np.radians(degrees))
        return np.asarray(np.stack([offset.real, offset.imag], -1) + self.pivot)

    def moved(self, points: Floats, effort: float) -> Floats:
        return self._turned(points, effort) + np.multiply(self.slip, effort)

    def warped(self, frame: Floats | Pixels, effort: float) -> Floats:
        source = self._turned(
            grid_mm((frame.shape[1], frame.shape[0]), (1, 1)) - np.multiply(self.slip, effort),
            -effort,
        )
        return np.asarray(
            map_coordinates(
                frame.astype(float), source.T[::-1].swapaxes(1, 2), order=1, mode="mirror"
            )
        )


def efforts(count: int) -> Floats:
    """Rest, a push, and a hold."""
    return np.asarray(
        0.5 - 0.5 * np.cos(np.pi * np.clip((np.linspace(0, 1, count) - 0.15) / 0.65, 0, 1))
    )


def pelvic_clip(
    count: int = 30, degrees: float = 22
) -> tuple[list[Pixels], list[dict[str, Floats]]]:
    tissue, outlines = pelvic_anatomy()
    push = Valsalva((208, 66), (48, 62, 150, 235), degrees, slip=(5, 4))
    frames = [in_fan(push.warped(tissue, effort), 0.58, 0.3) for effort in efforts(count)]
    return frames, [
        {organ: push.moved(outline, effort) for organ, outline in outlines.items()}
        for effort in efforts(count)
    ]
