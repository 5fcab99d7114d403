"""Only what a reader saw is a label, and it goes with the way that its frame lies."""

from __future__ import annotations

import numpy as np

from obgyn.cases.case import Case
from obgyn.cases.options import Options
from obgyn.geometry.shapes import Drawing, Floats, Ruler, Shape, Shapes
from obgyn.geometry.views import View
from obgyn.tasks.labels import Labels
from obgyn.tasks.pelvic_floor.landmarks import landmarks
from obgyn.tasks.pelvic_floor.parts import (
    ORGANS,
    ORIENTATIONS,
    ORIGIN,
    REFERENCE_LINE,
    PelvicFloorOptions,
)

_KEPT_LINE_SHARE = 0.2
"""So much of the reference line stays among the organs. Only its direction counts."""


class PelvicFloorLabels(Labels):
    """Frames are kept as they are, with their orientation."""

    def labelled(self, case: Case) -> Shapes:
        """A still, or the frames of a clip that were corrected or confirmed, with their landmarks.

        Approving a clip vouches for its values, and not for the frames that nobody looked at.
        """
        labelled = {}
        for frame in case.shapes:
            seen = _vouched_for(case, frame)
            if seen:
                labelled[frame] = seen
        return labelled

    def standard_view(self, case: Case, frame: int) -> tuple[View | None, Options]:
        """No turn, and the case's orientation."""
        orientation = PelvicFloorOptions.of(case.options).orientation
        return None, PelvicFloorOptions(orientation=orientation)

    def options_from(self, drawing: Drawing) -> Options:
        """The orientation, if the organs that are outlined tell it."""
        front = _middle(drawing, "pubis", "urethra", "bladder")
        back = _middle(drawing, "anus", "rectum", "levator ani")
        low = _middle(drawing, "pubis", "urethra", "vagina", "anus")
        high = _middle(drawing, "bladder", "uterus", "rectum")
        if front is None or back is None or low is None or high is None:
            return PelvicFloorOptions()
        across = 1 if back[0] > front[0] else -1
        down = 1 if high[1] > low[1] else -1
        by_signs = {signs: name for name, signs in ORIENTATIONS.items()}
        return PelvicFloorOptions(orientation=by_signs[across, down])


def _vouched_for(case: Case, frame: int) -> Drawing:
    """All of a frame on which the reader saw to an outline, and else only her own landmarks."""
    own = {name for name in case.drawing(frame) if case.is_users_own(frame, name)}
    is_whole = case.source.frames == 1 or not own.isdisjoint(ORGANS)
    if not own and not is_whole:
        return {}
    shown = {**case.drawing(frame), **landmarks(case, frame)}
    if REFERENCE_LINE in shown and ORIGIN in shown:
        shown[REFERENCE_LINE] = _shortened(shown[REFERENCE_LINE], shown[ORIGIN])
    vouched = {}
    for name, shape in shown.items():
        if (is_whole or name in own) and _is_in_picture(shape, case.source.size):
            vouched[name] = shape
    return vouched


def _shortened(line: Shape, symphysis: Shape) -> Ruler:
    """A dataset keeps the pixels under its labels, and the whole line may reach screen text."""
    front, back = line.array
    start = symphysis.array[0]
    return Ruler.of([start, start + _KEPT_LINE_SHARE * (back - front)])


def _is_in_picture(shape: Shape, size: tuple[int, int]) -> bool:
    """Tracking may have carried a shape out of it."""
    points = shape.trace()
    return bool(np.all((points >= 0) & (points <= np.subtract(size, 1)), axis=1).any())


def _middle(drawing: Drawing, *organs: str) -> Floats | None:
    centres = [drawing[organ].array.mean(axis=0) for organ in organs if organ in drawing]
    if not centres:
        return None
    return np.asarray(np.mean(centres, axis=0))
