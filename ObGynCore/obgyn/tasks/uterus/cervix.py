"""Add a cervix that the box assist left out, as it often does when its signal isn't the body's.

Each constant here was chosen by hand. A radius is the mean radius of the body's outline.
"""

from __future__ import annotations

import cv2
import numpy as np

from obgyn.geometry.contours import closed_contours
from obgyn.geometry.curves import resampled
from obgyn.geometry.raster import fill
from obgyn.geometry.shapes import Box, Floats, bounds
from obgyn.geometry.views import View
from obgyn.tasks.uterus.anatomy import sagittal_anatomy
from obgyn.tasks.uterus.boxes import size_of, slack
from obgyn.tasks.uterus.outlines import Candidate, Outliner, best_in

_MAX_USUAL_SLACK = 0.1
_MIN_EXTRA_SLACK = 0.05
"""Shares of the box: what loose drawing explains, and how much more makes room to spare."""
_MIN_ROOM_RADII = 0.15
"""Less room than this holds no cervix."""
_WHOLE_CERVIX_RATIO = 0.45
"""An outline whose cervix is so long, over its body's length, lacks nothing."""

_NEAR_SIDE_RADII = 0.12
"""The cervix starts from the body's points within this of its extreme toward the room."""
_PROMPT_RADII = 0.62
_MAX_PROMPT_MM = 15
_MAX_PROMPT_BOX_SHARE = 0.14
"""Half the width of the box that asks for the cervix, and its limit with and without a scale."""
_PROMPT_OVERLAP = 0.3
"""That box is centred so many of its half widths inside the body, at its near end."""

_MAX_OVERHANG = 0.02
_MIN_QUALITY = 0.2
_MAX_AREA_SHARE = 0.8
"""A cervix passes the user's box by less, suits its own box, and is smaller than the body."""

_JOIN_SIDE_PX = 160
_JOIN_SURROUNDINGS = 1.2
_JOIN_GAP_PX = 9
_JOIN_BLUR_PX = 1.5
"""The two outlines are joined on a raster of the box, where such a gap between them is closed."""


def with_cervix(outliner: Outliner, frame: int, body: Candidate, box: Box) -> Candidate:
    """An outline joined with its cervix, if the user's box has room to spare and one lies there."""
    room = _spare_room(body.outline, box)
    radius = np.sqrt(body.area / np.pi)
    if np.linalg.norm(room) < _MIN_ROOM_RADII * radius or _has_whole_cervix(body.outline):
        return body

    if outliner.stance.in_mm:
        max_half_width = float(_MAX_PROMPT_MM)
    else:
        max_half_width = _MAX_PROMPT_BOX_SHARE * size_of(box).max()
    prompt = _prompt(body.outline, radius, room, min(_PROMPT_RADII * radius, max_half_width))

    in_box = []
    for candidate in outliner.candidates(frame, prompt):
        if slack(candidate.outline, box).min() > -_MAX_OVERHANG:
            in_box.append(candidate)
    if not in_box:
        return body
    cervix = best_in(prompt, in_box)
    if cervix.quality_in(prompt) < _MIN_QUALITY or cervix.area > _MAX_AREA_SHARE * body.area:
        return body
    score = min(body.score, (body.score + cervix.score) / 2)
    return Candidate(_joined(body.outline, cervix.outline, box), score, body.edge)


def _spare_room(outline: Floats, box: Box) -> Floats:
    """How far the box reaches past an outline, beyond its usual slack: backward, and downward."""
    gaps = slack(outline, box)
    usual = float(np.clip(np.median(gaps), 0, _MAX_USUAL_SLACK))
    extra = np.where(gaps > usual + _MIN_EXTRA_SLACK, gaps - usual, 0)
    in_front, _, behind, below = extra * np.tile(size_of(box), 2)
    return np.array([behind - in_front, below])


def _has_whole_cervix(outline: Floats) -> bool:
    anatomy = sagittal_anatomy(outline)
    fundus, isthmus, exocervix = anatomy.points
    cervix_length = np.linalg.norm(isthmus - exocervix)
    body_length = np.linalg.norm(isthmus - fundus)
    return anatomy.is_waisted and bool(cervix_length > _WHOLE_CERVIX_RATIO * body_length)


def _prompt(body: Floats, radius: float, room: Floats, half_width: float) -> Box:
    """A box from the body's edge across the spare room."""
    direction = room / np.linalg.norm(room)
    reach = body @ direction
    edge = body[reach > reach.max() - _NEAR_SIDE_RADII * radius].mean(axis=0)
    near_end = edge - _PROMPT_OVERLAP * half_width * direction
    far_end = edge + room - half_width * direction
    low = np.minimum(near_end, far_end) - half_width
    high = np.maximum(near_end, far_end) + half_width
    return bounds([low, high])


def _joined(body: Floats, cervix: Floats, box: Box) -> Floats:
    view = View.fitting(box, (_JOIN_SIDE_PX, _JOIN_SIDE_PX)).warped(np.eye(2) * _JOIN_SURROUNDINGS)
    both = np.zeros(view.size, np.uint8)
    fill(both, view.from_frame(body), 1)
    fill(both, view.from_frame(cervix), 1)
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (_JOIN_GAP_PX, _JOIN_GAP_PX))
    closed = cv2.morphologyEx(both, cv2.MORPH_CLOSE, disc)
    blurred = np.asarray(cv2.GaussianBlur(closed.astype(np.float32), (0, 0), _JOIN_BLUR_PX))
    contour = closed_contours(blurred - 0.5)[0]
    return resampled(view.to_frame(contour), len(body))
