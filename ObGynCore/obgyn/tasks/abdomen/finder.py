"""The abdomen in a box, by the same two looks as the skull."""

from __future__ import annotations

import numpy as np

from obgyn.cases.case import that_apply
from obgyn.cases.hint import Hint
from obgyn.errors import Refusal
from obgyn.geometry.shapes import Ellipse
from obgyn.models.predictor import Predictor
from obgyn.scans.scan import Scan
from obgyn.vision.ellipses import glance, look_closer
from obgyn.vision.places import boxed_place


def find_abdomen(
    predictor: Predictor, scan: Scan, hint: Hint
) -> tuple[int, Ellipse, tuple[str, ...]]:
    if hint.box is None:
        raise Refusal(
            "The abdomen needs a box around it: draw one, or give x0, y0, x1 and y1 in a hints file."
        )
    place = boxed_place(scan, hint)
    first = glance(predictor, place.frame, hint.box, place.pixel)
    found = first and look_closer(predictor, place.frame, first, place.pixel)
    if not found or found.plane_probability < 0.3:
        raise Refusal(
            "No cross-section of an abdomen was found in the box. If it is one, draw the ellipse by hand."
        )
    size = np.ptp(found.ellipse.trace(), axis=0) / np.subtract(hint.box[2:], hint.box[:2])
    if size.min() < 0.4 or size.max() > 1.3:
        raise Refusal(
            "No outline of the box's size was found. Draw a closer box, or the ellipse by hand."
        )
    major, minor = found.ellipse.semi_axes(place.pixel)
    doubts = {
        "It may not be a cross-section of the abdomen.": found.plane_probability < 0.8,
        "The skin line is unclear, so the ellipse may not fit.": found.misfit > 0.025
        or found.disagreement > 0.06,
        "The ellipse is far from round: the plane may be oblique.": minor < 0.72 * major,
        "The ellipse doesn't match the box.": size.min() < 0.6 or size.max() > 1.08,
    }
    return place.index, found.ellipse, that_apply(doubts)
