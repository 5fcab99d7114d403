"""Find the skull: one look at the whole scan, then a closer one with the head level and filling the view."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from obgyn.geometry.contours import contours, enclosed_area, fit_ellipse
from obgyn.geometry.shapes import SQUARE, XY, Box, Ellipse, Floats, Pixels, slant
from obgyn.geometry.views import View
from obgyn.models.predictor import BOTH_WAYS, Predictor, look, sigmoid

_FILL = 0.82
"""The share of the close view that the head spans."""


@dataclass(frozen=True)
class Skull:
    ellipse: Ellipse
    plane_probability: float
    misfit: float
    """RMS distance of the network's outline from the ellipse, as a share of the mean radius."""
    disagreement: float = 0.0
    """Greatest distance between the ellipses of two mirrored looks, as a share of the mean radius."""
    rival: bool = False
    """Whether a second outline of similar size was seen."""
    sharpness: float = math.inf
    """The logits' slope across the vaguest stretch of the outline. It is 2 where the network is sure."""

    @property
    def certainty(self) -> float:
        return self.plane_probability * math.exp(-10 * self.misfit - 3 * self.disagreement)


def close_view(ellipse: Ellipse, size: tuple[int, int], pixel: XY = SQUARE) -> View:
    major = ellipse.aligned(pixel).radii[0] * pixel
    step = float(np.max(np.divide(ellipse.semi_axes(pixel), size))) * 2 / _FILL
    angle = slant(*major)
    return View.around(ellipse.centre, step, size, angle, pixel)


def glance(
    predictor: Predictor, frame: Pixels, box: Box, pixel: XY = SQUARE, near: Floats | None = None
) -> Skull | None:
    """The largest skull in a box, or the one nearest to a point."""
    view = View.fitting(box, predictor.architecture.input_size, pixel)
    maps, scores = look(predictor, frame, view)
    return _skull(maps[0, 0], float(scores[0, 0]), view, pixel, near)


def look_closer(
    predictor: Predictor, frame: Pixels, first: Skull, pixel: XY = SQUARE
) -> Skull | None:
    ellipse = first.ellipse
    for _ in range(3):
        view = close_view(ellipse, predictor.architecture.input_size, pixel)
        maps, scores = look(predictor, frame, view, BOTH_WAYS)
        skull = _skull(maps[:, 0].mean(axis=0), float(scores[:, 0].mean()), view, pixel)
        if skull is None:
            return None
        settled = _gap(skull.ellipse, ellipse) < 0.12
        ellipse = skull.ellipse
        if settled:
            break
    assert skull is not None
    one, other = (_skull(each[0], 0, view, pixel) for each in maps)
    return Skull(
        ellipse,
        (first.plane_probability + skull.plane_probability) / 2,
        skull.misfit,
        _gap(one.ellipse, other.ellipse) if one and other else 1.0,
        first.rival,
        _sharpness(maps[:, 0].mean(axis=0)),
    )


def _skull(
    logits: Floats, score: float, view: View, pixel: XY, near: Floats | None = None
) -> Skull | None:
    curves = contours(logits)
    if not curves:
        return None
    view = view.resized((logits.shape[1], logits.shape[0]))
    if near is not None:
        curves.sort(key=lambda curve: math.dist(view.to_frame(curve.mean(axis=0)), near))
    # A head that touches the edge of the view has its outline in several open pieces.
    pieces = (
        curves[:1]
        if _is_closed(curves[0])
        else [curve for curve in curves if not _is_closed(curve)]
    )
    outline = view.to_frame(np.vstack(pieces)) * pixel
    fitted = fit_ellipse(outline)
    if fitted is None:
        return None
    return Skull(
        Ellipse.of(fitted.array / pixel).aligned(pixel),
        float(sigmoid(score)),
        float(np.sqrt(np.mean(fitted.distances(outline) ** 2)) / np.mean(fitted.semi_axes(SQUARE))),
        rival=len(pieces) == 1
        and len(curves) > 1
        and enclosed_area(curves[1]) > 0.4 * enclosed_area(curves[0]),
    )


def _sharpness(logits: Floats) -> float:
    slopes = np.hypot(*np.gradient(logits))[np.abs(logits) < 1]
    return float(np.percentile(slopes, 15)) if len(slopes) else 0.0


def _is_closed(curve: Floats) -> bool:
    return bool((curve[0] == curve[-1]).all())


def _gap(one: Ellipse, other: Ellipse) -> float:
    return float(np.abs(one.distances(other.trace(32))).max() / np.mean(one.semi_axes(SQUARE)))
