"""A simulated female pelvis in T2, in three dimensions, with a uterus of known size. Coordinates are LPS mm."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.ndimage import gaussian_filter, map_coordinates
from scipy.spatial.transform import Rotation

from obgyn.geometry.placement import Placement
from obgyn.geometry.shapes import Floats
from obgyn.phantoms.ultrasound import step

_FIELD_MM = 240


def _ball(where: Floats, centre: Floats | tuple[float, ...], radii: tuple[float, ...]) -> Floats:
    """About the distance from an ellipsoid."""
    scaled = (where - np.asarray(centre, np.float32)) / np.array(radii, np.float32)
    return np.asarray((np.sqrt(np.einsum("...i,...i", scaled, scaled)) - 1) * min(radii))


@dataclass(frozen=True)
class Pelvis:
    body_mm: float = 50
    cervix_mm: float = 28
    thickness_mm: float = 38
    width_mm: float = 50
    version_deg: float = 35
    """The cervix's tilt toward the front, from upright."""
    flexion_deg: float = 35
    myoma_mm: float = 0
    """The diameter of one that bulges from the front wall, or from the back wall if negative."""
    yaw_deg: float = 0
    seed: int = 0
    mixed_cervix: bool = False
    """A blotchy cervix, brighter than the body."""

    @classmethod
    def random(cls, seed: int) -> Pelvis:
        rng = np.random.default_rng(seed)
        thickness, side = rng.uniform(30, 46), rng.choice([1, 1, -1, 0])
        return cls(
            thickness * rng.uniform(1.15, 1.5),
            rng.uniform(23, 34),
            thickness,
            thickness * rng.uniform(1.1, 1.45),
            rng.uniform(5, 55) if side >= 0 else rng.uniform(-25, 15),
            side * rng.uniform(15, 80),
            rng.choice([0, 0, 1, -1]) * rng.uniform(14, 28),
            rng.uniform(-8, 8),
            seed,
            rng.random() < 0.3,
        )

    @cached_property
    def _turn(self) -> Floats:
        return np.asarray(
            Rotation.from_euler("z", self.yaw_deg, degrees=True).as_matrix(), np.float32
        )

    @cached_property
    def _axes(self) -> tuple[Floats, Floats, Floats]:
        """The isthmus, and the directions from it to the fundus and the exocervix, before the yaw."""
        body, cervix = np.radians([self.version_deg + self.flexion_deg, self.version_deg])
        up, down = (
            np.array([0, -np.sin(body), np.cos(body)]),
            np.array([0, np.sin(cervix), -np.cos(cervix)]),
        )
        isthmus = np.random.default_rng(self.seed).uniform(-6, 6, 3) - 0.3 * self.body_mm * up
        return isthmus.astype(np.float32), up.astype(np.float32), down.astype(np.float32)

    @property
    def points(self) -> Floats:
        """Fundus, isthmus and exocervix."""
        isthmus, up, down = self._axes
        return np.asarray(
            [isthmus + self.body_mm * up, isthmus, isthmus + self.cervix_mm * down] @ self._turn.T
        )

    def _parts(self, own: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """About the distances from the uterus, its myoma, its cavity and the cervical canal."""
        isthmus, up, down = self._axes
        offset, neck = own - isthmus, 0.3 * self.thickness_mm
        front = np.cross(np.array([1, 0, 0], np.float32), up)
        in_body = np.stack([offset[..., 0], offset @ front, offset @ up], axis=-1)
        half = 0.53 * self.body_mm
        body = _ball(
            in_body, (0, 0, self.body_mm - half), (self.width_mm / 2, self.thickness_mm / 2, half)
        )
        along = offset @ down
        beside = np.sqrt(np.maximum(np.einsum("...i,...i", offset, offset) - along**2, 0))
        # The cervix ends more bluntly than the fundus.
        past = np.maximum(np.maximum(along - (self.cervix_mm - 0.8 * neck), 0) / 0.8, -along)
        cervix = np.hypot(beside, np.maximum(past, 0)) - neck
        radius = abs(self.myoma_mm) / 2
        centre = (
            0,
            np.sign(self.myoma_mm) * (self.thickness_mm / 2 - 0.55 * radius),
            0.55 * self.body_mm,
        )
        myoma = _ball(in_body, centre, (radius,) * 3) if radius else np.full_like(body, 99)
        cavity = _ball(
            in_body, (0, 0, 0.4 * self.body_mm), (0.28 * self.width_mm, 3.2, 0.4 * self.body_mm)
        )
        canal = (
            np.hypot(beside, np.maximum(np.maximum(along - self.cervix_mm + 3, -along), 0)) - 1.6
        )
        return np.minimum(np.minimum(body, cervix), myoma), myoma, cavity, canal

    @cached_property
    def rulers(self) -> dict[str, Floats]:
        """The ends of the thickness and of the width, read off a fine grid."""
        isthmus, up, _ = self._axes
        front, lateral = np.cross([1, 0, 0], up), np.array([1.0, 0, 0])
        levels, reach = np.arange(0.4, 0.9, 0.01) * self.body_mm, np.arange(-45, 45, 0.05)
        grid = isthmus + levels[:, None, None] * up + reach[:, None] * front
        inside = self._parts(grid)[0] < 0
        best = inside.sum(axis=1).argmax()
        middle = isthmus + 0.47 * self.body_mm * up
        ends = {
            "thickness": grid[best][inside[best]][[0, -1]],
            "width": middle + np.outer([-0.5, 0.5], lateral) * self.width_mm,
        }
        return {name: each @ self._turn.T for name, each in ends.items()}

    @property
    def truth(self) -> dict[str, float]:
        sizes = {
            name: float(np.linalg.norm(ends[1] - ends[0])) for name, ends in self.rulers.items()
        }
        length = float(np.linalg.norm(self.points[0] - self.points[2]))
        return {"length": length, "length_3pt": self.body_mm + self.cervix_mm, **sizes}

    @cached_property
    def _blotches(self) -> Floats:
        noise = gaussian_filter(
            np.random.default_rng(self.seed).standard_normal((48, 48, 48)), 1.3, mode="wrap"
        )
        return np.asarray(noise / noise.std(), np.float32)

    def _signal(self, where: Floats) -> Floats:
        own, rng = where @ self._turn, np.random.default_rng(self.seed)
        uterus, myoma, cavity, canal = self._parts(own)
        blotches = map_coordinates(
            self._blotches, np.moveaxis(own, -1, 0) / 5, order=1, mode="grid-wrap"
        )
        isthmus, _, down = self._axes
        signal = 0.72 + 0.04 * blotches

        def paint(distance: Floats, value: float | Floats, softness: float = 0.35) -> None:
            signal[:] += step(distance, softness) * (value - signal)

        paint(
            np.maximum(4 * (0.2 - blotches), np.maximum(10 - own[..., 2], 1.5 - uterus)),
            0.33 + 0.12 * blotches,
        )
        paint(np.hypot(own[..., 0] / 3, own[..., 1] - 88 + own[..., 2] ** 2 / 260) - 9, 0.4)
        paint(np.abs(own[..., 1] + 82) - 6, 0.15)
        paint(np.abs(np.abs(own[..., 0]) - 82) - 14, 0.2)
        paint(_ball(own, (0, -58, -62), (24, 9, 16)), 0.3)
        rectum = np.maximum(_ball(own, (0, 50, -35), (17, 14, 55)), 2 - uterus)
        bladder = np.maximum(
            _ball(own, (0, -38, -36), tuple(rng.uniform(0.7, 1.2) * np.array([36, 27, 20]))),
            1 - uterus,
        )
        vagina = _ball(own, isthmus + self.cervix_mm * down + (0, 0, -26), (15, 4, 30))
        for organ, wall, inside in (
            (rectum, 0.2, 0.35 + 0.15 * blotches),
            (bladder, 0.15, 1.0),
            (vagina, 0.25, 0.5),
        ):
            paint(organ, wall)
            paint(organ + 2.5, inside)
        paint(uterus, rng.uniform(0.3, 0.45) + 0.025 * blotches)
        if self.mixed_cervix:
            paint(
                np.maximum(uterus, 2 - (own - isthmus) @ down),
                np.clip(0.52 + 0.16 * blotches, 0.1, 0.9),
                0.6,
            )
        paint(np.maximum(np.minimum(cavity - 4, canal - 5), uterus + 2), 0.16, 1.0)
        paint(np.minimum(cavity, canal), 0.85)
        paint(myoma, 0.14 + 0.03 * blotches)
        paint(-_ball(own, (0, 5, 0), (150, 108, 600)), 0.01)
        return np.asarray(signal)

    def placement(
        self, plane: str, slice_mm: float = 4, pixel_mm: float = 0.8, tilt_deg: float = 0
    ) -> tuple[Placement, int, int]:
        """A series planned on the uterus, with its side in pixels and its count of slices."""
        side, count = (
            round(_FIELD_MM / pixel_mm),
            round((100 if plane == "sagittal" else 130) / slice_mm),
        )
        axes = np.array(
            [(0, 1, 0), (0, 0, -1), (1, 0, 0)]
            if plane == "sagittal"
            else [(1, 0, 0), (0, 1, 0), (0, 0, 1)]
        )
        tilt = Rotation.from_euler("x", tilt_deg, degrees=True).as_matrix()
        steps = (self._turn @ tilt @ axes.T) * (pixel_mm, pixel_mm, slice_mm)
        origin = -steps @ ((side - 1) / 2, (side - 1) / 2, (count - 1) / 2)
        return Placement.of(np.column_stack([steps, origin])), side, count

    def _grid(self, placement: Placement, side: int, index: float) -> Floats:
        return placement.to_patient(np.dstack(np.meshgrid(range(side), range(side))), index).astype(
            np.float32
        )

    def picture(self, placement: Placement, side: int, index: int) -> np.ndarray:
        """One thick slice, with the fall-off of a surface coil and noise."""
        signal = np.mean(
            [
                self._signal(self._grid(placement, side, index + part))
                for part in (-1 / 3, 0, 1 / 3)
            ],
            axis=0,
        )
        rng, shading = np.random.default_rng([self.seed, index]), np.linspace(-1, 1, side) ** 2
        noisy = gaussian_filter(
            signal * (0.85 + 0.15 * shading) + rng.normal(0, 0.03, signal.shape), 0.5
        )
        return np.asarray(np.abs(noisy) * 900, np.uint16)

    def mask(self, placement: Placement, side: int, index: int) -> np.ndarray:
        return np.asarray(self._parts(self._grid(placement, side, index) @ self._turn)[0] < 0)

    def series(
        self, plane: str, slice_mm: float = 4, pixel_mm: float = 0.8, tilt_deg: float = 0
    ) -> tuple[np.ndarray, Placement]:
        placement, side, count = self.placement(plane, slice_mm, pixel_mm, tilt_deg)
        return np.array([self.picture(placement, side, index) for index in range(count)]), placement
