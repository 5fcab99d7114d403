"""The one way in which a shape's size becomes a measurement."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from obgyn.cases.case import Case
from obgyn.errors import ScaleError
from obgyn.geometry.shapes import SQUARE, XY, Floats
from obgyn.tasks.task import Measurement

CHECK_SCALE = "Check the scale"


def length(
    name: str,
    size: Callable[[XY], float],
    extent: Floats,
    case: Case,
    frame: int,
    plausible_mm: tuple[float, float],
    notes: Sequence[str] = (),
    decimals: int = 1,
) -> Measurement:
    """Measure `size` at the scale that holds where `extent` lies."""
    try:
        scale = case.calibration_of(frame).scale_for(extent, frame)
    except ScaleError as error:
        return Measurement(name, None, "", str(error), frame=frame)
    if size(SQUARE) < 1:
        return Measurement(name, None, "", "The shape has no size. Drag its ends apart, or undo.", frame=frame)
    value = size(scale.pixel)
    low, high = plausible_mm
    if scale.unit == "mm" and not low <= value <= high:
        notes = [*notes, f"{CHECK_SCALE}: {name} is outside {low:g} to {high:g} mm."]
    return Measurement(name, value, scale.unit, " ".join([*notes, scale.note]).strip(), frame=frame, decimals=decimals)
