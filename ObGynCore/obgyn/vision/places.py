"""Where on a scan to look: which frames, and which part of each."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from obgyn.cases.hint import Hint
from obgyn.errors import ObGynError, Refusal
from obgyn.geometry.shapes import XY, Box, Floats, Pixels, within
from obgyn.messages import Message
from obgyn.progress import Progress, ignore_progress
from obgyn.scans.area import scan_area
from obgyn.scans.scan import Scan

_SMALLEST_PANE_PX = 8
"""A pane with a shorter side can show no anatomy. Chosen by hand."""
_LEAST_PROBABILITY = 0.5
"""On one frame, the anatomy must be more likely than not."""
_LEAST_PROBABILITY_ON_A_CLIP = 0.8
"""Higher, as the best of many frames passes a low bar by chance. Chosen by hand."""
_FEWEST_CLIP_FRAMES = 4
"""From this many frames on, the higher bar holds. Chosen by hand."""


@dataclass(frozen=True)
class Place:
    """One picture to look at: a frame, or one pane of a split screen."""

    index: int
    """The frame's number in the scan, from 0."""
    frame: Pixels
    """With any other pane of a split screen blacked out."""
    pane: Box
    area: Box
    """The echoes within the pane."""
    pixel: XY
    """A pixel's width and height: in mm if the scale is known, and else only their ratio counts."""


def hinted_point(scan: Scan, hint: Hint) -> Floats | None:
    """The middle of the user's box, or their click. One outside the picture is an error."""
    given = hint.box or hint.click
    if given is None:
        return None
    point: Floats = np.reshape(given, (-1, 2)).mean(axis=0)
    if within(point, scan.source.box):
        return point
    width, height = scan.source.size
    if hint.box:
        message = Message(
            "The box is outside the picture, which is {width} × {height}.",
            width=width,
            height=height,
        )
    else:
        message = Message(
            "The click is outside the picture, which is {width} × {height}.",
            width=width,
            height=height,
        )
    raise ObGynError(message)


def places(scan: Scan, hint: Hint, progress: Progress) -> Iterator[Place]:
    """Every pane of every frame, unless the hint picks one."""
    point = hinted_point(scan, hint)
    for index, frame in _hinted_frames(scan, hint):
        progress(index / len(scan.frames))
        yield from places_on(scan, index, frame, point)


def _hinted_frames(scan: Scan, hint: Hint) -> Iterator[tuple[int, Pixels]]:
    if hint.frame is not None:
        yield hint.frame, scan.frames[hint.frame]
    elif len(scan.frames) == 1:
        # Indexing reuses the first frame, which iterating would decode again.
        yield 0, scan.frames[0]
    else:
        yield from enumerate(scan.frames)


def places_on(
    scan: Scan, index: int, frame: Pixels, point: Floats | None = None
) -> Iterator[Place]:
    """The panes of one frame that hold a point, or all of them if none does."""
    panes = scan.calibration.panes(index, scan.source.box)
    holding = []
    for pane, pixel in panes:
        if point is not None and within(point, pane):
            holding.append((pane, pixel))
    for pane, pixel in holding or panes:
        x0, y0, x1, y1 = map(round, pane)
        inside = np.s_[y0 : y1 + 1, x0 : x1 + 1]
        if min(frame[inside].shape) < _SMALLEST_PANE_PX:
            continue
        alone = frame
        if len(panes) > 1:
            alone = np.zeros_like(frame)
            alone[inside] = frame[inside]
        left, top, right, bottom = scan_area(frame[inside])
        area = (x0 + left, y0 + top, x0 + right, y0 + bottom)
        yield Place(index, alone, pane, area, pixel)


def boxed_place(scan: Scan, hint: Hint) -> Place:
    """The one place that a box or a click points at."""
    if hint.frame is None and len(scan.frames) > 1:
        raise ObGynError(
            "On a clip, a box or a click needs its frame: give `slice` in the hints file."
        )
    place = next(places(scan, hint, ignore_progress), None)
    if place is None:
        raise Refusal("The picture there is too small to show any anatomy.")
    return place


def least_probability(scan: Scan, hint: Hint) -> float:
    """How sure a network must be that it sees the anatomy."""
    if len(scan.frames) >= _FEWEST_CLIP_FRAMES and hint.frame is None:
        return _LEAST_PROBABILITY_ON_A_CLIP
    return _LEAST_PROBABILITY
