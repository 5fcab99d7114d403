"""A view: the affine window through which a network sees part of a frame."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from obgyn.geometry.shapes import SQUARE, XY, Box, Drawing, Floats, Pixels

_SMALLEST_HALVED_PX = 4
"""A frame narrower than this would have too little left to interpolate in."""


@dataclass(frozen=True, eq=False)
class View:
    """View pixel p lies at `centre + (p - middle) @ axes` in the frame."""

    centre: Floats
    axes: Floats
    size: tuple[int, int]
    """Width and height."""

    @classmethod
    def around(
        cls,
        centre: ArrayLike,
        step: float,
        size: tuple[int, int],
        angle: float = 0,
        pixel: XY = SQUARE,
    ) -> View:
        """A view whose pixels are physical squares of side `step`, in the unit of `pixel`."""
        cos, sin = math.cos(angle), math.sin(angle)
        axes = step * np.array([[cos, sin], [-sin, cos]]) / pixel
        return cls(np.asarray(centre, float), axes, size)

    @classmethod
    def fitting(cls, box: Box, size: tuple[int, int], pixel: XY = SQUARE) -> View:
        """The closest upright view that shows all of a box."""
        low, high = np.reshape(box, (2, 2))
        step = float(np.max((high - low + 1) * pixel / size))
        return cls.around((low + high) / 2, step, size, 0, pixel)

    @property
    def _middle(self) -> Floats:
        return (np.array(self.size) - 1) / 2

    def warped(self, linear: ArrayLike, shift: ArrayLike = (0, 0)) -> View:
        """Turn, mirror or stretch the window about its middle, and move it by view pixels."""
        centre = self.centre + np.asarray(shift) @ self.axes
        return View(centre, np.asarray(linear) @ self.axes, self.size)

    def mirrored(self, x: bool = True, y: bool = False) -> View:
        """The window with left and right swapped (`x`), or top and bottom (`y`)."""
        signs = np.where([x, y], -1, 1)
        return self.warped(np.diag(signs))

    def resized(self, size: tuple[int, int]) -> View:
        """The same window with another number of pixels, such as a network's output map."""
        return View(self.centre, self.axes * np.divide(self.size, size)[:, None], size)

    def to_frame(self, points: ArrayLike) -> Floats:
        """View pixels as frame pixels."""
        return self.centre + (np.asarray(points, float) - self._middle) @ self.axes

    def from_frame(self, points: ArrayLike) -> Floats:
        """Frame pixels as view pixels."""
        return (np.asarray(points, float) - self.centre) @ np.linalg.inv(self.axes) + self._middle

    def drawing(self, shapes: Drawing) -> Drawing:
        """A frame's shapes, in view pixels."""
        return {name: shape.of(self.from_frame(shape.array)) for name, shape in shapes.items()}

    def grid(self) -> Floats:
        """Where each view pixel lies in the frame, shaped (height, width, 2)."""
        width, height = self.size
        return self.to_frame(np.dstack(np.meshgrid(np.arange(width), np.arange(height))))

    def sample(self, frame: Pixels) -> Pixels:
        """What the view shows, black outside the frame.

        Shrinking averages, so that speckle doesn't alias.
        """
        import cv2  # A view can be placed without it.

        origin = self.to_frame((0, 0))
        axes = self.axes
        # Halve the frame for as long as one view pixel spans two of its own.
        while np.linalg.norm(axes, axis=1).min() >= 2 and min(frame.shape) >= _SMALLEST_HALVED_PX:
            height, width = frame.shape[0] // 2, frame.shape[1] // 2
            even = frame[: 2 * height, : 2 * width]
            frame = np.asarray(cv2.resize(even, (width, height), interpolation=cv2.INTER_AREA))
            origin = (origin - 0.5) / 2
            axes = axes / 2
        matrix = np.column_stack([*axes, origin])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return np.asarray(cv2.warpAffine(frame, matrix, self.size, flags=flags))
