"""Choose the best head on a scan, refuse other planes, and say what is doubtful."""

from __future__ import annotations

import heapq
from dataclasses import replace

import numpy as np

from obgyn.cases.case import that_apply
from obgyn.cases.hint import Hint
from obgyn.errors import Refusal
from obgyn.geometry.shapes import within
from obgyn.models.predictor import Predictor
from obgyn.progress import Progress
from obgyn.scans.scan import Scan
from obgyn.vision.ellipses import Skull, glance, look_closer
from obgyn.vision.places import Place, hinted_point, least_probability, places

_CLOSE_LOOKS = 8
_SURE_FROM = 0.85
_DOUBTFUL_MISFIT, _HOPELESS_MISFIT = 0.015, 0.08
_DOUBTFUL_DISAGREEMENT, _DOUBTFUL_SHARPNESS = 0.03, 1.5


def find_head(
    predictor: Predictor, scan: Scan, hint: Hint, progress: Progress
) -> tuple[int, Skull, tuple[str, ...]]:
    """The frame, its skull, and the doubts about it."""
    point = hinted_point(scan, hint)
    glances = (
        (first, place)
        for place in places(scan, hint, progress)
        if (first := glance(predictor, place.frame, hint.box or place.area, place.pixel, point))
    )
    found = [
        (skull, place)
        for first, place in heapq.nlargest(
            _CLOSE_LOOKS, glances, key=lambda seen: seen[0].certainty
        )
        if (skull := look_closer(predictor, place.frame, first, place.pixel))
        and skull.plane_probability >= least_probability(scan, hint)
    ]
    if not found:
        raise Refusal(
            "No axial plane of a fetal head was found. If this is one, draw the ellipse by hand."
        )
    skull, place = max(found, key=lambda seen: seen[0].certainty)
    shown = within(skull.ellipse.trace(), place.pane).mean()
    if skull.misfit > _HOPELESS_MISFIT or shown < 0.6:
        raise Refusal(
            "Too little of the skull is clear to fit an ellipse. Draw it by hand, or use another image."
        )
    if any(other.index == place.index and other is not place for _, other in found):
        skull = replace(skull, rival=True)
    return place.index, skull, _doubts(skull, place, hinted=point is not None)


def _doubts(skull: Skull, place: Place, hinted: bool) -> tuple[str, ...]:
    major, minor = skull.ellipse.semi_axes(place.pixel)
    doubts = {
        "It may not be an axial plane of the head.": skull.plane_probability < _SURE_FROM,
        "The skull's outline is unclear, so the ellipse may not fit.": skull.misfit
        > _DOUBTFUL_MISFIT
        or skull.disagreement > _DOUBTFUL_DISAGREEMENT
        or skull.sharpness < _DOUBTFUL_SHARPNESS,
        "The skull leaves the image, so part of the ellipse is a guess.": _leaves_image(
            skull, place
        ),
        "The head is almost round, so BPD and OFD may not lie across and along the midline.": minor
        > 0.94 * major,
        "The ellipse is narrower than heads usually are.": minor < 0.62 * major,
        "There may be a second head in the picture.": skull.rival and not hinted,
    }
    return that_apply(doubts)


def _leaves_image(skull: Skull, place: Place) -> bool:
    """Past the edge of the pane, or well into the black beside the fan."""
    outline = skull.ellipse.trace()
    if not within(outline, place.pane, margin=2).all():
        return True
    centre = skull.ellipse.centre
    band = centre + (outline - centre) * np.array([0.94, 1.0, 1.06])[:, None, None]
    columns, rows = np.clip(np.round(band), 0, np.array(place.frame.shape[::-1]) - 1).astype(int).T
    return bool((place.frame[rows, columns].max(axis=1) <= place.frame.min()).mean() > 0.08)
