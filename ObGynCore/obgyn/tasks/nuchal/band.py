"""A band between two borders, and the close view in which it is traced."""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d

from obgyn.geometry.shapes import SQUARE, XY, Box, Floats, Pixels, slant
from obgyn.geometry.views import View
from obgyn.tasks.nuchal.joint_trace import joint_trace

_THICKNESS_IN_VIEW = 17


@dataclass(frozen=True, eq=False)
class Band:
    """Two borders with the same number of points, in frame pixels."""

    upper: Floats
    lower: Floats

    @property
    def middle(self) -> Floats:
        return (self.upper + self.lower) / 2

    @classmethod
    def seen(cls, view: View, columns: Floats, upper: Floats, lower: Floats) -> Band:
        return cls(*(view.to_frame(np.column_stack([columns, rows])) for rows in (upper, lower)))

    def rows_in(self, view: View) -> tuple[Floats, Floats]:
        """Each border's row at each column of a view, NaN past its ends."""
        rows = []
        for border in (self.upper, self.lower):
            points = view.from_frame(border)
            x, y = points[np.argsort(points[:, 0])].T
            rows.append(np.interp(np.arange(view.size[0]), x, y, np.nan, np.nan))
        return rows[0], rows[1]


@dataclass(frozen=True)
class Pose:
    """Roughly where a band lies, in physical units."""

    centre: Floats
    angle: float
    length: float
    thickness: float

    @classmethod
    def of(cls, band: Band, pixel: XY = SQUARE) -> Pose:
        middle = band.middle * pixel
        x, y = middle[-1] - middle[0]
        angle = slant(x, y)
        gaps = np.abs((band.lower - band.upper) * pixel @ (-math.sin(angle), math.cos(angle)))
        return cls(middle.mean(axis=0), angle, math.hypot(x, y), float(np.percentile(gaps, 70)))

    def view(self, size: tuple[int, int], pixel: XY = SQUARE, face_down: bool = False) -> View:
        """The band level, the fetus above it, and stretched across to one thickness whether it is thin or wide.

        So a network that traces in this view has no normal thickness to lean toward.
        """
        steps = np.diag([1.5 * self.length / size[0], self.thickness / _THICKNESS_IN_VIEW])
        return (
            View.around(self.centre / pixel, 1, size, self.angle, pixel)
            .warped(steps)
            .mirrored(False, face_down)
        )


def trace_box(frame: Pixels, box: Box, through: XY | None = None) -> Band:
    """The clearest dark band that runs through an upright box from left to right. It needs no model."""
    x0, y0, x1, y1 = box
    across = max(1.0, (y1 - y0) / 50)
    along = max(4.0, (x1 - x0) / 150)
    size = max(8, int((x1 - x0) / along)), int((y1 - y0) / across) + 24
    view = View(np.array([x0 + x1, y0 + y1]) / 2, np.diag([along, across]), size)
    strip = view.sample(np.asarray(cv2.blur(frame, (5, 1))))
    borders = joint_trace(
        strip, (10, size[1] - 11), None if through is None else view.from_frame(through)
    )
    return Band.seen(
        view, np.arange(size[0], dtype=float), *(gaussian_filter1d(rows, 1.5) for rows in borders)
    )
