"""Find a sac by itself, from a click, or in a box."""

from __future__ import annotations

import heapq
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d, map_coordinates

from obgyn.cases.case import Method, that_apply
from obgyn.cases.hint import Hint
from obgyn.errors import Refusal
from obgyn.geometry.contours import closed_contours, enclosed_area
from obgyn.geometry.curves import resampled
from obgyn.geometry.shapes import Floats, bounds, within
from obgyn.geometry.views import View
from obgyn.models import assist
from obgyn.models.predictor import AS_IS, BOTH_WAYS, Predictor, look, sigmoid
from obgyn.progress import Progress
from obgyn.scans.scan import Scan
from obgyn.vision.assist import outline_box
from obgyn.vision.places import Place, boxed_place, least_probability, places
from obgyn.vision.profiles import SAMPLES, outward_normals, rising_edge

POINTS = 32
_CANDIDATES = 3
_SURROUNDINGS = 1.5


@dataclass(frozen=True)
class Sac:
    frame: int
    outline: Floats
    method: Method
    certainty: float
    doubts: tuple[str, ...]


@dataclass(frozen=True)
class _Space:
    place: Place
    outline: Floats
    sac_probability: float


def find_sac(
    predictor: Predictor,
    method: Method,
    scan: Scan,
    hint: Hint,
    progress: Progress,
    assisted: bool = True,
) -> Sac:
    spaces: list[_Space | None]
    if hint.box and assisted and assist.is_installed():
        place = boxed_place(scan, hint)
        outlines, method = outline_box(place.frame, hint.box, place.pixel)
        readings = [
            _Space(place, outline, 1.0) for outline in outlines if enclosed_area(outline) > 4
        ]
        spaces = [max(readings, key=_fluid_likeness, default=None)]
    elif hint.box:
        spaces = [
            _close_up(
                predictor, boxed_place(scan, hint), np.reshape(hint.box, (2, 2)), surroundings=1.25
            )
        ]
    elif hint.click:
        spaces = [_clicked(predictor, boxed_place(scan, hint), np.array(hint.click))]
    else:
        seen = (
            each for place in places(scan, hint, progress) for each in _candidates(predictor, place)
        )
        closer = (
            _close_up(predictor, each.place, each.outline)
            for each in heapq.nlargest(_CANDIDATES, seen, key=_promise)
        )
        spaces = [
            each
            for each in closer
            if each and each.sac_probability >= least_probability(scan, hint)
        ]
    edged = [(each, *_on_fluid_edge(each)) for each in spaces if each]
    found = sorted((each for each in edged if each[2] > 0.12), key=lambda each: -_promise(each[0]))
    if not found:
        if hint.box or hint.click:
            raise Refusal("No fluid space was found there. Draw the outline by hand.")
        raise Refusal("No gestational sac was found. If there is one, click in it.")
    best, outline, contrast = found[0]
    middle = outline.mean(axis=0)
    doubts = {
        "It may be another fluid space, such as a cyst or the bladder.": best.sac_probability < 0.8,
        "The edge of the fluid is faint.": contrast < 0.3,
        "The sac reaches the edge of the image.": not within(
            outline, best.place.pane, margin=-2
        ).all(),
        "There may be a second sac: a click picks one, and another adds a twin.": any(
            other.place.index == best.place.index and not within(middle, bounds(curve))
            for other, curve, _ in found[1:]
        ),
    }
    return Sac(best.place.index, outline, method, best.sac_probability, that_apply(doubts))


def _fluid_likeness(space: _Space) -> float:
    """High for a large, smooth outline with fluid inside its edge and tissue outside."""
    outline, contrast = _on_fluid_edge(space)
    area, length = (
        enclosed_area(outline),
        cv2.arcLength(space.outline.astype(np.float32), closed=True),
    )
    return float(contrast * area**0.75 / length)


def _promise(space: _Space) -> float:
    """Of two equally likely sacs, the larger; on a clip, that is the plane through its middle."""
    return float(space.sac_probability * enclosed_area(space.outline) ** 0.25)


def _candidates(predictor: Predictor, place: Place) -> list[_Space]:
    view = View.fitting(place.area, predictor.architecture.input_size, place.pixel)
    logits = look(predictor, place.frame, view)[0][0, 0]
    view = view.resized(predictor.architecture.map_size)
    found = []
    for curve in closed_contours(logits + 1)[:_CANDIDATES]:
        x0, y0, x1, y1 = (max(0, round(edge)) for edge in bounds(curve))
        if enclosed_area(curve) >= 2:
            found.append(
                _Space(
                    place,
                    view.to_frame(curve),
                    float(sigmoid(logits[y0 : y1 + 1, x0 : x1 + 1].max())),
                )
            )
    return found


def _middle_space(
    predictor: Predictor, place: Place, view: View, mirrors: tuple[tuple[int, int], ...]
) -> _Space | None:
    maps, scores = look(predictor, place.frame, view, mirrors)
    curves = closed_contours(maps[:, 1].mean(axis=0))
    if not curves or enclosed_area(curves[0]) < 2:
        return None
    return _Space(
        place,
        view.resized(predictor.architecture.map_size).to_frame(curves[0]),
        float(sigmoid(scores.mean())),
    )


def _close_up(
    predictor: Predictor, place: Place, rough: Floats, surroundings: float = _SURROUNDINGS
) -> _Space | None:
    """Centre the view on a space, and again if it turns out to be of another size."""
    space = None
    for _ in range(3):
        view = View.fitting(bounds(rough), predictor.architecture.input_size, place.pixel).warped(
            np.eye(2) * surroundings
        )
        space = _middle_space(predictor, place, view, BOTH_WAYS)
        if (
            space is None
            or np.abs(np.subtract(bounds(space.outline), bounds(rough))).max()
            < 0.15 * np.ptp(rough, axis=0).max()
        ):
            break
        rough, surroundings = space.outline, _SURROUNDINGS
    return space


def _clicked(predictor: Predictor, place: Place, click: Floats) -> _Space | None:
    size = predictor.architecture.input_size
    whole = float(np.linalg.norm(View.fitting(place.area, size, place.pixel).axes[0] * place.pixel))
    for zoom in (1.1, 0.4):
        first = _middle_space(
            predictor, place, View.around(click, whole * zoom, size, 0, place.pixel), AS_IS
        )
        space = first and _close_up(predictor, place, first.outline)
        if (
            space
            and cv2.pointPolygonTest(space.outline.astype(np.float32), click.tolist(), True) > -2
        ):
            return space
    return None


def _on_fluid_edge(space: _Space) -> tuple[Floats, float]:
    """Set an outline where the grey is halfway from the fluid to the wall, wherever that step is clear.

    Also returns the wall's contrast with the fluid, from 0 to 1.
    """
    frame, pixel = space.place.frame, space.place.pixel
    dense = gaussian_filter1d(
        resampled(space.outline * pixel, 4 * POINTS), 1.0, axis=0, mode="wrap"
    )
    outward = outward_normals(dense)
    offsets = np.linspace(-1, 1, SAMPLES) * max(
        0.09 * np.sqrt(enclosed_area(dense) / np.pi), 3 * max(pixel)
    )
    where = (dense[:, None] + offsets[:, None] * outward[:, None]) / pixel
    profiles = map_coordinates(
        frame, [where[..., 1], where[..., 0]], np.float32, order=1, mode="nearest"
    )
    profiles = gaussian_filter1d(profiles, 1.5, axis=0, mode="wrap")
    edge, rise = rising_edge(profiles, 0.5)
    # An embryo against the wall leaves no step, and there the network's outline stands.
    weights = (rise / (rise.max() + 1e-6)) ** 2 * (profiles[:, 0] < 0.6 * profiles[:, -1])
    shift = np.interp(edge, np.arange(SAMPLES), offsets) * weights
    shift = gaussian_filter1d(shift, 2, mode="wrap") / (
        gaussian_filter1d(weights, 2, mode="wrap") + 0.01
    )
    fluid, wall = np.percentile(profiles[:, 0], 30), np.percentile(profiles[:, -1], 70)
    return resampled(dense + shift[:, None] * outward, POINTS) / pixel, float(
        (wall - fluid) / (wall + fluid + 10)
    )
