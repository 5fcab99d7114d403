"""Other programs' labels as a task's own shapes."""

from __future__ import annotations

import re
from collections.abc import Collection

import numpy as np

from obgyn.errors import DocumentError
from obgyn.geometry.curves import resampled
from obgyn.geometry.shapes import XY, Curve, Drawing, Ellipse, Outline, Point, Shape, signed_area
from obgyn.tasks.registry import TASKS
from obgyn.tasks.task import Part, Task

_CURVE_POINTS = 64
_SYNONYMS = {
    "levator ani muscle": "levator ani",
    "gestational sac": "sac",
    "fetal head": "head",
    "skull": "head",
}


def numbered(label: str, taken: Collection[str]) -> str:
    """A label's second shape on one picture is `label #2`."""
    name, number = label, 1
    while name in taken:
        number += 1
        name = f"{label} #{number}"
    return name


def _split(label: str) -> tuple[str, int]:
    name, _, number = label.partition(" #")
    plain = " ".join(re.findall(r"[^\W_]+", name.casefold()))
    return _SYNONYMS.get(plain, plain), int(number) if number.isdecimal() else 1


def task_for(labels: Collection[str]) -> str:
    """The one task that has a shape for every label, or else none."""
    names = {_split(label)[0] for label in labels}
    fitting = [
        task for task in TASKS.values() if task.has_model and names and names <= _parts(task).keys()
    ]
    return fitting[0].name if len(fitting) == 1 else ""


def _parts(task: Task) -> dict[str, Part]:
    named = {_split(part.name)[0]: part for part in task.parts}
    return {str(part.mask_label): part for part in reversed(task.parts) if part.mask_label} | named


def fitted_to(
    task: Task, drawing: Drawing, size: tuple[int, int], pixel: XY, labels: Collection[str]
) -> Drawing:
    """`labels` are all that the dataset has. If that is one, it is the structure of a task that has only one."""
    parts, fitted = _parts(task), dict[str, Shape]()
    masked = [part for part in task.parts if part.mask_label]
    for label, shape in drawing.items():
        name, number = _split(label)
        part = parts.get(name)
        if (
            part is None
            and {each.mask_label for each in masked} == {1}
            and len({_split(n)[0] for n in labels}) == 1
        ):
            part = masked[0]
        if part is None:
            known = ", ".join(each.name for each in task.parts if each.prompt)
            raise DocumentError(
                f"the label {label or 'without a name'} is none of {task.name}'s: {known}."
            )
        if number > 1 or part.name in fitted:
            # Twin sacs share a mask label.
            spare = (
                each for each in masked if each.mask_label == part.mask_label and each is not part
            )
            part = next((each for each in spare if each.name not in fitted), None)
        if part is None:
            raise DocumentError(f"it has more shapes labelled {name} than {task.name} can hold.")
        _check(label, shape, size)
        fitted[part.name] = as_kind(shape, part)
    return task.completed(fitted, pixel)


def _check(label: str, shape: Shape, size: tuple[int, int]) -> None:
    points = shape.trace()
    if (points.max(axis=0) < -0.5).any() or (points.min(axis=0) > np.subtract(size, 0.5)).any():
        raise DocumentError(f"its {label} lies outside the picture.")
    if (
        abs(signed_area(points)) < 1
        if shape.closed
        else not isinstance(shape, Point) and not np.ptp(points, 0).any()
    ):
        raise DocumentError(f"its {label} has no size.")


def as_kind(shape: Shape, part: Part) -> Shape:
    if type(shape) is part.shape:
        return shape
    if shape.closed and part.shape is Ellipse:
        from obgyn.geometry.contours import fit_ellipse

        if ellipse := fit_ellipse(resampled(shape.trace(), 200)):
            return ellipse
    elif shape.closed and part.shape is Curve:
        return Curve.of(resampled(shape.trace(), _CURVE_POINTS).round(3))
    elif shape.closed and part.shape is Outline:
        return Outline.of(shape.trace())
    elif (
        shape.closed == part.shape.closed
        and len(shape.points) == (part.shape.clicks or len(shape.points)) > 1
    ):
        return part.shape.of(shape.points)
    raise DocumentError(
        f"its {part.name} is a {shape.kind}, which can't be made a {part.shape.__name__.lower()}."
    )
