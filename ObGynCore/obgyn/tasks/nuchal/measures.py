"""The NT between its calipers, and what the paper's method says of the whole band."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from obgyn.cases.case import Case
from obgyn.geometry.shapes import XY, Floats, Ruler
from obgyn.messages import Message
from obgyn.results.codes import loinc
from obgyn.results.findings import CutOff, Finding, Side
from obgyn.results.quantity import Quantity, Repeats, Section
from obgyn.results.result import Result
from obgyn.results.units import Unit
from obgyn.tasks.lengths import length, places
from obgyn.tasks.nuchal.parts import CALIPERS, LOWER, PAPERS_METHOD, UPPER, band_between, borders_of
from obgyn.tasks.nuchal.ranking import given_crl

RAISED = Finding(Message("NT of 3.5 mm or more, the conventional 99th centile"))

NT = Quantity(
    "NT",
    Message("NT"),
    decimals=2,
    shapes=(CALIPERS,),
    plausible=(0.3, 15),
    # A value that reads 3.50 is flagged.
    cut_off=CutOff(Side.AT_LEAST, 3.5, RAISED, decimals=2),
    code=loinc("33069-6", "Nuchal Translucency"),
    section=Section.EARLY_GESTATION,
    repeats=Repeats.LARGEST,
)
_BORDERS = (UPPER, LOWER)
BAND_MAXIMUM = Quantity(
    "band_maximum",
    Message("Band maximum"),
    decimals=2,
    shapes=_BORDERS,
    repeats=Repeats.LARGEST,
    is_secondary=True,
)
BAND_MINIMUM = Quantity(
    "band_minimum", Message("Band minimum"), decimals=2, shapes=_BORDERS, is_secondary=True
)
BAND_AREA = Quantity(
    "band_area", Message("Band area"), Unit.MM2, shapes=_BORDERS, is_secondary=True
)
QUANTITIES = (NT, BAND_MAXIMUM, BAND_MINIMUM, BAND_AREA)


def read(case: Case) -> list[Result]:
    """The NT, with the CRL that its case holds. After the paper's method, the band's values too."""
    frame = case.first_frame
    drawing = case.drawing(frame)
    calipers = drawing.get(CALIPERS)
    if not isinstance(calipers, Ruler):
        return []
    nt = length(NT, calipers.length, calipers.array, case, frame)
    if nt.value is None:
        return [nt]
    results = [replace(nt, given=given_crl(case))]
    borders = borders_of(drawing)
    if borders is not None and case.proposal and case.proposal.method == PAPERS_METHOD:
        pixel = case.calibration.scale_for(calipers.array, frame).pixel
        results += _band_values(replace(nt, places=places(frame, _BORDERS)), borders, pixel)
    return results


def _band_values(nt: Result, borders: Floats, pixel: XY) -> list[Result]:
    """They share the NT's scale, and so its notes."""
    upper, lower = borders
    thickness = np.linalg.norm((lower - upper) * pixel, axis=1)
    area = band_between(borders).area(pixel)
    return [
        replace(nt, quantity=BAND_MAXIMUM, value=float(thickness.max())),
        replace(nt, quantity=BAND_MINIMUM, value=float(thickness.min())),
        replace(nt, quantity=BAND_AREA, value=area, unit=nt.unit.squared),
    ]
