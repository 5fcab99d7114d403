"""One look at the whole scan area."""

from __future__ import annotations

from obgyn.geometry.shapes import Floats
from obgyn.geometry.views import View
from obgyn.models.predictor import Predictor, look
from obgyn.vision.places import Place


def whole_view(predictor: Predictor, place: Place) -> View:
    """The closest upright view of all of a place's echoes, at the size of a network's input."""
    return View.fitting(place.area, predictor.architecture.input_size, place.pixel)


def whole_map(predictor: Predictor, place: Place) -> tuple[Floats, View]:
    """A network's first map of all of a place's echoes, and the view that the map's pixels have."""
    view = whole_view(predictor, place)
    maps, _ = look(predictor, place.frame, view)
    first_map = maps[0, 0]
    height, width = first_map.shape
    return first_map, view.resized((width, height))
