"""The user's box: its slice, and how an outline sits in it."""

from __future__ import annotations

import numpy as np

from obgyn.cases.hint import Hint
from obgyn.errors import ObGynError
from obgyn.geometry.shapes import Box, Floats, Rectangle, bounds
from obgyn.scans.scan import Scan
from obgyn.vision.places import hinted_point


def boxed_frame(scan: Scan, hint: Hint) -> int:
    """The frame of a hint's box. Raises ObGynError if the box isn't on the scan."""
    hinted_point(scan, hint)  # Raises if it lies outside the picture.
    if hint.frame is None and len(scan.frames) > 1:
        raise ObGynError("On a volume, a box needs its slice: give `slice` in the hints file.")
    frame = hint.frame or 0
    scan.frames[frame]  # Raises if there is no such frame.
    return frame


def corners(box: Box) -> Floats:
    """A box's four corners."""
    return Rectangle.upright(box).array


def size_of(box: Box) -> Floats:
    """A box's width and height."""
    return np.asarray(np.subtract(box[2:], box[:2]))


def slack(outline: Floats, box: Box) -> Floats:
    """How far a box's left, top, right and bottom lie outside an outline, as shares of the box."""
    gaps = np.subtract(bounds(outline), box) * (1, 1, -1, -1)
    return np.asarray(gaps / np.tile(size_of(box), 2))
