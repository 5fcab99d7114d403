"""Find the abdomen in the user's box, and say what is doubtful.

The thresholds were chosen by hand. `FittedEllipse` gives the units of those that judge a fit.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from obgyn.cases.hint import Hint
from obgyn.errors import Refusal
from obgyn.geometry.shapes import XY, Box, Ellipse
from obgyn.messages import Message
from obgyn.models.predictor import Predictor
from obgyn.scans.scan import Scan
from obgyn.vision.ellipses import FittedEllipse, glance_and_look_closer
from obgyn.vision.places import boxed_place

MAYBE_OTHER_PLANE = Message("It may not be a cross-section of the abdomen.")
UNCLEAR_SKIN = Message("The skin line is unclear, so the ellipse may not fit.")
FAR_FROM_ROUND = Message("The ellipse is far from round: the plane may be oblique.")
UNLIKE_BOX = Message("The ellipse doesn't match the box.")

_LEAST_PLANE_PROBABILITY = 0.3
"""Below this, the plane is refused. It is low, as the user's box already says what is there."""
_SURE_PLANE_PROBABILITY = 0.8
"""Below this, the plane is doubted."""
_DOUBTFUL_MISFIT = 0.025
_DOUBTFUL_DISAGREEMENT = 0.06
"""Past either of these, the skin line is called unclear."""
_NARROWEST = 0.72
"""The short diameter over the long one, below which the plane may be oblique."""
_POSSIBLE_BOX_FILL = (0.4, 1.3)
"""An ellipse whose width or height is outside these shares of the box's is refused."""
_USUAL_BOX_FILL = (0.6, 1.08)
"""One that is outside these is doubted."""


@dataclass(frozen=True)
class Abdomen:
    """The ellipse that is proposed, and the frame on which it lies."""

    frame: int
    ellipse: Ellipse
    doubts: tuple[str, ...]


def find_abdomen(predictor: Predictor, scan: Scan, hint: Hint) -> Abdomen:
    """Fit an ellipse to the skin within the hint's box, or raise `Refusal`."""
    if hint.box is None:
        raise Refusal(
            "The abdomen needs a box around it: "
            "draw one, or give x0, y0, x1 and y1 in a hints file."
        )
    place = boxed_place(scan, hint)
    skin = glance_and_look_closer(predictor, place.frame, hint.box, place.pixel)
    if skin is None or skin.plane_probability < _LEAST_PLANE_PROBABILITY:
        raise Refusal(
            "No cross-section of an abdomen was found in the box. "
            "If it is one, draw the ellipse by hand."
        )
    if not _fills(skin.ellipse, hint.box, _POSSIBLE_BOX_FILL):
        raise Refusal(
            "No outline of the box's size was found. Draw a closer box, or the ellipse by hand."
        )
    return Abdomen(place.index, skin.ellipse, _doubts(skin, hint.box, place.pixel))


def _doubts(skin: FittedEllipse, box: Box, pixel: XY) -> tuple[str, ...]:
    major, minor = skin.ellipse.semi_axes(pixel)
    doubts = []
    if skin.plane_probability < _SURE_PLANE_PROBABILITY:
        doubts.append(MAYBE_OTHER_PLANE)
    if skin.misfit > _DOUBTFUL_MISFIT or skin.disagreement > _DOUBTFUL_DISAGREEMENT:
        doubts.append(UNCLEAR_SKIN)
    if minor < _NARROWEST * major:
        doubts.append(FAR_FROM_ROUND)
    if not _fills(skin.ellipse, box, _USUAL_BOX_FILL):
        doubts.append(UNLIKE_BOX)
    return tuple(doubts)


def _fills(ellipse: Ellipse, box: Box, limits: tuple[float, float]) -> bool:
    """Whether an ellipse's width and height, as shares of a box's, are both within limits."""
    least, most = limits
    shares = np.ptp(ellipse.trace(), axis=0) / np.subtract(box[2:], box[:2])
    return bool(shares.min() >= least and shares.max() <= most)
