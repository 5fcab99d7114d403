"""The rules that give an age from the mean sac diameter."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from obgyn.messages import Message, joined
from obgyn.references.ranges import MM, Range
from obgyn.references.reference import Age
from obgyn.results.codes import loinc
from obgyn.results.result import Equation

_DIAMETERS = Range(Message("An MSD"), 2.5, 58, MM, Message("the range for dating by the sac"))
"""Neither rule has a published range. This one is 4 to 12 weeks by Hellman."""
_RELIABLE_DAYS = (5 * 7, 10 * 7)


@dataclass(frozen=True)
class SacRule:
    """One way from the mean sac diameter to an age."""

    name: str
    """As `--sac-rule` takes it, and as it is stored."""
    equation: Equation
    citation: str
    days_from_mm: Callable[[float], float]

    def age(self, msd_mm: float) -> Age:
        """The age, with the warning that no due date may rest on it."""
        _DIAMETERS.require(msd_mm)
        days = self.days_from_mm(msd_mm)
        notes = [Message("{rule}. Not for setting a due date.", rule=self.citation)]
        if not _RELIABLE_DAYS[0] <= days <= _RELIABLE_DAYS[1]:
            notes.append(Message("Outside 5 to 10 weeks it is least reliable."))
        return Age(days, self.equation, joined(notes))


def _hellman_days(msd_mm: float) -> float:
    """Am J Obstet Gynecol 1969;103:789, with the divisor rounded to 0.7 as the sac paper has it."""
    return 7 * (msd_mm / 10 + 2.543) / 0.7


def _thirty_day_rule(msd_mm: float) -> float:
    return msd_mm + 30


HELLMAN = SacRule(
    "hellman",
    Equation("Hellman", loinc("11928-9", "GS, Hellman 1969")),
    Message("Hellman 1969, not checked against the primary text"),
    _hellman_days,
)
THIRTY_DAYS = SacRule(
    "30-day", Equation(Message("30-day rule")), Message("30-day rule"), _thirty_day_rule
)
