"""Place a ruler's ends on a long bone, in close views of it. The constants were chosen by hand."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from obgyn.geometry.shapes import SQUARE, XY, Ellipse, Floats, Pixels, Ruler, slant
from obgyn.geometry.views import View
from obgyn.models.decoding import decode_ruler
from obgyn.models.predictor import BOTH_WAYS, Predictor, look, sigmoid

_CLOSE_VIEW_FILL = 0.66
"""The share of the close view's width that the bone spans. The network is trained on such views."""
_MOST_CENTRINGS = 3
"""How often the close view may be centred on the last look's ruler."""
_SETTLED_GAP = 0.05
"""Ends that moved by less than this share of the length need no further centring."""
_ZOOMS = (0.88, 1.0, 1.14)
"""The last looks show so many times as much. Their scatter says how clear the ends are."""
_SHORTEST_PX = 8
"""A shorter ruler spans no bone, and gives no view."""


@dataclass(frozen=True)
class FittedRuler:
    """A ruler that a network placed, with the signs of how far it can be trusted."""

    ruler: Ruler
    probability: float
    """That the view shows such a bone."""
    scatter: float
    """The standard deviation of the lengths that several looks gave, as a share of the length."""


def view_along(ruler: Ruler, size: tuple[int, int], pixel: XY = SQUARE) -> View:
    """The view in which a ruler lies level, in the middle."""
    start, end = ruler.array
    step = ruler.length(pixel) / (_CLOSE_VIEW_FILL * size[0])
    return View.around((start + end) / 2, step, size, slant(*(end - start) * pixel), pixel)


def long_axis(ellipse: Ellipse, pixel: XY) -> Ruler:
    """The ruler from end to end of an ellipse."""
    return Ruler.of(ellipse.aligned(pixel).array[:2])


def place_ends(predictor: Predictor, frame: Pixels, rough: Ruler, pixel: XY) -> FittedRuler | None:
    """Centre the view on a bone until its ends stay put, then take the median of several looks."""
    size = predictor.architecture.input_size
    ruler = rough
    for _ in range(_MOST_CENTRINGS):
        view = view_along(ruler, size, pixel)
        maps, _ = look(predictor, frame, view)
        latest = Ruler.of(_ends(maps[0, 0], view))
        if latest.length(SQUARE) < _SHORTEST_PX:
            return None
        moved = end_gap(latest, ruler, pixel)
        ruler = latest
        if moved < _SETTLED_GAP:
            break

    ends = []
    logits = []
    for zoom in _ZOOMS:
        view = view_along(ruler, size, pixel).warped(np.eye(2) * zoom)
        maps, scores = look(predictor, frame, view, BOTH_WAYS)
        ends += [_ends(heat_map, view) for heat_map in maps[:, 0]]
        logits.append(scores[:, 0])
    lengths = [Ruler.of(pair).length(pixel) for pair in ends]
    return FittedRuler(
        ruler=Ruler.of(np.median(ends, axis=0)),
        probability=float(sigmoid(float(np.mean(logits)))),
        scatter=float(np.std(lengths) / np.median(lengths)),
    )


def end_gap(one: Ruler, other: Ruler, pixel: XY) -> float:
    """How far apart two rulers' ends lie at most, as a share of the first one's length."""
    in_order = np.linalg.norm((one.array - other.array) * pixel, axis=1).max()
    swapped = np.linalg.norm((one.array - other.array[::-1]) * pixel, axis=1).max()
    return float(min(in_order, swapped) / one.length(pixel))


def _ends(heat_map: Floats, view: View) -> Floats:
    """From left to right in the view, which for an upright bone may not be so in the frame."""
    ends = decode_ruler(heat_map, view).array
    return ends[np.argsort(view.from_frame(ends)[:, 0])]
