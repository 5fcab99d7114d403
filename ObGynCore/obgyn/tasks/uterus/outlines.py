"""The box assist on MR slices: encoding them ahead, and choosing among its readings of a box."""

from __future__ import annotations

import threading
from collections import OrderedDict
from dataclasses import dataclass, replace

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d, map_coordinates

from obgyn.geometry.contours import closed_contours, enclosed_area
from obgyn.geometry.curves import resampled
from obgyn.geometry.shapes import Box, Floats, Pixels, Rectangle, bounds, within
from obgyn.geometry.views import View
from obgyn.scans.scan import Scan
from obgyn.tasks.uterus.stance import Stance
from obgyn.vision.assist import SURROUNDINGS, Assist, Encoded
from obgyn.vision.profiles import best_loop, outward_normals

KEPT_SLICES = 48
"""Each takes 4 MB."""
_FIELD_MM, _SMALLEST_MM = 220, 35
_SAMPLES, _ACROSS = 96, 12
_encoded: OrderedDict[tuple[object, ...], Encoded] = OrderedDict()
_encoding = threading.Lock()


@dataclass(frozen=True, eq=False)
class Reading:
    """In upright physical coordinates."""

    outline: Floats
    score: float
    edge: float = 0.0
    """How much of it lies on an edge in the picture, from 0 to 1."""

    @property
    def area(self) -> float:
        return enclosed_area(self.outline)


def corners(box: Box) -> Floats:
    return Rectangle.upright(box).array


@dataclass(frozen=True, eq=False)
class Outliner:
    sam: Assist
    scan: Scan
    stance: Stance
    view: View

    @classmethod
    def of(cls, sam: Assist, scan: Scan, stance: Stance, box: Box | None = None) -> Outliner:
        """The middle of the pelvis can be encoded before any box is known. A box elsewhere gets a view of its own."""
        view = stance.view(np.subtract(stance.series.size, 1) / 2, _FIELD_MM, sam.size[0])
        if box:
            pixels, side = stance.pixels(corners(box)), sam.size[0]
            fits = within(
                view.from_frame(pixels), (0.04 * side, 0.04 * side, 0.96 * side, 0.96 * side)
            ).all()
            if not (
                fits
                and stance.in_mm
                and stance.series.frames > 1
                and np.ptp(corners(box), 0).max() > _SMALLEST_MM
            ):
                view = stance.around(pixels, SURROUNDINGS, side)
        return cls(sam, scan, stance, view)

    def pixels(self, frame: int) -> Pixels:
        return next(self.scan.some([frame]))[1]

    def _key(self, frame: int) -> tuple[object, ...]:
        view = np.vstack([self.view.centre, self.view.axes]).round(5).tobytes()
        return (
            self.sam.method.sha256,
            self.stance.series.digest,
            frame - self.stance.first_frame,
            view,
        )

    def encoded(self, frame: int) -> Encoded:
        key = self._key(frame)
        if (found := _encoded.get(key)) is None:
            with _encoding:
                found = _encoded[key] = _encoded.get(key) or self.sam.encode(
                    self.pixels(frame), self.view
                )
                while len(_encoded) > KEPT_SLICES:
                    _encoded.popitem(last=False)
        return found

    def readings(self, frame: int, box: Box, tightness: float = 1.0) -> list[Reading]:
        """Smoothed, and without the thin tails that run off along the vagina or a loop of bowel."""
        seen, found = bounds(self.view.from_frame(self.stance.pixels(corners(box)))), []
        for logits, score in self.sam.masks(self.encoded(frame), seen, tightness):
            cells = np.sqrt(np.count_nonzero(logits > 0))
            disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * round(cells / 12) + 1,) * 2)
            core = cv2.morphologyEx(
                (cv2.GaussianBlur(logits, (0, 0), 0.7) > 0).astype(np.uint8), cv2.MORPH_OPEN, disc
            )
            trimmed = np.where(
                cv2.dilate(core, np.ones((3, 3), np.uint8)), logits, np.minimum(logits, -1)
            )
            for curve in closed_contours(np.asarray(cv2.GaussianBlur(trimmed, (0, 0), 0.6)))[:1]:
                if enclosed_area(curve) > 12:
                    # Ragged edges and holes are SAM's doubt, more than its own score is.
                    tidy = min(1.0, np.count_nonzero(core) / cells**2) * _smoothness(curve)
                    outline = self.stance.upright(self.view.resized(logits.shape).to_frame(curve))
                    found.append(Reading(resampled(outline, _SAMPLES), score * tidy))
        return [replace(each, edge=self._edge(frame, each.outline)) for each in found]

    def _slopes(self, frame: int, outline: Floats, reach: float) -> tuple[Floats, Floats]:
        """Places across an outline, and the rise of the grey there. A step from uterus to fat is about 1."""
        pixels, step = self.pixels(frame), reach * np.sqrt(enclosed_area(outline) / np.pi) / _ACROSS
        normals = outward_normals(gaussian_filter1d(outline, 1.5, axis=0, mode="wrap"))
        places = (
            outline[:, None] + np.arange(-_ACROSS, _ACROSS + 1)[:, None] * step * normals[:, None]
        )
        half = (
            max(1.0, np.linalg.norm(self.stance.axes, axis=1).max() / step)
            * step
            * normals[:, None]
        )
        inner, outer = (
            map_coordinates(
                pixels,
                np.moveaxis(self.stance.pixels(places + way), -1, 0)[::-1],
                float,
                order=1,
                mode="nearest",
            )
            for way in (-half, half)
        )
        return places, np.asarray(
            gaussian_filter1d(outer - inner, 0.8, axis=0, mode="wrap")
            / (0.3 * (outer + inner).mean(axis=1, keepdims=True) + 25)
        )

    def _edge(self, frame: int, outline: Floats) -> float:
        rises = self._slopes(frame, outline, 0.08)[1]
        return float(np.clip(np.maximum(rises, -0.4 * rises).max(axis=1), 0, 0.7).mean() / 0.7)

    def snapped(self, frame: int, reading: Reading) -> Reading:
        """SAM's cells are 2 mm wide. Move the outline to where the grey rises, if that is near."""
        places, rises = self._slopes(frame, reading.outline, 0.18)
        path = best_loop(
            np.minimum(rises, 1.5) - 0.25 * np.linspace(-1, 1, places.shape[1]) ** 2, 0.015
        )
        outline = gaussian_filter1d(places[np.arange(len(path)), path], 0.9, axis=0, mode="wrap")
        return replace(reading, outline=resampled(outline, _SAMPLES))


def _smoothness(curve: Floats) -> float:
    points = curve.astype(np.float32)
    return float(
        min(1.0, 1.08 * cv2.arcLength(cv2.convexHull(points), True) / cv2.arcLength(points, True))
    )
