"""A labelled frame goes with the way that it lies."""

from __future__ import annotations

import numpy as np

from obgyn.cases.case import Case
from obgyn.cases.options import Options
from obgyn.geometry.shapes import Drawing, Floats
from obgyn.geometry.views import View
from obgyn.tasks.labels import Labels
from obgyn.tasks.pelvic_floor.parts import ORIENTATIONS, PelvicFloorOptions


class PelvicFloorLabels(Labels):
    """Frames are kept as they are, with their orientation."""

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


def _middle(drawing: Drawing, *organs: str) -> Floats | None:
    centres = [drawing[organ].array.mean(axis=0) for organ in organs if organ in drawing]
    if not centres:
        return None
    return np.asarray(np.mean(centres, axis=0))
