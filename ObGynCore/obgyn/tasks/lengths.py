"""The one way in which a shape's size becomes a result."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from obgyn.cases.case import Case
from obgyn.errors import ScaleError
from obgyn.geometry.shapes import SQUARE, XY, Floats, within
from obgyn.messages import Message
from obgyn.results.findings import Note
from obgyn.results.quantity import Quantity
from obgyn.results.result import Place, Result
from obgyn.results.units import Unit

OFF_THE_PICTURE = Message("The shape lies outside the picture. Drag it back, or undo.")
CROSSED = Message("The outline crosses itself. Drag the point back, or undo.")
_PARTLY_OFF = Message("Part of the shape lies outside the picture.")
_NO_SIZE = Message("The shape has no size. Drag its ends apart, or undo.")

_MARGIN_PX = 2
"""A handle that is dragged to the picture's edge may land just past it."""
_LEAST_SHARE_SHOWN = 0.5
"""A large skull may leave the picture in part, but most of it must show."""
_MOST_CALIPERS = 3
"""A shape of so few points is calipers, and none can have been placed on what isn't shown."""
LEAST_SIZE_PX = 1


def places(frame: int, shapes: Iterable[str]) -> tuple[Place, ...]:
    """Some shapes of one frame."""
    return tuple(Place(frame, name) for name in shapes)


def notes(*texts: str) -> tuple[Note, ...]:
    """A note for each text that isn't empty."""
    return tuple(Note(text) for text in texts if text)


def read_off(quantity: Quantity, value: float, unit: Unit, frame: int) -> Result:
    """A value that was read from its quantity's shapes on one frame."""
    return Result(
        quantity,
        value,
        unit,
        notes=notes(quantity.definition),
        frame=frame,
        places=places(frame, quantity.shapes),
    )


def length(
    quantity: Quantity, size: Callable[[XY], float], extent: Floats, case: Case, frame: int
) -> Result:
    """Measure a length at the scale that holds where `extent` lies.

    `size` takes a pixel's width and height, and gives the length in their unit.
    """
    series, _ = case.source.series_of(frame)
    shown = within(extent, series.box, margin=_MARGIN_PX)
    is_calipers = len(extent) <= _MOST_CALIPERS
    if shown.mean() <= _LEAST_SHARE_SHOWN or (is_calipers and not shown.all()):
        return Result.missing(quantity, OFF_THE_PICTURE, frame)
    try:
        scale = case.calibration_of(frame).scale_for(extent, frame)
    except ScaleError as error:
        return Result.missing(quantity, str(error), frame)
    if size(SQUARE) < LEAST_SIZE_PX:
        return Result.missing(quantity, _NO_SIZE, frame)

    value = size(scale.pixel)
    unit = Unit(scale.unit)
    said = list(notes(quantity.definition))
    if not shown.all():
        said.append(Note(_PARTLY_OFF))
    if unit is Unit.MM:
        said += _implausible(quantity, value)
    said += notes(scale.note)
    read_from = places(frame, quantity.shapes)
    return Result(quantity, value, unit, notes=tuple(said), frame=frame, places=read_from)


def _implausible(quantity: Quantity, mm: float) -> list[Note]:
    if quantity.plausible is None:
        return []
    low, high = quantity.plausible
    if low <= mm <= high:
        return []
    text = Message(
        "Check the scale: {name} is outside {low:g} to {high:g} mm.",
        name=quantity.name,
        low=low,
        high=high,
    )
    return [Note(text, is_doubt=True)]
