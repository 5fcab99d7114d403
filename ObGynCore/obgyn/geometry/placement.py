"""Where a stack of slices lies in the patient. Pixels and patient coordinates convert here and nowhere else."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from obgyn.geometry.shapes import XY, Floats

XYZ: TypeAlias = tuple[float, float, float]
Plane: TypeAlias = Literal["sagittal", "axial", "coronal"]

_UPRIGHT = {
    "sagittal": ((0, 1, 0), (0, 0, -1)),
    "axial": ((1, 0, 0), (0, 1, 0)),
    "coronal": ((1, 0, 0), (0, 0, -1)),
}
"""What lies to the right and below on a radiologist's screen."""


@dataclass(frozen=True)
class Placement:
    """In LPS millimetres: the first pixel's centre, and the step to the next column, row and slice."""

    origin: XYZ
    across: XYZ
    down: XYZ
    step: XYZ
    frame_of_reference: str = ""

    def __post_init__(self) -> None:
        if not (np.isfinite(self.matrix).all() and abs(np.linalg.det(self.matrix)) > 1e-9):
            raise ValueError("the slices' positions or directions make no volume")

    @classmethod
    def of(cls, matrix: Floats, frame_of_reference: str = "") -> Placement:
        across, down, step, origin = map(tuple, matrix[:3].T.tolist())
        return cls(origin, across, down, step, frame_of_reference)

    @property
    def matrix(self) -> Floats:
        """From (column, row, slice, 1)."""
        return np.vstack(
            [np.column_stack([self.across, self.down, self.step, self.origin]), (0, 0, 0, 1)]
        )

    @property
    def pixel(self) -> XY:
        return float(np.linalg.norm(self.across)), float(np.linalg.norm(self.down))

    @property
    def normal(self) -> Floats:
        normal = np.cross(self.across, self.down)
        return np.asarray(normal / np.linalg.norm(normal))

    @property
    def pitch_mm(self) -> float:
        return abs(float(self.normal @ self.step))

    @property
    def plane(self) -> Plane:
        """An axial series is often tilted to cut the uterus square, so up to 60° still counts as one."""
        left, _, up = np.abs(self.normal)
        return "sagittal" if left > 0.7 else "axial" if up >= 0.5 else "coronal"

    def upright(self) -> Floats:
        """Rows: the unit directions of a column's and a row's step, as (right, down) on a radiologist's screen."""
        directions = np.array([self.across, self.down]) / np.array(self.pixel)[:, None]
        left, _, right = np.linalg.svd(directions @ np.transpose(_UPRIGHT[self.plane]))
        return np.asarray(left @ right)

    def to_patient(self, points: ArrayLike, index: float) -> Floats:
        return (
            np.asarray(points, float) @ np.array([self.across, self.down])
            + np.multiply(self.step, index)
            + self.origin
        )

    def from_patient(self, points: ArrayLike) -> Floats:
        """(column, row, slice)."""
        return np.asarray(np.subtract(points, self.origin) @ np.linalg.inv(self.matrix[:3, :3]).T)

    def moved(self, transform: Floats) -> Placement:
        return replace(
            Placement.of(transform @ self.matrix), frame_of_reference=self.frame_of_reference
        )
