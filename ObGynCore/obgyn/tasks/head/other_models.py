"""Outline with a model that can't refuse, such as a paper's network. The shipped model judges the anatomy for it."""

from __future__ import annotations

import numpy as np

from obgyn.errors import Refusal
from obgyn.geometry.contours import closed_contours, fit_ellipse
from obgyn.geometry.shapes import Ellipse
from obgyn.models.predictor import Predictor
from obgyn.scans.scan import Scan
from obgyn.tasks.head.classical import skull_points
from obgyn.vision.ellipses import glance, look_closer
from obgyn.vision.places import places_on
from obgyn.vision.whole import whole_map

_DIFFERS = "This model and the default one disagree on the outline."


def skull_by(
    predictor: Predictor, scan: Scan, frame: int, judged: Ellipse, doubts: tuple[str, ...]
) -> tuple[Ellipse, tuple[str, ...]]:
    """The skull in the picture where the shipped model has found `judged`."""
    place, family = (
        next(places_on(scan, frame, scan.frames[frame], judged.centre)),
        predictor.architecture.family,
    )
    if family == "compact":
        first = glance(predictor, place.frame, place.area, place.pixel, judged.centre)
        skull = first and look_closer(predictor, place.frame, first, place.pixel)
        ellipse = skull.ellipse if skull else None
    else:
        values, view = whole_map(predictor, place)
        curves = [skull_points(values)] if family == "forest" else closed_contours(values)
        fitted = fit_ellipse(view.to_frame(curves[0]) * place.pixel) if curves else None
        ellipse = Ellipse.of(fitted.array / place.pixel).aligned(place.pixel) if fitted else None
    if ellipse is None:
        raise Refusal(
            "This model found no skull. Draw the ellipse by hand, or use the default model."
        )
    apart = np.abs(judged.distances(ellipse.trace())).max() / np.mean(judged.semi_axes((1, 1)))
    return ellipse, doubts + (_DIFFERS,) * bool(apart > 0.1)
