"""Positions, angles and areas on one frame."""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np

from obgyn.cases.case import Case
from obgyn.errors import ScaleError
from obgyn.geometry.curves import crosses_itself
from obgyn.geometry.shapes import Drawing, Floats, Outline, within
from obgyn.results.quantity import Quantity
from obgyn.results.result import Result
from obgyn.results.units import Unit
from obgyn.scans.calibration import Scale
from obgyn.tasks.lengths import CROSSED, OFF_THE_PICTURE, notes, places
from obgyn.tasks.pelvic_floor import quantities
from obgyn.tasks.pelvic_floor.landmarks import landmarks, to_body
from obgyn.tasks.pelvic_floor.parts import ORIGIN, RECTOCELE, REFERENCE_LINE

_MARGIN = 0.03
"""A landmark that follows an outline may lie past the picture's edge by this share of its side."""
_CHECKED_POINTS = 200
"""The test for a crossing takes the square of its points' number, so an outline is thinned."""


def on_frame(case: Case, frame: int, areas: bool = True) -> dict[Quantity, Result]:
    """One frame's values. Heights are above the reference line: positive is cranial."""
    drawing = case.drawing(frame)
    if not drawing:
        return {}
    first_points = np.array([shape.points[0] for shape in drawing.values()])
    try:
        scale = case.calibration.scale_for(first_points, frame)
    except ScaleError as error:
        height = quantities.BLADDER_NECK_HEIGHT
        return {height: Result.missing(height, str(error), frame)}

    placed = landmarks(case, frame)
    to_posterior_and_cranial = np.copysign(scale.pixel, to_body(case, frame))
    marks = {name: shape.array * to_posterior_and_cranial for name, shape in placed.items()}
    cranial = _cranial(marks)
    values = _lengths(marks, cranial) | _angles(marks, cranial)
    unusable = _off_the_picture(case, placed)
    if areas:
        for organ, quantity in quantities.AREAS.items():
            outline = drawing.get(organ)
            if not isinstance(outline, Outline):
                continue
            values[quantity] = outline.area(scale.pixel)
            step = len(outline.points) // _CHECKED_POINTS + 1
            if crosses_itself(outline.array[::step]):
                unusable[organ] = CROSSED

    results = {}
    for quantity, value in values.items():
        if math.isfinite(value):
            results[quantity] = _result(quantity, value, frame, scale, unusable)
    return results


def _result(
    quantity: Quantity, value: float, frame: int, scale: Scale, unusable: Mapping[str, str]
) -> Result:
    for shape in quantity.shapes:
        if shape in unusable:
            return Result.missing(quantity, unusable[shape], frame)
    read_from = places(frame, quantity.shapes)
    if quantity.unit is Unit.DEGREE:
        return Result(quantity, value, Unit.DEGREE, frame=frame, places=read_from)
    unit = Unit(scale.unit)
    if quantity.unit is Unit.MM2:
        unit = unit.squared
    return Result(quantity, value, unit, notes=notes(scale.note), frame=frame, places=read_from)


def _cranial(marks: Mapping[str, Floats]) -> Floats:
    """The direction square to the reference line."""
    posterior = np.array([1.0, 0.0])
    if REFERENCE_LINE in marks:
        posterior = _direction(marks[REFERENCE_LINE])
    return np.array([-posterior[1], posterior[0]])


def _lengths(marks: Mapping[str, Floats], cranial: Floats) -> dict[Quantity, float]:
    lengths = {}
    if RECTOCELE in marks:
        lengths[quantities.RECTOCELE_DEPTH] = math.dist(*marks[RECTOCELE])
    if ORIGIN not in marks:
        return lengths
    origin = marks[ORIGIN][0]
    for height in quantities.HEIGHTS:
        landmark = marks.get(height.shapes[0])
        if landmark is not None:
            lengths[height] = float((landmark[0] - origin) @ cranial)
    for distance in quantities.DISTANCES:
        landmark = marks.get(distance.shapes[0])
        if landmark is not None:
            lengths[distance] = math.dist(landmark[0], origin)
    return lengths


def _angles(marks: Mapping[str, Floats], cranial: Floats) -> dict[Quantity, float]:
    angles = {}
    if "bladder neck" in marks and "proximal urethra" in marks:
        neck = marks["bladder neck"][0]
        urethra = neck - marks["proximal urethra"][0]
        angles[quantities.URETHRAL_INCLINATION] = _turn(urethra, cranial)
        if "trigone" in marks:
            base = marks["trigone"][0] - neck
            angles[quantities.RETROVESICAL_ANGLE] = _turn(-urethra, base) % 360
    if "anal axis" in marks and "rectal wall" in marks:
        canal = _direction(marks["anal axis"])
        wall = _direction(marks["rectal wall"])
        angles[quantities.ANORECTAL_ANGLE] = abs(_turn(-canal, wall))
    return angles


def _off_the_picture(case: Case, placed: Drawing) -> dict[str, str]:
    """The landmarks that lie where nothing can be seen, each with its message."""
    names = [name for name in placed if name != REFERENCE_LINE]
    points = np.reshape([placed[name].points[-1] for name in names], (-1, 2))
    shown = within(points, case.source.box, _MARGIN * min(case.source.size))
    unusable: dict[str, str] = {}
    for name, is_shown in zip(names, shown, strict=True):
        if not is_shown:
            unusable[name] = OFF_THE_PICTURE
    if ORIGIN in unusable:
        unusable[REFERENCE_LINE] = OFF_THE_PICTURE
    return unusable


def _direction(line: Floats) -> Floats:
    return np.asarray((line[1] - line[0]) / (math.dist(*line) or 1))


def _turn(start: Floats, end: Floats) -> float:
    """Degrees from one direction to another, from posterior toward cranial. NaN if one is void."""
    if not (start.any() and end.any()):
        return math.nan
    return math.degrees(math.atan2(start[0] * end[1] - start[1] * end[0], start @ end))
