"""The codes of our DICOM files (PS3.16). What has none gets one of the private scheme."""

from __future__ import annotations

import re

from pydicom.sr.coding import Code

from obgyn.results import codes as declared
from obgyn.results.result import Result, Role
from obgyn.results.units import Unit

PRIVATE = "99OBGYN"
LONGEST_STRING = 64
"""Of DICOM's type LO."""


def coded(code: declared.Code) -> Code:
    """A declared code as pydicom takes it."""
    return Code(code.value, code.scheme, code.meaning)


def dcm(value: str, meaning: str) -> Code:
    """A code of DICOM's own scheme."""
    return coded(declared.dcm(value, meaning))


def private(name: str) -> Code:
    """Our own code for a name."""
    return _private(name, name.replace("_", " "))


def _private(name: str, meaning: str) -> Code:
    value = re.sub(r"[^\w.-]+", "_", name)
    return Code(value[:LONGEST_STRING], PRIVATE, meaning[:LONGEST_STRING])


COMMENT = dcm("121106", "Comment")
FINDING = dcm("121071", "Finding")
EQUATION = dcm("121420", "Equation")
CITATION = dcm("121421", "Equation Citation")

UNITS = {
    Unit.MM: Code("mm", "UCUM", "millimeter"),
    Unit.MM2: Code("mm2", "UCUM", "square millimeter"),
    Unit.ML: Code("mL", "UCUM", "milliliter"),
    Unit.PX: Code("{pixels}", "UCUM", "pixels"),
    Unit.PX2: Code("{square_pixels}", "UCUM", "square pixels"),
    Unit.DEGREE: Code("deg", "UCUM", "degree"),
    Unit.PERCENT: Code("%", "UCUM", "percent"),
    Unit.AGE: Code("d", "UCUM", "days"),
    Unit.DAYS: Code("d", "UCUM", "days"),
    Unit.PER_MINUTE: Code("{H.B.}/min", "UCUM", "beats per minute"),
    Unit.GRAM: Code("g", "UCUM", "gram"),
    Unit.SD: Code("{SD}", "UCUM", "standard deviations"),
    Unit.MOM: Code("{MoM}", "UCUM", "multiples of the median"),
    Unit.RATIO: Code("{ratio}", "UCUM", "ratio"),
}


def concept(result: Result) -> Code:
    """What a value is.

    A length in pixels never gets the standard code, under which another program might take it
    for millimetres.
    """
    if result.unit.is_pixels:
        name = result.name_in(Role.VALUE)
        return _private(f"{name}_px", f"{name.replace('_', ' ')}, in pixels")
    standard = {
        Role.VALUE: result.quantity.code,
        Role.CENTILE: result.quantity.centile_code,
        Role.Z_SCORE: declared.dcm("125013", "Growth Z-score"),
    }
    code = standard.get(result.role)
    return coded(code) if code else private(result.name_in(result.role))


def method(result: Result) -> Code | None:
    """How a size is measured, where its standard code leaves that open."""
    quantity = result.quantity
    if result.role is not Role.VALUE or not (quantity.code and quantity.definition):
        return None
    return _private(f"{quantity.name} method", quantity.definition.removesuffix("."))


def equation(result: Result) -> Code | None:
    """The chart or formula that gave a value, if any."""
    if result.equation is None:
        return None
    if result.equation.code:
        return coded(result.equation.code)
    name = result.name_in(result.role)
    chart = result.equation.name
    return _private(f"{name} {chart}", f"{name.replace('_', ' ')}, {chart}")
