"""What the clinician can type or choose, with no image. A new value is one more declaration."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass

from obgyn.errors import ObGynError, OutOfRange
from obgyn.messages import Message
from obgyn.references import typed_limits
from obgyn.results.codes import loinc
from obgyn.results.quantity import Quantity, Section
from obgyn.results.result import Result
from obgyn.results.units import Unit
from obgyn.study.weight import EFW
from obgyn.tables import number_in
from obgyn.tasks.lengths import notes
from obgyn.tasks.registry import TASKS

HEART_RATE = Quantity(
    "heart_rate",
    Message("Heart rate"),
    Unit.PER_MINUTE,
    decimals=0,
    plausible=(30, 350),
    examination_cut_offs=typed_limits.HEART_RATE,
    code=loinc("11948-7", "Fetal Heart Rate"),
)
DEEPEST_POCKET = Quantity(
    "deepest_pocket",
    Message("Deepest pocket"),
    decimals=0,
    plausible=(0, 300),
    examination_cut_offs=typed_limits.DEEPEST_POCKET,
    section=Section.AMNIOTIC_SAC,
)
CERVIX = Quantity(
    "cervix",
    Message("Cervix"),
    decimals=0,
    plausible=(0, 100),
    examination_cut_offs=typed_limits.CERVIX,
    code=loinc("11961-0", "Cervix Length"),
    section=Section.PELVIS,
)
YOLK_SAC = Quantity(
    "yolk_sac",
    Message("Yolk sac"),
    plausible=(0.5, 30),
    examination_cut_offs=typed_limits.YOLK_SAC,
    code=loinc("11816-6", "Yolk Sac length"),
    section=Section.EARLY_GESTATION,
)
ONLY_TYPED = (HEART_RATE, YOLK_SAC, DEEPEST_POCKET, CERVIX)
"""No task measures these."""
OF_THE_MOTHER = (CERVIX,)
"""With twins these are kept once, with the first."""


@dataclass(frozen=True)
class Choice:
    """An observation that is one of a few words."""

    quantity: Quantity
    options: Mapping[str, Message]
    """The words of a report, by the value that is stored."""


PRESENTATION = Choice(
    Quantity("presentation", Message("Presentation"), Unit.CHOICE),
    {
        "cephalic": Message("cephalic"),
        "breech": Message("breech"),
        "transverse": Message("transverse"),
        "oblique": Message("oblique"),
        "variable": Message("variable"),
    },
)
PLACENTA = Choice(
    Quantity("placenta", Message("Placenta"), Unit.CHOICE),
    {
        "anterior": Message("anterior"),
        "posterior": Message("posterior"),
        "fundal": Message("fundal"),
        "lateral": Message("lateral"),
        "low-lying": Message("low-lying"),
        "praevia": Message("praevia"),
    },
)
CHOICES = (PRESENTATION, PLACENTA)

_TYPED = Message("Typed.")
_PLAUSIBLE_G = (10, 8000)
"""Wider than any fetus, and it refuses kilograms."""
_PLAUSIBLE_OTHERWISE = (0.1, 1000)
_SPELLINGS: dict[Unit, dict[str, float]] = {
    Unit.MM: {"mm": 1, "cm": 10},
    Unit.GRAM: {"kg": 1000, "g": 1},
    Unit.PER_MINUTE: {"/min": 1, "bpm": 1},
    Unit.PERCENT: {"%": 1},
}
"""The units that may follow a typed number, each with its size in the quantity's own."""
_GROUPED_THOUSANDS = re.compile(r"(\d)[,.'\s](\d{3}) *g?")


def typable() -> dict[str, Quantity]:
    """Every quantity of a pregnancy that can be typed, by name, in the order of a report."""
    quantities: list[Quantity] = []
    for task in TASKS.values():
        if task.is_obstetric:
            quantities += task.quantities
    quantities += EFW, *ONLY_TYPED
    return {quantity.name: quantity for quantity in quantities if not quantity.is_secondary}


def quantity_named(name: str) -> Quantity:
    """One of `typable`, or an error that lists them."""
    quantities = typable()
    if name not in quantities:
        raise ObGynError(
            Message(
                "{name} can't be typed. These can: {all}.", name=name, all=", ".join(quantities)
            )
        )
    return quantities[name]


def checked(quantity: Quantity, typed: float | str) -> float:
    """A number in the quantity's unit, from a number or a text such as "4,5 cm"."""
    value = _number_in(typed, quantity) if isinstance(typed, str) else float(typed)
    otherwise = _PLAUSIBLE_G if quantity.unit is Unit.GRAM else _PLAUSIBLE_OTHERWISE
    low, high = quantity.plausible or otherwise
    if not low <= value <= high:
        raise OutOfRange(
            Message(
                "{title} can't be {value:g} {unit}: it lies between {low:g} and {high:g}.",
                title=quantity.title,
                value=value,
                unit=quantity.unit.value,
                low=low,
                high=high,
            )
        )
    return value


def _number_in(text: str, quantity: Quantity) -> float:
    text = text.strip().casefold()
    grouped = _GROUPED_THOUSANDS.fullmatch(text)
    if grouped and quantity.unit is Unit.GRAM:
        return float(grouped[1] + grouped[2])
    for unit, factor in _SPELLINGS.get(quantity.unit, {}).items():
        if text.endswith(unit):
            return round(factor * number_in(text, quantity.title, unit), 6)
    return number_in(text, quantity.title)


def result_of(quantity: Quantity, value: float | str, fetus: str) -> Result:
    """A typed value or a choice. Only a signature approves it."""
    if quantity.unit is Unit.CHOICE:
        return Result(quantity, value, quantity.unit, fetus=fetus)
    said = notes(_TYPED, quantity.definition)
    return Result(quantity, value, quantity.unit, notes=said, fetus=fetus, is_typed=True)
