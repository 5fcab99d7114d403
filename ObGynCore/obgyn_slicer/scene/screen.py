"""Where a frame's pixels lie in a slice view. Only here do they become the screen's."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import slicer
from numpy.typing import ArrayLike

from obgyn.geometry.shapes import XY, Floats
from obgyn_slicer.scene.markup_nodes import Canvas
from obgyn_slicer.scene.nodes import Node

_LEAST_MAGNIFICATION = 1e-6
"""With fewer of the view's square pixels to one of the frame's, the frame is seen edge on."""


class Screen(NamedTuple):
    """A view of a frame. Its own pixels run right and down from its top-left corner."""

    steps: Floats
    """What a step to the next column, and one to the next row, are in the view: one a row."""
    origin: XY
    size: XY

    @classmethod
    def of(cls, canvas: Canvas, view: Node) -> Screen | None:
        """How a slice node shows a canvas, or None if it doesn't."""
        width, height, _ = view.GetDimensions()
        view_to_world = slicer.util.arrayFromVTKMatrix(view.GetXYToRAS())
        if not np.linalg.det(view_to_world):
            return None
        # Slicer counts a view's rows from the bottom.
        to_view = np.linalg.solve(view_to_world, canvas.pixel_to_world)[:2] * [[1], [-1]]
        steps = to_view[:, :2].T
        if abs(np.linalg.det(steps)) < _LEAST_MAGNIFICATION:
            return None
        return cls(steps, (to_view[0, 3], to_view[1, 3] + height), (width, height))

    @classmethod
    def first_of(cls, canvas: Canvas | None) -> Screen | None:
        """The first view that shows a canvas."""
        if canvas is None:
            return None
        for view in canvas.views:
            screen = cls.of(canvas, view)
            if screen:
                return screen
        return None

    def shrunk(self, factor: float) -> Screen:
        """The same view, counted in pixels that are so many times as large."""
        (x, y), (width, height) = self.origin, self.size
        size = width / factor, height / factor
        return Screen(self.steps / factor, (x / factor, y / factor), size)

    def from_frame(self, pixels: ArrayLike) -> Floats:
        """Columns and rows as places in the view."""
        return np.asarray(np.asarray(pixels) @ self.steps + self.origin)

    def to_frame(self, places: ArrayLike) -> Floats:
        """Places in the view as columns and rows."""
        return np.asarray(np.subtract(places, self.origin) @ np.linalg.inv(self.steps))

    def step_in_frame(self, right: float, down: float) -> Floats:
        """A step in these directions of the screen, of so many of the frame's pixels."""
        directions = np.linalg.inv(self.steps)
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        return np.asarray(np.array([right, down]) @ directions)
