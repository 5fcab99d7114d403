"""The box assist on MR slices: its candidate outlines for a box, and how good each one is.

Each constant here was chosen by hand.
"""

from __future__ import annotations

import threading
from collections import OrderedDict
from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d

from obgyn.geometry.contours import closed_contours, enclosed_area
from obgyn.geometry.curves import resampled
from obgyn.geometry.shapes import Box, Floats, Pixels, bounds, within
from obgyn.geometry.views import View
from obgyn.scans.scan import Scan
from obgyn.tasks.uterus.boxes import corners, size_of, slack
from obgyn.tasks.uterus.matching import greys_at
from obgyn.tasks.uterus.stance import Stance
from obgyn.vision.assist import SURROUNDINGS, Assist, Encoded, Mask
from obgyn.vision.profiles import best_loop, outward_normals

KEPT_SLICES = 48
"""So many encoded slices are kept. Each takes 4 MB."""
_FIELD_MM = 220
"""The side of the view of the middle of the pelvis, which serves most boxes."""
_FIELD_MARGIN_SHARE = 0.04
_MIN_BOX_MM = 35
"""A box that is nearer that view's edge, or smaller, gets a view of its own."""
_POINTS_PER_OUTLINE = 96

_TAIL_PARTS = 12
"""What is too thin for a disc, whose radius is one part in so many of a mask's side, is a tail."""
_BLUR_BEFORE_TRIM_CELLS = 0.7
_BLUR_AFTER_TRIM_CELLS = 0.6
_MIN_AREA_CELLS = 12
"""A smaller mask is no candidate."""
_SMOOTH_PERIMETER_RATIO = 1.08
"""An outline up to so much longer than its convex hull counts as smooth."""

_SCORE_WEIGHT = 0.6
"""Of SAM's score in a candidate's quality, where its edge has a weight of 1."""
_FREE_OVERHANG = 0.01
_OVERHANG_COST = 3
"""An outline may pass a side of its box by this share. Each further share costs so much."""
_FREE_SLACK = 0.1
_SLACK_COST = 0.6
"""The same, for falling short of a side."""
_FREE_FILL = 0.72
_FILL_COST = 2
"""The same, for the share of the box's area that it fills."""

_PROFILE_STEPS = 12
"""The samples on each side of an outline, in a profile across it."""
_NORMAL_SMOOTHING_POINTS = 1.5
_RISE_SMOOTHING_POINTS = 0.8
_SNAP_SMOOTHING_POINTS = 0.9
"""Gaussian widths along an outline."""
_STEP_GREY_SHARE = 0.3
_STEP_GREY_OFFSET = 25
"""From uterus to fat, the grey rises by about this share of the two greys' sum, plus the offset."""
_EDGE_REACH = 0.08
_SNAP_REACH = 0.18
"""How far from an outline an edge counts, and draws it, as shares of its mean radius."""
_FALL_WEIGHT = 0.4
"""An edge that is darker outside counts for so much of one that is brighter."""
_CLEAR_RISE = 0.7
_MAX_SNAP_RISE = 1.5
"""A greater rise counts for no more: in judging an edge, and in drawing the outline."""
_SNAP_DISTANCE_COST = 0.25
_SNAP_STIFFNESS = 0.015
"""What a snapped point pays for moving its full reach, and for parting from its neighbours."""


class _SliceKey(NamedTuple):
    weights: str
    series: str
    slice_index: int
    view: bytes


_encoded: OrderedDict[_SliceKey, Encoded] = OrderedDict()
_encoding = threading.Lock()


@dataclass(frozen=True, eq=False)
class Candidate:
    """An outline that may be the uterus's, in upright physical coordinates."""

    outline: Floats
    score: float
    """SAM's score of it, lowered if its mask was ragged."""
    edge: float
    """How much of it lies on an edge in the picture, from 0 to 1."""

    @property
    def area(self) -> float:
        """The area that it encloses."""
        return enclosed_area(self.outline)

    @property
    def quality(self) -> float:
        """Its score and its edge in one number."""
        return _SCORE_WEIGHT * self.score + self.edge

    def quality_in(self, box: Box) -> float:
        """Its quality as the content of a box.

        A uterus reaches toward every side of its box, passes none, and leaves the corners empty.
        """
        gaps = slack(self.outline, box)
        overhang = np.maximum(-gaps - _FREE_OVERHANG, 0).sum()
        shortfall = np.maximum(gaps - _FREE_SLACK, 0).sum()
        overfill = max(0, self.area / np.prod(size_of(box)) - _FREE_FILL)
        quality = self.quality - _OVERHANG_COST * overhang
        return float(quality - _SLACK_COST * shortfall - _FILL_COST * overfill)


def best_in(box: Box, candidates: list[Candidate]) -> Candidate:
    """The candidate that suits a box best. There must be one."""
    return max(candidates, key=lambda candidate: candidate.quality_in(box))


def hull_perimeter(outline: Floats) -> float:
    """The length of an outline's convex hull."""
    return float(cv2.arcLength(cv2.convexHull(outline.astype(np.float32)), True))


@dataclass(frozen=True, eq=False)
class Outliner:
    """The box assist on one series, seen through one view. Boxes are upright and physical."""

    sam: Assist
    scan: Scan
    stance: Stance
    view: View

    @classmethod
    def of(cls, sam: Assist, scan: Scan, stance: Stance, box: Box | None = None) -> Outliner:
        """An outliner whose view suits a box.

        That is the middle of the pelvis if possible, as it can be encoded before any box is known.
        """
        side = sam.size[0]
        view = stance.view(np.subtract(stance.series.size, 1) / 2, _FIELD_MM, side)
        if box and not _shared_view_serves(view, stance, box):
            view = stance.around(stance.pixels(corners(box)), SURROUNDINGS, side)
        return cls(sam, scan, stance, view)

    def pixels(self, frame: int) -> Pixels:
        """A slice's picture."""
        _, pixels = next(self.scan.some([frame]))
        return pixels

    def encoded(self, frame: int) -> Encoded:
        """SAM's features of a slice, which are kept for later boxes."""
        view = np.vstack([self.view.centre, self.view.axes]).round(5).tobytes()
        slice_index = frame - self.stance.first_frame
        key = _SliceKey(self.sam.method.sha256, self.stance.series.digest, slice_index, view)
        # A slice that is ready doesn't wait for one that another thread is encoding.
        found = _encoded.get(key)
        if found is not None:
            return found
        with _encoding:
            if key not in _encoded:
                _encoded[key] = self.sam.encode(self.pixels(frame), self.view)
            found = _encoded[key]
            while len(_encoded) > KEPT_SLICES:
                _encoded.popitem(last=False)
        return found

    def candidates(self, frame: int, box: Box, tightness: float = 1.0) -> list[Candidate]:
        """SAM's outlines for a box on a slice, smoothed and without thin tails."""
        box_in_view = bounds(self.view.from_frame(self.stance.pixels(corners(box))))
        found = []
        for mask in self.sam.masks(self.encoded(frame), box_in_view, tightness):
            candidate = self._candidate(frame, mask)
            if candidate:
                found.append(candidate)
        return found

    def candidates_near(self, frame: int, known: Candidate) -> list[Candidate]:
        """The outlines for the tight box around a known one. SAM is at its best with such a box."""
        return self.candidates(frame, bounds(known.outline))

    def snapped(self, frame: int, candidate: Candidate) -> Candidate:
        """A candidate moved to where the grey rises, if that is near. SAM's cells are 2 mm wide."""
        places, rises = self._profiles(frame, candidate.outline, _SNAP_REACH)
        distance_costs = _SNAP_DISTANCE_COST * np.linspace(-1, 1, places.shape[1]) ** 2
        path = best_loop(np.minimum(rises, _MAX_SNAP_RISE) - distance_costs, _SNAP_STIFFNESS)
        outline = _smoothed(places[np.arange(len(path)), path], _SNAP_SMOOTHING_POINTS)
        return replace(candidate, outline=resampled(outline, _POINTS_PER_OUTLINE))

    def _candidate(self, frame: int, mask: Mask) -> Candidate | None:
        """Trim the tails that run off along the vagina or a loop of bowel, and trace the rest."""
        logits = mask.logits
        side_cells = np.sqrt(np.count_nonzero(logits > 0))
        core = _opened(logits, radius_cells=round(side_cells / _TAIL_PARTS))
        near_core = cv2.dilate(core, np.ones((3, 3), np.uint8))
        trimmed = np.where(near_core, logits, np.minimum(logits, -1))
        blurred = cv2.GaussianBlur(trimmed, (0, 0), _BLUR_AFTER_TRIM_CELLS)
        contours = closed_contours(np.asarray(blurred))
        if not contours or enclosed_area(contours[0]) <= _MIN_AREA_CELLS:
            return None

        # Ragged edges and holes show SAM's doubt better than its own score does.
        kept_share = min(1.0, np.count_nonzero(core) / side_cells**2)
        tidiness = kept_share * _smoothness(contours[0])
        pixels = self.view.resized(logits.shape).to_frame(contours[0])
        outline = resampled(self.stance.upright(pixels), _POINTS_PER_OUTLINE)
        return Candidate(outline, mask.score * tidiness, self._edge(frame, outline))

    def _edge(self, frame: int, outline: Floats) -> float:
        _, rises = self._profiles(frame, outline, _EDGE_REACH)
        strongest = np.maximum(rises, -_FALL_WEIGHT * rises).max(axis=1)
        return float(np.clip(strongest, 0, _CLEAR_RISE).mean() / _CLEAR_RISE)

    def _profiles(self, frame: int, outline: Floats, reach: float) -> tuple[Floats, Floats]:
        """Places across an outline, and the grey's outward rise at each: 1 from uterus to fat."""
        step = reach * np.sqrt(enclosed_area(outline) / np.pi) / _PROFILE_STEPS
        normals = outward_normals(_smoothed(outline, _NORMAL_SMOOTHING_POINTS))[:, None]
        offsets = np.arange(-_PROFILE_STEPS, _PROFILE_STEPS + 1)[:, None] * step
        places = outline[:, None] + offsets * normals

        # A rise is taken over at least a pixel each way.
        pixel_size = np.linalg.norm(self.stance.axes, axis=1).max()
        outward = max(1.0, pixel_size / step) * step * normals
        pixels = self.pixels(frame)
        inner = greys_at(pixels, self.stance.pixels(places - outward))
        outer = greys_at(pixels, self.stance.pixels(places + outward))

        grey_sums = (outer + inner).mean(axis=1, keepdims=True)
        full_steps = _STEP_GREY_SHARE * grey_sums + _STEP_GREY_OFFSET
        return places, _smoothed(outer - inner, _RISE_SMOOTHING_POINTS) / full_steps


def _shared_view_serves(view: View, stance: Stance, box: Box) -> bool:
    if not stance.in_mm or stance.series.frames == 1 or size_of(box).max() <= _MIN_BOX_MM:
        return False
    low = _FIELD_MARGIN_SHARE * view.size[0]
    high = (1 - _FIELD_MARGIN_SHARE) * view.size[0]
    box_in_view = view.from_frame(stance.pixels(corners(box)))
    return bool(within(box_in_view, (low, low, high, high)).all())


def _opened(logits: Floats, radius_cells: int) -> Pixels:
    """The part of a mask that a disc can reach from inside."""
    inside = cv2.GaussianBlur(logits, (0, 0), _BLUR_BEFORE_TRIM_CELLS) > 0
    diameter = 2 * radius_cells + 1
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (diameter, diameter))
    return np.asarray(cv2.morphologyEx(inside.astype(np.uint8), cv2.MORPH_OPEN, disc))


def _smoothness(curve: Floats) -> float:
    perimeter = cv2.arcLength(curve.astype(np.float32), True)
    return float(min(1.0, _SMOOTH_PERIMETER_RATIO * hull_perimeter(curve) / perimeter))


def _smoothed(along_outline: Floats, sigma_points: float) -> Floats:
    return np.asarray(gaussian_filter1d(along_outline, sigma_points, axis=0, mode="wrap"))
