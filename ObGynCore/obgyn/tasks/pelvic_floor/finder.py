"""Outline eight organs on every frame of a transperineal clip.

Unless it says otherwise, each constant here was chosen by hand.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain

import cv2
import numpy as np

from obgyn.cases.hint import Hint
from obgyn.errors import Refusal
from obgyn.geometry.contours import closed_contours
from obgyn.geometry.curves import resampled
from obgyn.geometry.shapes import XY, Box, Drawing, Floats, Outline, Pixels, Shape, bounds
from obgyn.geometry.views import View
from obgyn.messages import Message
from obgyn.models.predictor import Predictor, look, sigmoid
from obgyn.parallel import in_order
from obgyn.progress import Progress
from obgyn.scans.scan import Scan
from obgyn.tasks.pelvic_floor.parts import ORGANS, ORIENTATIONS, UPRIGHT, PelvicFloorOptions
from obgyn.vision.places import Place, hinted_point, places_on

_MIN_VIEW_SHARE = 0.88
"""The share of a wide fan that a view keeps. Its far corners hold no organ."""
_SURVEYED_TIMES = (0, 0.5, 0.25, 0.75, 1)
"""The frames on which the pelvic floor is first looked for, as shares of the clip, in order."""
_ENOUGH_SIGHTINGS = 2
"""The survey ends once it has seen the pelvic floor so many times."""
_MIN_PLANE_PROBABILITY = 0.5
"""Below even odds, a picture doesn't show the pelvic floor."""
_SURE_PLANE_PROBABILITY = 0.85
_SURE_ORIENTATION_PROBABILITY = 0.7
"""Below either of these two, the proposal carries a doubt."""

_POINTS_PER_OUTLINE = 32
_MIN_ORGAN_CELLS = 6
"""An organ that wins fewer cells of the network's map gets no outline."""
_MIN_PUBIS_CERTAINTY = 0.55
"""Below this the pubis was always on another structure, in the `val` split.

It is then withheld, as every height is measured from it.
"""

_NEIGHBOUR_WEIGHTS = np.array([1, 2, 3, 2, 1])
"""Of a frame, in the middle, and of its neighbours, when they are averaged."""
_THUMBNAIL_SIZE = (40, 32)
"""Frames are compared at this size, where speckle has averaged out."""
_ALIKE_GREYS = 8.0
"""Neighbouring frames that differ by much more than this, on average, don't steady each other."""

_NOT_FOUND = Message(
    "No midsagittal view of the pelvic floor was found. If this is one, draw the outlines by hand."
)
_PLANE_UNCERTAIN = Message("It may not be a midsagittal view of the pelvic floor.")
_ORIENTATION_UNCERTAIN = Message(
    "The orientation is uncertain: check it, as every sign depends on it."
)


@dataclass(frozen=True)
class Survey:
    """Where the pelvic floor lies on a clip's frames, and which way round."""

    area: Box
    pixel: XY
    orientation: str
    doubts: tuple[str, ...] = ()

    def view(self, size: tuple[int, int]) -> View:
        """The scan area, turned upright. A wide fan loses its corners, so organs are larger."""
        width, height = np.subtract(self.area[2:], self.area[:2]) * self.pixel / size
        kept_share = float(np.clip(height / width, _MIN_VIEW_SHARE, 1))
        mirroring = np.diag(ORIENTATIONS[self.orientation])
        return View.fitting(self.area, size, self.pixel).warped(mirroring * kept_share)

    def sample(self, frame: Pixels, size: tuple[int, int]) -> Pixels:
        """A frame in the upright view, without the screen around the scan."""
        x0, y0, x1, y1 = (max(0, round(edge)) for edge in self.area)
        view = self.view(size)
        view_of_crop = View(view.centre - (x0, y0), view.axes, size)
        return view_of_crop.sample(frame[y0 : y1 + 1, x0 : x1 + 1])


@dataclass(frozen=True)
class _Sighting:
    """What the network makes of one pane of one frame."""

    place: Place
    area: Box
    orientation_log_probabilities: Floats
    """In the order of `ORIENTATIONS`."""
    plane_probability: float


@dataclass(frozen=True)
class _Prediction:
    """The network's output for one frame."""

    thumbnail: Floats
    probabilities: Floats
    """Of the background and of each organ, in each cell."""
    plane_probability: float


def survey(predictor: Predictor, scan: Scan, hint: Hint) -> Survey:
    """Find the scan area and the orientation on a few frames. Raises Refusal if none shows it."""
    sightings = _sightings(predictor, scan, hint)
    if not sightings:
        raise Refusal(_NOT_FOUND)
    surest = max(sightings, key=lambda each: each.plane_probability)
    in_pane = [each for each in sightings if each.place.pane == surest.place.pane]

    log_probabilities = np.mean([each.orientation_log_probabilities for each in in_pane], axis=0)
    found = list(ORIENTATIONS)[log_probabilities.argmax()]
    orientation = PelvicFloorOptions.of(hint.options).orientation or found

    doubts = []
    if np.mean([each.plane_probability for each in in_pane]) < _SURE_PLANE_PROBABILITY:
        doubts.append(_PLANE_UNCERTAIN)
    if np.exp(log_probabilities.max()) < _SURE_ORIENTATION_PROBABILITY:
        doubts.append(_ORIENTATION_UNCERTAIN)
    if orientation != found:
        doubts.append(
            Message("The picture looks {found}, not {given}.", found=found, given=orientation)
        )

    area = bounds(np.reshape([each.area for each in in_pane], (-1, 2)))
    return Survey(area, in_pane[0].place.pixel, orientation, tuple(doubts))


def _sightings(predictor: Predictor, scan: Scan, hint: Hint) -> list[_Sighting]:
    """The first few panes that show the pelvic floor."""
    point = hinted_point(scan, hint)
    sightings = []
    for share in _SURVEYED_TIMES:
        index = round(share * (len(scan.frames) - 1))
        for place in places_on(scan, index, scan.frames[index], point):
            sighting = _judge_pane(predictor, place, hint.box or place.area)
            if sighting.plane_probability >= _MIN_PLANE_PROBABILITY:
                sightings.append(sighting)
        if len(sightings) >= _ENOUGH_SIGHTINGS or len(scan.frames) == 1:
            break
    return sightings


def _judge_pane(predictor: Predictor, place: Place, area: Box) -> _Sighting:
    """Show the network a pane in each of its four mirrorings, and ask which one is upright."""
    size = predictor.architecture.input_size
    image = Survey(area, place.pixel, UPRIGHT).sample(place.frame, size)
    whole_image = View.fitting((0, 0, size[0] - 1, size[1] - 1), size)
    _, scores = look(predictor, image, whole_image, list(ORIENTATIONS.values()))
    plane_logits = scores[:, 0]
    mirrored_logits = scores[:, 1:]
    # An upright picture is mirrored along neither axis.
    log_probabilities = -np.logaddexp(0, mirrored_logits).sum(axis=1)
    plane_probability = float(sigmoid(plane_logits[log_probabilities.argmax()]))
    return _Sighting(place, area, log_probabilities, plane_probability)


def outline_clip(
    predictor: Predictor, judge: Predictor, scan: Scan, seen: Survey, progress: Progress
) -> tuple[dict[int, Drawing], dict[int, float]]:
    """The outlines and the certainty of each frame that shows the pelvic floor.

    `predictor` outlines, and `judge` says which frames show the plane. They may be one network.
    Raises Refusal if no frame does.
    """
    architecture = predictor.architecture
    map_view = seen.view(architecture.input_size).resized(architecture.map_size)
    predictions = in_order(partial(_predict, predictor, judge, seen), scan.frames)

    shapes: dict[int, Drawing] = {}
    certainty = {}
    for index, prediction in enumerate(_steadied(predictions)):
        progress(index / len(scan.frames))
        if not prediction.plane_probability >= _MIN_PLANE_PROBABILITY:
            continue
        outlines = _outlines(prediction.probabilities, map_view)
        if not outlines:
            continue
        organ_certainties = _organ_certainties(prediction.probabilities)
        certainty[index] = round(float(organ_certainties.mean()), 4)
        # The threshold holds only for a network of the family that it was measured on.
        if judge is predictor and organ_certainties[ORGANS.index("pubis")] < _MIN_PUBIS_CERTAINTY:
            outlines.pop("pubis", None)
        if outlines:
            shapes[index] = outlines
    if not shapes:
        raise Refusal(_NOT_FOUND)
    return shapes, certainty


def _predict(predictor: Predictor, judge: Predictor, seen: Survey, frame: Pixels) -> _Prediction:
    image = seen.sample(frame, predictor.architecture.input_size)
    maps, scores = predictor.predict(image[None])
    if judge is not predictor:
        _, scores = judge.predict(seen.sample(frame, judge.architecture.input_size)[None])
    plane_probability = 0.0
    if image.any():
        plane_probability = float(sigmoid(scores[0, 0]))
    odds = np.exp(maps[0] - maps[0].max(axis=0))
    thumbnail = cv2.resize(image, _THUMBNAIL_SIZE, interpolation=cv2.INTER_AREA)
    return _Prediction(thumbnail.astype(np.float32), odds / odds.sum(axis=0), plane_probability)


def _steadied(predictions: Iterator[_Prediction]) -> Iterator[_Prediction]:
    """Average each frame with those on both sides, which takes out flicker and adds no lag."""
    half = len(_NEIGHBOUR_WEIGHTS) // 2
    padding = [None] * half
    window: deque[_Prediction | None] = deque(padding, maxlen=len(_NEIGHBOUR_WEIGHTS))
    for incoming in chain(predictions, padding):
        window.append(incoming)
        if len(window) < len(_NEIGHBOUR_WEIGHTS):
            continue
        middle = window[half]
        if middle is not None:
            yield _averaged(middle, window)


def _averaged(middle: _Prediction, window: Sequence[_Prediction | None]) -> _Prediction:
    """The mean of a window, where frames count by their nearness and likeness to the middle."""
    weights = []
    maps = []
    plane_probabilities = []
    for neighbour, nearness in zip(window, _NEIGHBOUR_WEIGHTS, strict=True):
        if neighbour is None:
            continue
        difference = np.abs(neighbour.thumbnail - middle.thumbnail).mean()
        weights.append(nearness * np.exp(-((difference / _ALIKE_GREYS) ** 2)))
        maps.append(neighbour.probabilities)
        plane_probabilities.append(neighbour.plane_probability)
    shares = (np.array(weights) / sum(weights)).astype(np.float32)
    probabilities = np.tensordot(shares, np.stack(maps), 1)
    return _Prediction(middle.thumbnail, probabilities, float(shares @ plane_probabilities))


def _organ_certainties(probabilities: Floats) -> Floats:
    """Each organ's mean probability over the cells that it may cover."""
    organs = probabilities[1:]
    return np.asarray((organs**2).sum((1, 2)) / (organs.sum((1, 2)) + 1e-6))


def _outlines(probabilities: Floats, map_view: View) -> dict[str, Shape]:
    """Each organ's largest region, traced where the organ stops being the likeliest label."""
    best = probabilities.max(axis=0)
    winners = probabilities == best
    runner_up = (probabilities * ~winners).max(axis=0)
    outlines: dict[str, Shape] = {}
    for label, organ in enumerate(ORGANS, 1):
        won = winners[label]
        if np.count_nonzero(won) < _MIN_ORGAN_CELLS:
            continue
        x, y, width, height = cv2.boundingRect(won.view(np.uint8))
        left = max(0, x - 1)
        top = max(0, y - 1)
        crop = np.s_[top : y + height + 1, left : x + width + 1]
        rival = np.where(won[crop], runner_up[crop], best[crop])
        curve = closed_contours(probabilities[label][crop] - rival)[0] + (left, top)
        points = resampled(map_view.to_frame(curve), _POINTS_PER_OUTLINE)
        outlines[organ] = Outline.of(points.round(2))
    return outlines
