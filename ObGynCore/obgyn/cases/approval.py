"""What a reader approved: the values that she saw, and the inputs that they rested on."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date

from obgyn.errors import DocumentError
from obgyn.messages import Message
from obgyn.results.findings import Finding, Note
from obgyn.results.result import Result
from obgyn.results.units import Unit

_SAME_WITHIN = 5e-4
"""Half the last digit of a table, and far more than two machines' arithmetic differs by."""


@dataclass(frozen=True)
class ApprovedValue:
    """One result, as it was approved."""

    fetus: str
    name: str
    unit: str
    number: float | None = None
    day: str = ""
    """In place of a number, a date."""
    finding: str = ""
    choice: str = ""
    """In place of a number, a few words."""

    def __post_init__(self) -> None:
        if self.unit not in list(Unit):
            raise DocumentError(Message("{name} can't be {value}.", name="unit", value=self.unit))
        if self.day:
            date.fromisoformat(self.day)

    @staticmethod
    def of(result: Result) -> ApprovedValue:
        """From the result that the reader saw."""
        day = result.value.isoformat() if isinstance(result.value, date) else ""
        number = None if result.number is None else float(result.number)
        choice = result.value if isinstance(result.value, str) else ""
        return ApprovedValue(
            result.fetus, result.name, result.unit, number, day, result.finding, choice
        )

    @property
    def value(self) -> float | date | str | None:
        """As a result holds it."""
        if self.day:
            return date.fromisoformat(self.day)
        return self.choice or self.number

    def has_value_of(self, result: Result) -> bool:
        """Whether a result has this value."""
        if self.number is not None and result.number is not None:
            return self.unit == result.unit and abs(self.number - result.number) <= _SAME_WITHIN
        return self.value == result.value

    def covers(self, result: Result) -> bool:
        """Whether a result says what was approved. A finding may have been reworded."""
        is_same = self.fetus == result.fetus and self.name == result.name
        return is_same and self.has_value_of(result) and bool(self.finding) == bool(result.findings)


@dataclass(frozen=True)
class Approval:
    """Kept with an approved case."""

    values: tuple[ApprovedValue, ...]
    """The image's results."""
    basis: str = ""
    """A fingerprint of the dates, charts and answers by which they were interpreted."""
    options: str = ""
    """A fingerprint of the case's options, with what it borrowed from other images."""
    table: tuple[ApprovedValue, ...] = ()
    """The examination's table at that moment."""
    table_basis: str = ""
    """A fingerprint of all that the table followed from."""


@dataclass(frozen=True)
class Signature:
    """One reader's approval of a whole examination, kept with its entries."""

    reader: str
    signed_at: str
    """In local time."""
    basis: str
    """A fingerprint of all that the report followed from."""
    due_date: str = ""
    table: tuple[ApprovedValue, ...] = ()


def is_covered(result: Result, approved: Iterable[ApprovedValue]) -> bool:
    """Whether a result says what one of the approved values does."""
    return any(value.covers(result) for value in approved)


def _approved_as(result: Result, approved: Iterable[ApprovedValue]) -> ApprovedValue | None:
    """Only values in pixels can share a name, and then none is taken for another."""
    namesakes = [
        each for each in approved if each.fetus == result.fetus and each.name == result.name
    ]
    return namesakes[0] if len(namesakes) == 1 else None


def with_approved_value(result: Result, approved: Iterable[ApprovedValue]) -> Result:
    """The approved value stands. If the same inputs now give another, a note shows both."""
    stored = _approved_as(result, approved)
    if stored is None or stored.has_value_of(result):
        return result
    standing = replace(result, value=stored.value, unit=Unit(stored.unit))
    both = Message(
        "Approved as {approved}. This release gives {computed}: approve again to take that.",
        approved=standing.text(),
        computed=result.text(),
    )
    return replace(standing, notes=(*result.notes, Note(both)))


def with_approved_finding(result: Result, approved: Iterable[ApprovedValue]) -> Result:
    """An approved finding stands too. One that is new is shown, and isn't approved."""
    stored = _approved_as(result, approved)
    if stored is None or bool(stored.finding) == bool(result.findings):
        return result
    if result.findings:
        note = Message("It was approved without this finding.")
        return replace(result, notes=(*result.notes, Note(note)), approved=False)
    note = Message("It was approved with this finding, which this release doesn't give.")
    finding = Finding(stored.finding.removesuffix("."))
    return replace(result, notes=(*result.notes, Note(note)), findings=(finding,))
