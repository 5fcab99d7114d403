"""Outline with a model that can't refuse, such as a paper's network. The shipped model judges the anatomy for it."""

from __future__ import annotations

from dataclasses import replace

import cv2
import numpy as np

from obgyn.cases.case import Method
from obgyn.errors import Refusal
from obgyn.finders.classical_skull import skull_points
from obgyn.finders.places import Place, hinted_point, places, places_on
from obgyn.finders.sac import POINTS, Sac, find_sac
from obgyn.finders.skull import glance, look_closer
from obgyn.geometry.contours import closed_contours, enclosed_area, fit_ellipse
from obgyn.geometry.curves import resampled
from obgyn.geometry.shapes import Ellipse, Floats, bounds
from obgyn.geometry.views import View
from obgyn.models.predictor import Predictor, look
from obgyn.scans.scan import Scan
from obgyn.tasks.task import Hint, Progress

_DIFFERS = "This model and the default one disagree on the outline."


def _whole(predictor: Predictor, place: Place) -> tuple[Floats, View]:
    view = View.fitting(place.area, predictor.architecture.input_size, place.pixel)
    return look(predictor, place.frame, view)[0][0, 0], view


def skull_by(
    predictor: Predictor, scan: Scan, frame: int, judged: Ellipse, doubts: tuple[str, ...]
) -> tuple[Ellipse, tuple[str, ...]]:
    """The skull in the picture where the shipped model has found `judged`."""
    place, family = next(places_on(scan, frame, scan.frames[frame], judged.centre)), predictor.architecture.family
    if family == "compact":
        first = glance(predictor, place.frame, place.area, place.pixel, judged.centre)
        skull = first and look_closer(predictor, place.frame, first, place.pixel)
        ellipse = skull.ellipse if skull else None
    else:
        values, view = _whole(predictor, place)
        curves = [skull_points(values)] if family == "forest" else closed_contours(values)
        fitted = fit_ellipse(view.to_frame(curves[0]) * place.pixel) if curves else None
        ellipse = Ellipse.of(fitted.array / place.pixel).aligned(place.pixel) if fitted else None
    if ellipse is None:
        raise Refusal("This model found no skull. Draw the ellipse by hand, or use the default model.")
    apart = np.abs(judged.distances(ellipse.trace())).max() / np.mean(judged.semi_axes((1, 1)))
    return ellipse, doubts + (_DIFFERS,) * bool(apart > 0.1)


def sac_by(predictor: Predictor, judge: Predictor, method: Method, scan: Scan, hint: Hint, progress: Progress) -> Sac:
    """The shipped model has seen no real sac, so it is asked only whether this one is a fluid space that could be."""
    if predictor.architecture.family == "compact":
        found = find_sac(predictor, method, scan, hint, progress)
    else:
        found = _largest(predictor, method, scan, hint, progress)
    judged = find_sac(judge, method, scan, Hint(box=bounds(found.outline), frame=found.frame), progress, assisted=False)
    return replace(found, certainty=judged.certainty, doubts=tuple(dict.fromkeys(found.doubts + judged.doubts)))


def _largest(predictor: Predictor, method: Method, scan: Scan, hint: Hint, progress: Progress) -> Sac:
    point, found = hinted_point(scan, hint), []
    for place in places(scan, hint, progress):
        logits, view = _whole(predictor, place)
        for curve in map(view.to_frame, closed_contours(logits)):
            inside = point is None or cv2.pointPolygonTest(curve.astype(np.float32), point.tolist(), False) >= 0
            if inside and enclosed_area(curve) > 16:
                found.append(Sac(place.index, resampled(curve, POINTS), method, 0.0, ()))
    if not found:
        raise Refusal("This model found no gestational sac. Draw the outline by hand, or use the default model.")
    return max(found, key=lambda sac: enclosed_area(sac.outline))
