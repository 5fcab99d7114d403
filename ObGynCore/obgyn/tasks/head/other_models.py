"""Outline the skull with a model that can't refuse, such as a paper's network.

The shipped model judges the anatomy for it, and picks the frame.
"""

from __future__ import annotations

from dataclasses import replace

from obgyn.errors import Refusal
from obgyn.geometry.contours import closed_contours, fit_ellipse
from obgyn.geometry.shapes import Ellipse, Floats
from obgyn.messages import Message
from obgyn.models.families import Output
from obgyn.models.predictor import Predictor
from obgyn.scans.scan import Scan
from obgyn.tasks.head.classical import skull_points
from obgyn.tasks.head.finder import Head
from obgyn.vision.ellipses import glance_and_look_closer, greatest_distance, in_pixels
from obgyn.vision.places import Place, places_on
from obgyn.vision.whole import whole_map

MODELS_DISAGREE = Message("This model and the default one disagree on the outline.")

_DOUBTFUL_GAP = 0.1
"""Two models disagree when their outlines part by this share of the radius. Chosen by hand."""


def head_by(predictor: Predictor, scan: Scan, judged: Head) -> Head:
    """Outline again, with `predictor`, the head that the shipped model has found."""
    centre = judged.ellipse.centre
    place = next(places_on(scan, judged.frame, scan.frames[judged.frame], centre))
    if predictor.architecture.traits.looks_closer:
        ellipse = _by_two_looks(predictor, place, centre)
    else:
        ellipse = _by_one_look(predictor, place)
    if ellipse is None:
        raise Refusal(
            "This model found no skull. Draw the ellipse by hand, or use the default model."
        )
    doubts = judged.doubts
    if greatest_distance(judged.ellipse, ellipse.trace()) > _DOUBTFUL_GAP:
        doubts = (*doubts, MODELS_DISAGREE)
    return replace(judged, ellipse=ellipse, doubts=doubts)


def _by_two_looks(predictor: Predictor, place: Place, near: Floats) -> Ellipse | None:
    skull = glance_and_look_closer(predictor, place.frame, place.area, place.pixel, near)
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
