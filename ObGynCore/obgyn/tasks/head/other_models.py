"""Outline the skull with a model that can't refuse, such as a paper's network.

The shipped model judges the anatomy for it, and picks the frame.
"""

from __future__ import annotations

from obgyn.errors import Refusal
from obgyn.geometry.contours import closed_contours, fit_ellipse
from obgyn.geometry.shapes import Ellipse
from obgyn.messages import Message
from obgyn.models.families import Output
from obgyn.models.predictor import Predictor
from obgyn.scans.scan import Scan
from obgyn.tasks.head.classical import skull_points
from obgyn.vision.ellipses import glance_and_look_closer, greatest_distance, in_pixels
from obgyn.vision.places import Place, places_on
from obgyn.vision.whole import whole_map

MODELS_DISAGREE = Message("This model and the default one disagree on the outline.")

_DOUBTFUL_GAP = 0.1
"""Two models disagree when their outlines part by this share of the radius. Chosen by hand."""


def skull_by(
    predictor: Predictor, scan: Scan, frame: int, judged: Ellipse, doubts: tuple[str, ...]
) -> tuple[Ellipse, tuple[str, ...]]:
    """Outline the skull in the picture where the shipped model has found `judged`."""
    place = next(places_on(scan, frame, scan.frames[frame], judged.centre))
    if predictor.architecture.traits.looks_closer:
        ellipse = _by_two_looks(predictor, place, judged)
    else:
        ellipse = _by_one_look(predictor, place)
    if ellipse is None:
        raise Refusal(
            "This model found no skull. Draw the ellipse by hand, or use the default model."
        )
    if greatest_distance(judged, ellipse.trace()) > _DOUBTFUL_GAP:
        return ellipse, (*doubts, MODELS_DISAGREE)
    return ellipse, doubts


def _by_two_looks(predictor: Predictor, place: Place, judged: Ellipse) -> Ellipse | None:
    skull = glance_and_look_closer(predictor, place.frame, place.area, place.pixel, judged.centre)
    if skull is None:
        return None
    return skull.ellipse


def _by_one_look(predictor: Predictor, place: Place) -> Ellipse | None:
    skull_map, view = whole_map(predictor, place)
    if predictor.architecture.traits.output is Output.OUTLINE_CHANCES:
        points = skull_points(skull_map)
    else:
        outlines = closed_contours(skull_map)
        if not outlines:
            return None
        points = outlines[0]
    physical = fit_ellipse(view.to_frame(points) * place.pixel)
    if physical is None:
        return None
    return in_pixels(physical, place.pixel)
