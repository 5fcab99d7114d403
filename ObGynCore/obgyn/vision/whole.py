"""One look at the whole scan area, as the papers' networks take it."""

from __future__ import annotations

from obgyn.geometry.shapes import Floats
from obgyn.geometry.views import View
from obgyn.models.predictor import Predictor, look
from obgyn.vision.places import Place


def whole_map(predictor: Predictor, place: Place) -> tuple[Floats, View]:
    view = View.fitting(place.area, predictor.architecture.input_size, place.pixel)
    return look(predictor, place.frame, view)[0][0, 0], view
