"""Transforms of a view. They move only the window, so the picture is resampled once."""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from obgyn.geometry.shapes import XY, Floats, Pixels
from obgyn.geometry.views import View
from obgyn.training.draws import Range, happens, log_uniform, smooth_noise
from obgyn.training.transforms.base import Transform

_UNBENDING_STEPS = 10
_UNBENDING_RATE = 0.8
"""With these two, a point is placed to about 0.01 px under the bends that training uses."""


def zoomed_out(view: View, factor: float) -> View:
    """A view that shows `factor` times as much along each side."""
    return view.warped(np.eye(2) * factor)


def _turned(view: View, degrees: float) -> View:
    angle = math.radians(degrees)
    cos, sin = math.cos(angle), math.sin(angle)
    return view.warped([[cos, sin], [-sin, cos]])


@dataclass(frozen=True)
class Zoom(Transform[View]):
    """Show between `low` and `high` times as much along each side."""

    low: float
    high: float

    def __call__(self, view: View, rng: Generator) -> View:
        return zoomed_out(view, log_uniform(rng, self.low, self.high))


@dataclass(frozen=True)
class Turn(Transform[View]):
    """Turn by up to so many degrees, either way."""

    degrees: float

    def __call__(self, view: View, rng: Generator) -> View:
        return _turned(view, rng.uniform(-self.degrees, self.degrees))


@dataclass(frozen=True)
class TurnBySteps(Transform[View]):
    """Turn by any multiple of so many degrees. A step of 0 never turns."""

    step_degrees: float

    def __call__(self, view: View, rng: Generator) -> View:
        if not self.step_degrees:
            return view
        steps = int(rng.integers(round(360 / self.step_degrees)))
        return _turned(view, steps * self.step_degrees)


@dataclass(frozen=True)
class Stretch(Transform[View]):
    """Lengthen one side by a factor of up to `most`, and shorten the other as much."""

    most: float

    def __call__(self, view: View, rng: Generator) -> View:
        factor = log_uniform(rng, 1 / self.most, self.most)
        return view.warped(np.diag([factor, 1 / factor]))


@dataclass(frozen=True)
class Shift(Transform[View]):
    """Move by a normally distributed number of view pixels."""

    spread_px: float
    mean_px: XY = (0, 0)

    def __call__(self, view: View, rng: Generator) -> View:
        return view.warped(np.eye(2), rng.normal(self.mean_px, self.spread_px))


@dataclass(frozen=True)
class ShiftWithin(Transform[View]):
    """Move by up to a share of the view's size, each place being as likely as any other."""

    share: float

    def __call__(self, view: View, rng: Generator) -> View:
        return view.warped(np.eye(2), rng.uniform(-self.share, self.share, 2) * view.size)


@dataclass(frozen=True)
class Mirror(Transform[View]):
    """Swap left and right, and top and bottom, each with its own chance."""

    left_right: float = 0.5
    up_down: float = 0.0

    def __call__(self, view: View, rng: Generator) -> View:
        return view.mirrored(happens(rng, self.left_right), happens(rng, self.up_down))


@dataclass(frozen=True)
class Bend(Transform[View]):
    """An elastic deformation, smooth over so many cells across and down. Apply it last."""

    size_px: Range
    cells: tuple[int, int]

    def __call__(self, view: View, rng: Generator) -> View:
        shape = view.size[::-1]
        across = smooth_noise(rng, shape, self.cells)
        down = smooth_noise(rng, shape, self.cells)
        displacement = np.dstack([across, down]) * rng.uniform(*self.size_px)
        return BentView(view.centre, view.axes, view.size, displacement)


@dataclass(frozen=True, eq=False)
class BentView(View):
    """A view each of whose pixels looks a little aside."""

    displacement: Floats
    """How far, in view pixels. Shaped (height, width, 2)."""

    def to_frame(self, points: ArrayLike) -> Floats:
        """Where points of the view lie in the frame."""
        seen = np.asarray(points, float)
        return super().to_frame(seen + self._displacement_at(seen))

    def from_frame(self, points: ArrayLike) -> Floats:
        """Where points of the frame are seen. The bend is undone by fixed-point iteration."""
        straight = super().from_frame(points)
        seen = straight
        for _ in range(_UNBENDING_STEPS):
            miss = straight - seen - self._displacement_at(seen)
            seen = seen + _UNBENDING_RATE * miss
        return seen

    def resized(self, size: tuple[int, int]) -> View:
        """The same bent window with another number of pixels."""
        straight = super().resized(size)
        displacement = cv2.resize(self.displacement, size, interpolation=cv2.INTER_AREA)
        scale = np.divide(size, self.size).astype(np.float32)
        return BentView(straight.centre, straight.axes, size, displacement * scale)

    def sample(self, frame: Pixels) -> Pixels:
        """What the view shows, black outside the frame."""
        where = self.grid().astype(np.float32)
        return np.asarray(cv2.remap(frame, where[..., 0], where[..., 1], cv2.INTER_LINEAR))

    def _displacement_at(self, points: Floats) -> Floats:
        where = np.array(points, np.float32, ndmin=3)
        found = cv2.remap(
            self.displacement,
            where[..., 0],
            where[..., 1],
            cv2.INTER_LINEAR,
            borderMode=cv2.BORDER_REPLICATE,
        )
        return np.reshape(found, points.shape)
