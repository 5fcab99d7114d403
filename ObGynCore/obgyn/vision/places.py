"""Where on a scan to look: which frames, and which part of each."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from obgyn.cases.hint import Hint
from obgyn.errors import ObGynError
from obgyn.geometry.shapes import XY, Box, Pixels, within
from obgyn.progress import Progress, ignore_progress
from obgyn.scans.area import scan_area
from obgyn.scans.scan import Scan


@dataclass(frozen=True)
class Place:
    index: int
    frame: Pixels
    """With any other pane of a split screen blacked out."""
    pane: Box
    area: Box
    """The echoes within the pane."""
    pixel: XY


def hinted_point(scan: Scan, hint: Hint) -> np.ndarray | None:
    """The user's click, or the middle of their box."""
    if hint.box is None and hint.click is None:
        return None
    point = np.reshape(hint.box or hint.click or (), (-1, 2)).mean(axis=0)
    if not within(point, scan.source.box):
        width, height = scan.source.size
        raise ObGynError(
            f"The {'box' if hint.box else 'click'} is outside the picture, which is {width} × {height}."
        )
    return np.asarray(point)


def places_on(
    scan: Scan, index: int, frame: Pixels, point: np.ndarray | None = None
) -> Iterator[Place]:
    panes = scan.calibration.panes(index, scan.source.box)
    chosen = [pane for pane in panes if point is not None and within(point, pane[0])]
    for pane, pixel in chosen or panes:
        x0, y0, x1, y1 = map(round, pane)
        inside = np.s_[y0 : y1 + 1, x0 : x1 + 1]
        if min(frame[inside].shape) < 8:
            continue
        alone = frame
        if len(panes) > 1:
            alone = np.zeros_like(frame)
            alone[inside] = frame[inside]
        left, top, right, bottom = scan_area(frame[inside])
        yield Place(index, alone, pane, (x0 + left, y0 + top, x0 + right, y0 + bottom), pixel)


def least_probability(scan: Scan, hint: Hint) -> float:
    """How sure a network must be of the anatomy. The best of many frames passes a low bar by chance."""
    return 0.5 if len(scan.frames) < 4 or hint.frame is not None else 0.8


def boxed_place(scan: Scan, hint: Hint) -> Place:
    """The one place that a box or a click points at."""
    if hint.frame is None and len(scan.frames) > 1:
        raise ObGynError(
            "On a clip, a box or a click needs its frame: give `slice` in the hints file."
        )
    return next(places(scan, hint, ignore_progress))


def places(scan: Scan, hint: Hint, progress: Progress) -> Iterator[Place]:
    """Every pane of every frame, unless the hint picks one."""
    point = hinted_point(scan, hint)
    count = len(scan.frames)
    one = 0 if count == 1 and hint.frame is None else hint.frame
    for index, frame in enumerate(scan.frames) if one is None else [(one, scan.frames[one])]:
        progress(index / count)
        yield from places_on(scan, index, frame, point)
