"""Lengths, volume and flexion from the points."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace
from enum import Enum, auto

import numpy as np

from obgyn.cases.case import Case
from obgyn.geometry.shapes import XY, Floats
from obgyn.messages import Message, joined
from obgyn.results.codes import loinc
from obgyn.results.quantity import Quantity
from obgyn.results.result import Place, Result
from obgyn.results.units import Unit
from obgyn.tasks.lengths import length, notes, read_off
from obgyn.tasks.uterus import parts
from obgyn.tasks.uterus.parts import EXOCERVIX, FUNDUS, ISTHMUS, POINTS, UterusOptions
from obgyn.tasks.uterus.stance import Stance

LENGTH = Quantity(
    "length",
    Message("Length"),
    definition=Message("Straight from fundus to exocervix."),
    shapes=("length",),
    plausible=(15, 350),
    code=loinc("11842-2", "Uterus Length"),
)
LENGTH_3PT = Quantity(
    "length_3pt",
    Message("Length through the isthmus"),
    definition=Message("From fundus to exocervix through the isthmus."),
    shapes=("body", "cervix"),
    plausible=(15, 400),
)
THICKNESS = Quantity(
    "thickness",
    Message("Thickness"),
    definition=Message("Across the body, square to its axis."),
    shapes=(parts.THICKNESS,),
    plausible=(6, 250),
    code=loinc("11859-6", "Uterus Height"),
)
WIDTH = Quantity(
    "width",
    Message("Width"),
    definition=Message("Side to side, on the axial series."),
    shapes=(parts.WIDTH,),
    plausible=(10, 300),
    code=loinc("11865-3", "Uterus Width"),
)
VOLUME = Quantity(
    "volume",
    Message("Volume"),
    Unit.ML,
    decimals=0,
    definition=Message("Ellipsoid, π/6 × length × thickness × width, cervix included."),
    code=loinc("33192-6", "Uterus Volume"),
)
VOLUME_3PT = Quantity(
    "volume_3pt",
    Message("Volume from that length"),
    Unit.ML,
    decimals=0,
    definition=Message("Ellipsoid, π/6 × length_3pt × thickness × width, cervix included."),
)
FLEXION = Quantity(
    "flexion",
    Message("Flexion"),
    Unit.DEGREE,
    decimals=0,
    definition=Message("The body's turn from the cervix's axis; forward is positive."),
    shapes=("body", "cervix"),
)

SIZES: dict[Quantity, tuple[str, ...]] = {
    LENGTH: (FUNDUS, EXOCERVIX),
    LENGTH_3PT: POINTS,
    THICKNESS: (parts.THICKNESS,),
    WIDTH: (parts.WIDTH,),
}
"""The shapes through whose points each size runs."""
QUANTITIES = (*SIZES, VOLUME, VOLUME_3PT, FLEXION)

NOT_OBSERVABLE = Message("The uterus is not observable.")
_NO_VOLUME = Message("No volume: it needs all three sizes in millimetres.")
_NO_CERVIX = Message("No flexion: the cervix wasn't seen. Place the isthmus and exocervix.")
_STRAIGHT_DEG = 10
"""Within this the direction is noise. It is no clinical cut-off."""
_MM3_PER_ML = 1000


class Flexion(Enum):
    """The way that the body turns from the cervix."""

    STRAIGHT = auto()
    ANTEFLEXED = auto()
    RETROFLEXED = auto()

    @classmethod
    def of(cls, degrees: float) -> Flexion:
        """From the angle, in which forward is positive."""
        if abs(degrees) < _STRAIGHT_DEG:
            return cls.STRAIGHT
        return cls.ANTEFLEXED if degrees > 0 else cls.RETROFLEXED


_DIRECTIONS = {
    Flexion.STRAIGHT: Message("Straight."),
    Flexion.ANTEFLEXED: Message("Anteflexed."),
    Flexion.RETROFLEXED: Message("Retroflexed."),
}


def read(case: Case) -> list[Result]:
    """All that the shapes give. Each missing size says what it needs."""
    if not case.shapes:
        return [] if case.options.observable else [Result.missing(LENGTH, NOT_OBSERVABLE)]
    sizes = {quantity: _size(case, quantity) for quantity in SIZES}
    results = [*sizes.values(), *_volumes(sizes)]
    through_isthmus = sizes[LENGTH_3PT]
    if through_isthmus.value and through_isthmus.frame is not None:
        results += _flexion(case, through_isthmus.frame)
    return results


def _points(case: Case, frame: int, shapes: tuple[str, ...]) -> Floats:
    return np.vstack([case.shapes[frame][name].array for name in shapes])


def _size(case: Case, quantity: Quantity) -> Result:
    shapes = SIZES[quantity]
    frames = [frame for frame, drawing in case.shapes.items() if drawing.keys() >= set(shapes)]
    if not frames:
        return Result.missing(quantity, _what_is_needed(case, quantity))
    points = _points(case, frames[0], shapes)

    def along(pixel: XY) -> float:
        return float(np.linalg.norm(np.diff(points * pixel, axis=0), axis=1).sum())

    return length(quantity, along, points, case, frames[0])


def _what_is_needed(case: Case, quantity: Quantity) -> Message:
    first, *others = SIZES[quantity]
    plane = parts.plane_of(first)
    if plane not in Stance.by_plane(case):
        return Message("No {name}: it needs the {plane} series.", name=quantity.name, plane=plane)
    more = [Message("and the {shape}", shape=shape) for shape in others]
    return Message(
        "No {name}: place the {shapes}.", name=quantity.name, shapes=joined([first, *more])
    )


def _volumes(sizes: Mapping[Quantity, Result]) -> list[Result]:
    """π/6 · L · W · AP (Kung and Chang 1996). Sources differ on the length, so both are given."""
    volumes = []
    for volume, its_length in ((VOLUME, LENGTH), (VOLUME_3PT, LENGTH_3PT)):
        sides = [sizes[its_length], sizes[THICKNESS], sizes[WIDTH]]
        sides_mm = [side.mm for side in sides if side.mm is not None]
        if len(sides_mm) < len(sides):
            continue
        ml = math.pi / 6 * math.prod(sides_mm) / _MM3_PER_ML
        read_from: tuple[Place, ...] = ()
        for side in sides:
            read_from += side.places
        volumes.append(
            Result(volume, ml, Unit.ML, notes=notes(volume.definition), places=read_from)
        )
    return volumes or [Result.missing(VOLUME, _NO_VOLUME)]


def _flexion(case: Case, frame: int) -> list[Result]:
    is_corrected = {ISTHMUS, EXOCERVIX} & set(case.key_frames.get(frame, ()))
    saw_cervix = case.proposal is None or UterusOptions.of(case.proposal.options).has_cervix
    if not saw_cervix and not is_corrected:
        return [Result.missing(FLEXION, _NO_CERVIX)]
    upright = Stance.of(case, frame).upright(_points(case, frame, POINTS))
    # As complex numbers, one direction divided by another is the turn between them.
    fundus, isthmus, exocervix = (upright @ (1, 1j)).tolist()
    if isthmus in (fundus, exocervix):
        return []
    degrees = -math.degrees(np.angle((fundus - isthmus) / (isthmus - exocervix)))
    flexion = read_off(FLEXION, degrees, Unit.DEGREE, frame)
    return [replace(flexion, notes=notes(_DIRECTIONS[Flexion.of(degrees)], FLEXION.definition))]
