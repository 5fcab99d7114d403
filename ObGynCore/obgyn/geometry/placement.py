"""Where a stack of slices lies in the patient.

Pixels and patient coordinates convert here and nowhere else.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from obgyn.geometry.shapes import TINY, XY, Floats

XYZ: TypeAlias = tuple[float, float, float]
Plane: TypeAlias = Literal["sagittal", "axial", "coronal"]

_UPRIGHT = {
    "sagittal": ((0, 1, 0), (0, 0, -1)),
    "axial": ((1, 0, 0), (0, 1, 0)),
    "coronal": ((1, 0, 0), (0, 0, -1)),
}
"""What lies to the right and below on a radiologist's screen."""
_SAGITTAL_COSINE = 0.7
"""A series within about 45° of sagittal counts as sagittal."""
_AXIAL_COSINE = 0.5
"""An axial series is often tilted to cut the uterus square, so up to 60° still counts as one."""
_THICK_RATIO = 1.5
"""An axis this much coarser than the third is the one across the slices. Chosen by hand."""


@dataclass(frozen=True)
class Placement:
    """The first pixel's centre, and the steps to the next column, row and slice, in LPS mm."""

    origin: XYZ
    across: XYZ
    down: XYZ
    step: XYZ
    frame_of_reference: str = ""

    def __post_init__(self) -> None:
        matrix = self.matrix
        if not np.isfinite(matrix).all() or abs(np.linalg.det(matrix)) <= TINY:
            raise ValueError("the slices' positions or directions make no volume")

    @classmethod
    def of(cls, matrix: Floats, frame_of_reference: str = "") -> Placement:
        """The placement that has this `matrix`."""
        across, down, step, origin = map(tuple, matrix[:3].T.tolist())
        return cls(origin, across, down, step, frame_of_reference)

    @property
    def matrix(self) -> Floats:
        """The 4 × 4 matrix from (column, row, slice, 1) to the patient."""
        columns = np.column_stack([self.across, self.down, self.step, self.origin])
        return np.vstack([columns, (0, 0, 0, 1)])

    @property
    def pixel(self) -> XY:
        """A pixel's width and height, in mm."""
        return float(np.linalg.norm(self.across)), float(np.linalg.norm(self.down))

    @property
    def normal(self) -> Floats:
        """The unit vector that is square to the slices."""
        normal = np.cross(self.across, self.down)
        return np.asarray(normal / np.linalg.norm(normal))

    @property
    def pitch_mm(self) -> float:
        """The distance between neighbouring slices."""
        return abs(float(self.normal @ self.step))

    @property
    def plane(self) -> Plane:
        """The anatomical plane that the slices are nearest to."""
        left, _, up = np.abs(self.normal)
        if left > _SAGITTAL_COSINE:
            return "sagittal"
        if up >= _AXIAL_COSINE:
            return "axial"
        return "coronal"

    def upright(self) -> Floats:
        """The unit directions of a column's and of a row's step, one a row.

        Each is given as (right, down) on a radiologist's screen.
        """
        directions = np.array([self.across, self.down]) / np.array(self.pixel)[:, None]
        # The nearest turn or mirroring, without the tilt out of the plane.
        left, _, right = np.linalg.svd(directions @ np.transpose(_UPRIGHT[self.plane]))
        return np.asarray(left @ right)

    def to_patient(self, points: ArrayLike, index: float) -> Floats:
        """Pixels of the slice `index`, as positions in the patient."""
        in_plane = np.asarray(points, float) @ np.array([self.across, self.down])
        return in_plane + np.multiply(self.step, index) + self.origin

    def from_patient(self, points: ArrayLike) -> Floats:
        """Positions in the patient, as (column, row, slice)."""
        return np.asarray(np.subtract(points, self.origin) @ np.linalg.inv(self.matrix[:3, :3]).T)

    def moved(self, transform: Floats) -> Placement:
        """The placement after a 4 × 4 transform of the patient's coordinates."""
        return Placement.of(transform @ self.matrix, self.frame_of_reference)


def slices_last(spacing_mm: Floats) -> tuple[int, int, int]:
    """The axes of a volume that are its columns, rows and slices.

    A converter may have turned thick slices onto another axis than the third.
    """
    slice_axis = 2
    if max(spacing_mm) > _THICK_RATIO * spacing_mm[2]:
        slice_axis = int(np.argmax(spacing_mm))
    in_plane = [0, 1, 2]
    in_plane.remove(slice_axis)
    return in_plane[0], in_plane[1], slice_axis
