"""How a series' slices lie: their plane, and the turn that shows them as a radiologist would."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from obgyn.cases.case import Case
from obgyn.geometry.shapes import Floats
from obgyn.geometry.views import View
from obgyn.scans.scan import Source
from obgyn.tasks.uterus.parts import UterusOptions

_MIRRORING = {"left": np.eye(2), "right": np.diag([-1.0, 1.0])}
"""The mirroring that makes a picture upright, by the side on which the patient's front is."""
_MIN_EXTENT = 1e-3
"""A view around a single point still needs a size."""


@dataclass(frozen=True, eq=False)
class Stance:
    """One of a case's series, with the map between its pixels and upright physical coordinates."""

    series: Source
    first_frame: int
    """A case numbers the axial slices on from the sagittal ones."""
    plane: str
    axes: Floats
    """Pixels times this are upright: x is posterior and y inferior, or if axial, left and back."""
    in_mm: bool
    """Without a scale, upright coordinates are in widths of a pixel."""

    @classmethod
    def of(cls, case: Case, frame: int) -> Stance:
        """That of the series which holds a frame. Of a plain picture, only the user can tell it."""
        series, index = case.source.series_of(frame)
        if series.placement:
            plane: str = series.placement.plane
            turn = series.placement.upright()
        else:
            options = UterusOptions.of(case.options)
            plane = options.plane
            turn = _MIRRORING[options.anterior]
        calibration = case.calibration_of(frame)
        pixel = calibration.mm_per_px or (1.0, calibration.aspect)
        in_mm = calibration.mm_per_px is not None
        return cls(series, frame - index, plane, np.diag(pixel) @ turn, in_mm)

    @classmethod
    def by_plane(cls, case: Case) -> dict[str, Stance]:
        """That of the case's own series, and then that of its partner if it has one."""
        stances = [cls.of(case, 0)]
        if case.source.partner:
            stances.append(cls.of(case, case.source.frames))
        return {stance.plane: stance for stance in stances}

    @property
    def frames(self) -> range:
        """The case's frames that are this series' slices."""
        return range(self.first_frame, self.first_frame + self.series.frames)

    def upright(self, pixels: ArrayLike) -> Floats:
        """Pixels as upright physical coordinates."""
        return np.asarray(pixels, float) @ self.axes

    def pixels(self, upright: ArrayLike) -> Floats:
        """Upright physical coordinates as pixels."""
        return np.asarray(upright, float) @ np.linalg.inv(self.axes)

    def view(self, centre: ArrayLike, extent: float, side: int) -> View:
        """An upright square about a pixel, `extent` physical units and `side` view pixels wide."""
        axes = self.pixels(np.eye(2)) * extent / side
        return View(np.asarray(centre, float), axes, (side, side))

    def around(self, pixels: Floats, surroundings: float, side: int) -> View:
        """An upright square about some pixels, `surroundings` times as wide as they spread."""
        points = self.upright(pixels)
        centre = self.pixels((points.min(axis=0) + points.max(axis=0)) / 2)
        extent = max(surroundings * np.ptp(points, axis=0).max(), _MIN_EXTENT)
        return self.view(centre, extent, side)

    def whole(self, side: int | None = None) -> View:
        """All of a slice, upright: a square of this side, or else at its own resolution."""
        size = np.array(self.series.size)
        centre = (size - 1) / 2
        extent = np.abs(np.diag(size) @ self.axes).max(axis=0)
        if side:
            return self.view(centre, float(extent.max()), side)
        step = float(np.linalg.norm(self.axes, axis=1).min())
        width, height = np.round(extent / step).astype(int).tolist()
        return View(centre, self.pixels(np.eye(2)) * step, (width, height))
