"""How a series' slices lie: their plane, and the turn that shows them as a radiologist would."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from obgyn.cases.case import Case
from obgyn.geometry.shapes import Floats
from obgyn.geometry.views import View
from obgyn.scans.scan import Source

ANTERIOR = {"left": np.eye(2), "right": np.diag([-1.0, 1.0])}


@dataclass(frozen=True, eq=False)
class Stance:
    series: Source
    first_frame: int
    plane: str
    axes: Floats
    """Pixels times this are upright and physical: on a sagittal slice x is posterior, and y inferior."""
    in_mm: bool

    @classmethod
    def of(cls, case: Case, frame: int) -> Stance:
        (series, index), calibration = case.source.series_of(frame), case.calibration_of(frame)
        plane, turn = (
            str(case.details.get("plane", "sagittal")),
            ANTERIOR[str(case.details.get("anterior", "left"))],
        )
        if series.placement:
            plane, turn = series.placement.plane, series.placement.upright()
        pixel = calibration.mm_per_px or (1.0, calibration.aspect)
        return cls(
            series, frame - index, plane, np.diag(pixel) @ turn, calibration.mm_per_px is not None
        )

    @classmethod
    def by_plane(cls, case: Case) -> dict[str, Stance]:
        firsts = [0, case.source.frames] if case.source.partner else [0]
        return {stance.plane: stance for stance in (cls.of(case, frame) for frame in firsts)}

    @property
    def frames(self) -> range:
        return range(self.first_frame, self.first_frame + self.series.frames)

    def upright(self, pixels: ArrayLike) -> Floats:
        return np.asarray(pixels, float) @ self.axes

    def pixels(self, upright: ArrayLike) -> Floats:
        return np.asarray(upright, float) @ np.linalg.inv(self.axes)

    def view(self, centre: ArrayLike, extent: float, side: int) -> View:
        """An upright square about a pixel."""
        return View(np.asarray(centre, float), self.pixels(np.eye(2)) * extent / side, (side, side))

    def around(self, pixels: Floats, surroundings: float, side: int) -> View:
        points = self.upright(pixels)
        centre = self.pixels((points.min(axis=0) + points.max(axis=0)) / 2)
        return self.view(centre, max(surroundings * np.ptp(points, axis=0).max(), 1e-3), side)

    def whole(self, side: int | None = None) -> View:
        """All of a slice. Without `side`, at its own resolution and shape."""
        size = np.array(self.series.size)
        extent = np.abs(np.diag(size) @ self.axes).max(axis=0)
        if side:
            return self.view((size - 1) / 2, float(extent.max()), side)
        step = float(np.linalg.norm(self.axes, axis=1).min())
        width, height = np.round(extent / step).astype(int).tolist()
        return View((size - 1) / 2, self.pixels(np.eye(2)) * step, (width, height))
