"""A sac's diameters, which are the sides of its rectangle, and the shape of its outline."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from obgyn.cases.case import Case
from obgyn.geometry.curves import crosses_itself
from obgyn.geometry.rectangles import convex_hull
from obgyn.geometry.shapes import SQUARE, XY, Drawing, Floats, Outline, Ruler, within
from obgyn.messages import Message
from obgyn.results.codes import loinc
from obgyn.results.quantity import Biometry, Quantity, Section
from obgyn.results.result import Result
from obgyn.results.units import Unit
from obgyn.tasks.lengths import CROSSED, LEAST_SIZE_PX, length, places, read_off
from obgyn.tasks.sac.editor import SacEditor
from obgyn.tasks.sac.parts import FIRST, TWIN, SacShapes

PLAUSIBLE_MM = (1, 120)
_CHECKED_POINTS = 120
"""The test for a crossing takes the square of its points' number, so a trace is thinned to this."""

MSD = Quantity(
    "MSD",
    Message("MSD of two diameters"),
    definition=Message("Mean of two diameters."),
    shapes=(FIRST.long, FIRST.short, FIRST.outline),
    plausible=PLAUSIBLE_MM,
    biometry=Biometry.MSD,
    code=loinc("11850-5", "Gestational Sac Diameter"),
    section=Section.EARLY_GESTATION,
)
LONG = Quantity("sac_long", Message("Sac long"), shapes=(FIRST.long,))
SHORT = Quantity("sac_short", Message("Sac short"), shapes=(FIRST.short,))
_OUTLINE = (FIRST.outline,)
AREA = Quantity("sac_area", Message("Sac area"), Unit.MM2, 0, shapes=_OUTLINE, is_secondary=True)
CIRCULARITY = Quantity(
    "sac_circularity", Message("Sac circularity"), Unit.RATIO, 2, shapes=_OUTLINE, is_secondary=True
)
SOLIDITY = Quantity(
    "sac_solidity", Message("Sac solidity"), Unit.RATIO, 2, shapes=_OUTLINE, is_secondary=True
)
QUANTITIES = (MSD, LONG, SHORT, AREA, CIRCULARITY, SOLIDITY)


def read(case: Case) -> list[Result]:
    """The values of the sac, and then of its twin."""
    frame = case.first_frame
    visible = SacEditor().visible(case, frame)
    results = []
    if FIRST.outline in visible:
        results += _read_sac(case, frame, visible, FIRST)
    if TWIN.outline in visible:
        results += [_of_twin(result, frame) for result in _read_sac(case, frame, visible, TWIN)]
    return results


def _of_twin(result: Result, frame: int) -> Result:
    twins_shapes = dict(zip(FIRST, TWIN, strict=True))
    shapes = [twins_shapes[place.shape] for place in result.places]
    return replace(result, is_twin=True, places=places(frame, shapes))


def _read_sac(case: Case, frame: int, visible: Drawing, sac: SacShapes) -> list[Result]:
    edge = visible[sac.outline].trace()
    step = max(1, len(edge) // _CHECKED_POINTS)
    if crosses_itself(edge[::step]):
        return [Result.missing(MSD, CROSSED, frame)]
    long = Ruler(visible[sac.long].points)
    short = Ruler(visible[sac.short].points)

    def mean_diameter(pixel: XY) -> float:
        if short.length(SQUARE) < LEAST_SIZE_PX:
            return 0
        return (long.length(pixel) + short.length(pixel)) / 2

    # A dragged rectangle gives the diameters, so it too must be on the picture.
    rectangle_is_shown = within(long.array.mean(axis=0), case.source.box)
    msd = length(MSD, mean_diameter, edge if rectangle_is_shown else long.array, case, frame)
    if msd.value is None:
        return [msd]
    pixel = case.calibration.scale_for(edge, frame).pixel
    return [
        msd,
        read_off(LONG, long.length(pixel), msd.unit, frame),
        read_off(SHORT, short.length(pixel), msd.unit, frame),
        *_outline_values(edge, pixel, msd.unit, frame),
    ]


def _outline_values(edge: Floats, pixel: XY, unit: Unit, frame: int) -> list[Result]:
    area = Outline.of(edge).area(pixel)
    steps = (edge - np.roll(edge, 1, axis=0)) * pixel
    perimeter = float(np.linalg.norm(steps, axis=1).sum())
    hull_area = Outline.of(convex_hull(edge)).area(pixel)
    return [
        read_off(AREA, area, unit.squared, frame),
        read_off(CIRCULARITY, 4 * math.pi * area / perimeter**2, Unit.RATIO, frame),
        read_off(SOLIDITY, area / (hull_area or 1), Unit.RATIO, frame),
    ]
