"""Other programs' labels as a task's own shapes."""

from __future__ import annotations

import re
from collections.abc import Collection

import numpy as np

from obgyn.errors import DocumentError
from obgyn.geometry.curves import resampled
from obgyn.geometry.shapes import XY, Curve, Drawing, Ellipse, Outline, Point, Shape, signed_area
from obgyn.messages import Message
from obgyn.tasks.part import Part
from obgyn.tasks.registry import TASKS
from obgyn.tasks.task import Task

_CURVE_POINTS = 64
"""A spline through this many points keeps an outline's shape. Chosen by hand."""
_ELLIPSE_FIT_POINTS = 200
"""An outline is resampled evenly, so that crowded points don't pull the ellipse."""
_SMALLEST_AREA_PX = 1
_NUMBER_MARK = " #"
_SYNONYMS = {
    "levator ani muscle": "levator ani",
    "gestational sac": "sac",
    "fetal head": "head",
    "skull": "head",
}


def numbered(label: str, taken: Collection[str]) -> str:
    """A name for a label's shape that isn't taken. The second on a picture is `label #2`."""
    name = label
    number = 1
    while name in taken:
        number += 1
        name = f"{label}{_NUMBER_MARK}{number}"
    return name


def _structure(label: str) -> str:
    """What a label names, whatever its spelling and its number."""
    name, _, _ = label.partition(_NUMBER_MARK)
    plain = " ".join(re.findall(r"[^\W_]+", name.casefold()))
    return _SYNONYMS.get(plain, plain)


def _is_repeat(label: str) -> bool:
    _, _, number = label.partition(_NUMBER_MARK)
    return number.isdecimal() and int(number) > 1


def task_for(labels: Collection[str]) -> str:
    """The name of the one task that has a shape for every label. Empty if there isn't just one."""
    structures = set(map(_structure, labels))
    fitting = []
    for task in TASKS.values():
        if task.proposer and structures <= _parts_by_structure(task).keys():
            fitting.append(task.name)
    if structures and len(fitting) == 1:
        return fitting[0]
    return ""


def _parts_by_structure(task: Task) -> dict[str, Part]:
    """A part goes by its name, and by its number in a mask."""
    parts: dict[str, Part] = {}
    for part in task.parts:
        parts[_structure(part.name)] = part
        if part.mask_label:
            parts.setdefault(str(part.mask_label), part)
    return parts


def fitted_to(
    task: Task, drawing: Drawing, size: tuple[int, int], pixel: XY, labels: Collection[str]
) -> Drawing:
    """A drawing under the task's own names and in its own kinds of shape.

    `labels` are all that the dataset has.
    """
    parts = _parts_by_structure(task)
    fitted: dict[str, Shape] = {}
    for label, shape in drawing.items():
        part = parts.get(_structure(label)) or _only_part(task, label, labels)
        if _is_repeat(label) or part.name in fitted:
            part = _spare_part(task, part, label, fitted)
        _check(label, shape, size)
        fitted[part.name] = as_kind(shape, part)
    return task.labels.completed(fitted, pixel)


def _only_part(task: Task, label: str, labels: Collection[str]) -> Part:
    """A dataset's only label, whatever its name, is the structure of a task that has only one."""
    masked = [part for part in task.parts if part.mask_label]
    has_one_structure = {part.mask_label for part in masked} == {1}
    if has_one_structure and len(set(map(_structure, labels))) == 1:
        return masked[0]
    raise DocumentError(
        Message(
            "the label {label} is none of {task}'s: {known}.",
            label=label or Message("without a name"),
            task=task.name,
            known=", ".join(part.name for part in task.parts if part.prompt),
        )
    )


def _spare_part(task: Task, first: Part, label: str, taken: Collection[str]) -> Part:
    """A free part with the same mask label, as a twin's sac has."""
    for part in task.parts:
        is_twin = part is not first and part.mask_label == first.mask_label
        if part.mask_label and is_twin and part.name not in taken:
            return part
    raise DocumentError(
        Message(
            "it has more shapes labelled {label} than {task} can hold.",
            label=_structure(label),
            task=task.name,
        )
    )


def _check(label: str, shape: Shape, size: tuple[int, int]) -> None:
    points = shape.trace()
    ends_before = points.max(axis=0) < -0.5
    starts_after = points.min(axis=0) > np.subtract(size, 0.5)
    if ends_before.any() or starts_after.any():
        raise DocumentError(Message("its {label} lies outside the picture.", label=label))
    if shape.closed:
        has_size = abs(signed_area(points)) >= _SMALLEST_AREA_PX
    else:
        has_size = isinstance(shape, Point) or bool(np.ptp(points, axis=0).any())
    if not has_size:
        raise DocumentError(Message("its {label} has no size.", label=label))


def as_kind(shape: Shape, part: Part) -> Shape:
    """A shape as the kind that a part has, such as an outline as an ellipse."""
    converted = _converted(shape, part.shape)
    if converted is None:
        raise DocumentError(
            Message(
                "its {name} is a {kind}, which can't be made a {wanted}.",
                name=part.name,
                kind=shape.kind,
                wanted=part.shape.__name__.lower(),
            )
        )
    return converted


def _converted(shape: Shape, kind: type[Shape]) -> Shape | None:
    if type(shape) is kind:
        return shape
    if shape.closed != kind.closed:
        return None
    if kind is Ellipse:
        from obgyn.geometry.contours import fit_ellipse

        return fit_ellipse(resampled(shape.trace(), _ELLIPSE_FIT_POINTS))
    if kind is Curve:
        return Curve.of(resampled(shape.trace(), _CURVE_POINTS).round(3))
    if kind is Outline:
        return Outline.of(shape.trace())
    count = len(shape.points)
    if count > 1 and kind.clicks in (None, count):
        return kind.of(shape.points)
    return None
