"""A band between two borders, and the close view in which it is traced."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d

from obgyn.geometry.shapes import SQUARE, XY, Floats, slant
from obgyn.geometry.views import View

_THICKNESS_IN_VIEW_PX = 17
_VIEW_LENGTH = 1.5
"""The close view shows a band this thick, and is this many times as long as the band.

The network is trained on such views.
"""
_THICKNESS_PERCENTILE = 70
"""A band's rough thickness leans to its wider part, as its ends taper. Chosen by hand."""
_DIRECTION_SMOOTHING_PARTS = 10
"""The midline's direction is smoothed over one in so many of its points. Chosen by hand."""


@dataclass(frozen=True, eq=False)
class Band:
    """Two borders with the same number of points, in frame pixels."""

    upper: Floats
    lower: Floats

    @property
    def middle(self) -> Floats:
        """The points halfway between the borders."""
        return (self.upper + self.lower) / 2

    @classmethod
    def seen(cls, view: View, columns: Floats, upper: Floats, lower: Floats) -> Band:
        """Build from each border's row at some columns of a view."""
        upper_points = view.to_frame(np.column_stack([columns, upper]))
        lower_points = view.to_frame(np.column_stack([columns, lower]))
        return cls(upper_points, lower_points)

    def rows_in(self, view: View) -> tuple[Floats, Floats]:
        """The upper and the lower border's row at each column of a view, NaN past their ends."""
        return _rows_in(view, self.upper), _rows_in(view, self.lower)


def _rows_in(view: View, border: Floats) -> Floats:
    points = view.from_frame(border)
    x, y = points[np.argsort(points[:, 0])].T
    return np.asarray(np.interp(np.arange(view.size[0]), x, y, left=np.nan, right=np.nan))


@dataclass(frozen=True, eq=False)
class Midline:
    """A band as its middle line and its extent square across that, in physical units."""

    points: Floats
    normals: Floats
    """Of unit length, toward the lower border."""
    half_thickness: Floats
    """Along each normal."""

    @classmethod
    def of(cls, band: Band, pixel: XY) -> Midline:
        """Measure a band square across, in whatever direction its borders were traced."""
        points = band.middle * pixel
        sigma = len(points) / _DIRECTION_SMOOTHING_PARTS
        tangents = gaussian_filter1d(np.gradient(points, axis=0), sigma, axis=0, mode="nearest")
        normals = tangents[:, ::-1] * (-1, 1) / np.linalg.norm(tangents, axis=1, keepdims=True)
        gaps = (band.lower - band.upper) * pixel
        across = (gaps * normals).sum(axis=1)
        return cls(points, normals * np.sign(np.median(across)), np.abs(across) / 2)

    @property
    def length(self) -> float:
        """Along the line, from end to end."""
        return float(np.linalg.norm(np.diff(self.points, axis=0), axis=1).sum())

    def band(self, above: Floats, below: Floats, pixel: XY) -> Band:
        """The band whose borders lie at these distances from the line, each point facing one."""
        upper = self.points - above[:, None] * self.normals
        lower = self.points + below[:, None] * self.normals
        return Band(upper / pixel, lower / pixel)


@dataclass(frozen=True)
class Pose:
    """Roughly where a band lies, in physical units. The angle is in radians."""

    centre: Floats
    angle: float
    length: float
    thickness: float

    @classmethod
    def of(cls, band: Band, pixel: XY = SQUARE) -> Pose:
        """The pose of the straight line between a band's ends."""
        middle = band.middle * pixel
        run_x, run_y = middle[-1] - middle[0]
        angle = slant(run_x, run_y)
        normal = (-math.sin(angle), math.cos(angle))
        gaps = np.abs((band.lower - band.upper) * pixel @ normal)
        thickness = float(np.percentile(gaps, _THICKNESS_PERCENTILE))
        return cls(middle.mean(axis=0), angle, math.hypot(run_x, run_y), thickness)

    def view(self, size: tuple[int, int], pixel: XY = SQUARE, face_down: bool = False) -> View:
        """The close view: the band level, the fetus above it.

        Thin or wide, the band is stretched across to one thickness, so a network that traces in
        this view has no normal thickness to lean toward.
        """
        step_along = _VIEW_LENGTH * self.length / size[0]
        step_across = self.thickness / _THICKNESS_IN_VIEW_PX
        level = View.around(self.centre / pixel, 1, size, self.angle, pixel)
        stretched = level.warped(np.diag([step_along, step_across]))
        return stretched.mirrored(x=False, y=face_down)
