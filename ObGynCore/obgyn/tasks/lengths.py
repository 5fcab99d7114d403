"""The one way in which a shape's size becomes a measurement."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from obgyn.cases.case import Case
from obgyn.errors import ScaleError
from obgyn.geometry.shapes import SQUARE, XY, Floats, within
from obgyn.tasks.task import Measurement

CHECK_SCALE = "Check the scale"
OFF_THE_PICTURE = "The shape lies outside the picture. Drag it back, or undo."
CROSSED = "The outline crosses itself. Drag the point back, or undo."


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
    on_picture = within(extent, case.source.series_of(frame)[0].box, margin=2)
    # A large skull may leave the picture in part. A caliper can't have been placed on what isn't shown.
    if on_picture.mean() <= 0.5 or (len(extent) <= 3 and not on_picture.all()):
        return Measurement(name, None, "", OFF_THE_PICTURE, frame=frame)
    notes = [*notes, *["Part of the shape lies outside the picture."] * (not on_picture.all())]
    try:
        scale = case.calibration_of(frame).scale_for(extent, frame)
    except ScaleError as error:
        return Measurement(name, None, "", str(error), frame=frame)
    if size(SQUARE) < 1:
        return Measurement(
            name, None, "", "The shape has no size. Drag its ends apart, or undo.", frame=frame
        )
    value = size(scale.pixel)
    low, high = plausible_mm
    if scale.unit == "mm" and not low <= value <= high:
        notes = [*notes, f"{CHECK_SCALE}: {name} is outside {low:g} to {high:g} mm."]
    return Measurement(
        name,
        value,
        scale.unit,
        " ".join([*notes, scale.note]).strip(),
        frame=frame,
        decimals=decimals,
    )
