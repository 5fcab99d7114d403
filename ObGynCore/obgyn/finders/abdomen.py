"""The abdomen in a box. No labelled abdomens may be trained on, and the head network outlines them well as it is."""

from __future__ import annotations

import numpy as np

from obgyn.errors import Refusal
from obgyn.finders.places import boxed_place
from obgyn.finders.skull import Skull, look_closer
from obgyn.geometry.shapes import Ellipse, bounds
from obgyn.models.predictor import Predictor
from obgyn.scans.scan import Scan
from obgyn.tasks.task import Hint, Progress

_LOOSENESS = 1.2


def find_abdomen(
    predictor: Predictor, scan: Scan, hint: Hint, progress: Progress
) -> tuple[int, Ellipse, tuple[str, ...]]:
    if hint.box is None:
        raise Refusal("The abdomen needs a box around it: draw one, or give x0, y0, x1 and y1 in a hints file.")
    place = boxed_place(scan, hint)
    low, high = np.reshape(hint.box, (2, 2))
    across, down = (high - low) / 2 / _LOOSENESS
    start = Ellipse.from_axes((low + high) / 2, across, down, 0)
    (x0, y0), (x1, y1) = np.maximum(0, np.round([low, high])).astype(int)
    found = look_closer(predictor, place.frame, Skull(start, 0, 0), place.pixel)
    if found is None or place.frame[y0:y1, x0:x1].std() < 2:
        raise Refusal("No abdomen was found in the box. Draw the ellipse by hand.")
    # Its score is the mean of two looks, and only one was taken.
    if 2 * found.head_probability > 0.9:
        raise Refusal("The box holds what looks like a head, not an abdomen.")
    size = np.ptp(np.reshape(bounds(found.ellipse.trace()), (2, 2)), axis=0) / (high - low)
    if size.min() < 0.45 or size.max() > 1.25:
        raise Refusal("No outline of the box's size was found. Draw a closer box, or the ellipse by hand.")
    major, minor = found.ellipse.semi_axes(place.pixel)
    doubts = {
        "The skin line is unclear, so the ellipse may not fit.": found.misfit > 0.025 or found.disagreement > 0.08,
        "The ellipse is far from round: the plane may be oblique.": minor < 0.72 * major,
        "The ellipse doesn't match the box.": size.min() < 0.6 or size.max() > 1.08,
    }
    return place.index, found.ellipse, tuple(doubt for doubt, applies in doubts.items() if applies)
