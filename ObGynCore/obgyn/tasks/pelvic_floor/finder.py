"""Outline eight organs on every frame of a transperineal clip."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

import cv2
import numpy as np

from obgyn.cases.case import that_apply
from obgyn.cases.hint import Hint
from obgyn.errors import Refusal
from obgyn.geometry.contours import closed_contours
from obgyn.geometry.curves import resampled
from obgyn.geometry.shapes import XY, Box, Drawing, Floats, Outline, Pixels, bounds
from obgyn.geometry.views import View
from obgyn.models.predictor import Predictor, look, sigmoid
from obgyn.parallel import in_order
from obgyn.progress import Progress
from obgyn.scans.scan import Scan
from obgyn.tasks.pelvic_floor.parts import ORGANS, ORIENTATIONS, UPRIGHT
from obgyn.vision.places import Place, hinted_point, places_on

_POINTS_AN_OUTLINE = 32
_SMALLEST_ORGAN_CELLS = 6
_SURE_OF_THE_PUBIS = 0.55
"""Below this it was always on another structure, in the `val` split. Every height is measured from it."""
_NEIGHBOUR_WEIGHTS = np.array([1, 2, 3, 2, 1])
_ALIKE_GREYS = 8.0
"""Neighbouring frames that differ by much more than this, on average, don't steady each other."""
_REFUSAL = (
    "No midsagittal view of the pelvic floor was found. If this is one, draw the outlines by hand."
)


@dataclass(frozen=True)
class Survey:
    area: Box
    pixel: XY
    orientation: str
    doubts: tuple[str, ...] = ()

    def view(self, size: tuple[int, int]) -> View:
        # A fan's far corners hold no organ, and leaving them out makes the small organs larger.
        width, height = np.subtract(self.area[2:], self.area[:2]) * self.pixel / size
        zoom = float(np.clip(height / width, 0.88, 1))
        return View.fitting(self.area, size, self.pixel).warped(
            np.diag(ORIENTATIONS[self.orientation]) * zoom
        )

    def sample(self, frame: Pixels, size: tuple[int, int]) -> Pixels:
        """The upright view, without the screen around the scan."""
        x0, y0, x1, y1 = (max(0, round(edge)) for edge in self.area)
        view = self.view(size)
        return View(view.centre - (x0, y0), view.axes, size).sample(frame[y0 : y1 + 1, x0 : x1 + 1])


def survey(predictor: Predictor, scan: Scan, hint: Hint) -> Survey:
    """Find the scan area and the orientation on a few frames, or refuse."""
    size, point = predictor.architecture.input_size, hinted_point(scan, hint)
    whole = View.fitting((0, 0, size[0] - 1, size[1] - 1), size)
    seen: list[tuple[Place, Box, Floats, float]] = []
    for share in (0, 0.5, 0.25, 0.75, 1):
        index = round(share * (len(scan.frames) - 1))
        if len(seen) >= 2 or (share and len(scan.frames) == 1):
            break
        for place in places_on(scan, index, scan.frames[index], point):
            area = hint.box or place.area
            image = Survey(area, place.pixel, UPRIGHT).sample(place.frame, size)
            _, scores = look(predictor, image, whole, list(ORIENTATIONS.values()))
            upright = -np.logaddexp(0, scores[:, 1:]).sum(axis=1)
            if sigmoid(scores[upright.argmax(), 0]) >= 0.5:
                seen.append((place, area, upright, float(sigmoid(scores[upright.argmax(), 0]))))
    if not seen:
        raise Refusal(_REFUSAL)
    pane = max(seen, key=lambda each: each[3])[0].pane
    kept, areas, uprights, chances = zip(
        *(each for each in seen if each[0].pane == pane), strict=True
    )
    upright = np.mean(uprights, axis=0)
    found = list(ORIENTATIONS)[upright.argmax()]
    orientation = str(hint.details.get("orientation", found))
    doubts = {
        "It may not be a midsagittal view of the pelvic floor.": np.mean(chances) < 0.85,
        "The orientation is uncertain: check it, as every sign depends on it.": np.exp(
            upright.max()
        )
        < 0.7,
        f"The picture looks {found}, not {orientation}.": orientation != found,
    }
    area = bounds(np.reshape(areas, (-1, 2)))
    return Survey(area, kept[0].pixel, orientation, that_apply(doubts))


@dataclass(frozen=True)
class _Look:
    thumbnail: Floats
    chances: Floats
    """Of the background and of each organ, in each cell."""
    pelvic_floor: float


def outline_clip(
    predictor: Predictor, judge: Predictor, scan: Scan, seen: Survey, progress: Progress
) -> tuple[dict[int, Drawing], dict[int, float]]:
    """The outlines and the certainty of each frame that shows the pelvic floor."""
    size = predictor.architecture.input_size
    view = seen.view(size).resized(predictor.architecture.map_size)

    def look_at(frame: Pixels) -> _Look:
        image = seen.sample(frame, size)
        maps, scores = predictor.predict(image[None])
        if judge is not predictor:
            _, scores = judge.predict(seen.sample(frame, judge.architecture.input_size)[None])
        chances = np.exp(maps[0] - maps[0].max(axis=0))
        thumbnail = cv2.resize(image, (40, 32), interpolation=cv2.INTER_AREA).astype(np.float32)
        return _Look(
            thumbnail,
            chances / chances.sum(axis=0),
            float(sigmoid(scores[0, 0])) * bool(image.any()),
        )

    shapes, certainty = dict[int, Drawing](), {}
    for index, steady in enumerate(_steadied(in_order(look_at, scan.frames))):
        progress(index / len(scan.frames))
        if steady.pelvic_floor >= 0.5 and (drawing := _outlines(steady.chances, view)):
            organs = steady.chances[1:]
            sureness = (organs**2).sum((1, 2)) / (organs.sum((1, 2)) + 1e-6)
            unsure = judge is predictor and sureness[ORGANS.index("pubis")] < _SURE_OF_THE_PUBIS
            shapes[index] = {
                organ: shape
                for organ, shape in drawing.items()
                if not (unsure and organ == "pubis")
            }
            certainty[index] = round(float(sureness.mean()), 4)
    shapes = {index: drawing for index, drawing in shapes.items() if drawing}
    if not shapes:
        raise Refusal(_REFUSAL)
    return shapes, certainty


def _steadied(looks: Iterator[_Look]) -> Iterator[_Look]:
    """Average each frame with those on both sides, which takes out flicker and adds no lag."""
    half = len(_NEIGHBOUR_WEIGHTS) // 2
    window: deque[_Look | None] = deque([None] * half, maxlen=2 * half + 1)
    for incoming in chain(looks, [None] * half):
        window.append(incoming)
        middle = window[half] if len(window) == window.maxlen else None
        if middle is None:
            continue
        near = [
            (each, weight) for each, weight in zip(window, _NEIGHBOUR_WEIGHTS, strict=True) if each
        ]
        weights = [
            w * np.exp(-((np.abs(each.thumbnail - middle.thumbnail).mean() / _ALIKE_GREYS) ** 2))
            for each, w in near
        ]
        shares = (np.array(weights) / sum(weights)).astype(np.float32)
        chances = np.tensordot(shares, np.stack([each.chances for each, _ in near]), 1)
        yield _Look(
            middle.thumbnail, chances, float(shares @ [each.pelvic_floor for each, _ in near])
        )


def _outlines(chances: Floats, view: View) -> Drawing:
    best = chances.max(axis=0)
    winners = chances == best
    second = (chances * ~winners).max(axis=0)
    drawing = {}
    for label, organ in enumerate(ORGANS, 1):
        won = winners[label]
        if np.count_nonzero(won) < _SMALLEST_ORGAN_CELLS:
            continue
        x, y, width, height = cv2.boundingRect(won.view(np.uint8))
        crop = np.s_[max(0, y - 1) : y + height + 1, max(0, x - 1) : x + width + 1]
        lead = chances[label][crop] - np.where(won[crop], second[crop], best[crop])
        curve = closed_contours(lead)[0] + (crop[1].start, crop[0].start)
        drawing[organ] = Outline.of(resampled(view.to_frame(curve), _POINTS_AN_OUTLINE).round(2))
    return drawing
