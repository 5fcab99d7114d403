"""What is written on the image, beside each shape."""

from __future__ import annotations

from collections.abc import Iterable

from obgyn.geometry.shapes import Drawing, Point
from obgyn.messages import Message
from obgyn.results.result import Result, Role
from obgyn.results.units import Unit
from obgyn.tasks.task import Task

_POINTS_OF_AN_ANGLE = 3


def captions(
    task: Task, results: Iterable[Result], drawing: Drawing, frame: int, selected: str = ""
) -> dict[str, list[str]]:
    """The lines of text for the shapes of a frame, the most important shapes first.

    A value reads as it does in the table. A point or a selected shape that has none is named.
    """
    lines: dict[str, list[str]] = {}
    for result in results:
        name = _shape_for(result, frame)
        if name in drawing and _is_written(result, name == selected):
            text = Message("{title} {value}", title=result.quantity.title, value=result.text())
            lines.setdefault(name, []).append(text)
    for part in task.parts:
        if part.name in drawing and (part.shape is Point or part.name == selected):
            lines.setdefault(part.name, [part.name])
    return lines


def _shape_for(result: Result, frame: int) -> str:
    """The first shape that a value was read from, or an angle's vertex. Empty if there is none."""
    if result.role is not Role.VALUE or result.value is None:
        return ""
    if {place.frame for place in result.places} != {frame}:
        return ""
    if result.unit is Unit.DEGREE and len(result.places) == _POINTS_OF_AN_ANGLE:
        return result.places[1].shape
    return result.places[0].shape


def _is_written(result: Result, is_selected: bool) -> bool:
    """An area is, while its outline is selected. Other secondary values never are."""
    if result.quantity.unit is Unit.MM2:
        return is_selected
    return not result.quantity.is_secondary
