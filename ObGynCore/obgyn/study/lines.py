"""A table of values as people read it: one line for each measurement, with what follows from it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from obgyn.messages import Message
from obgyn.results.findings import Finding, Note, Phase
from obgyn.results.quantity import Quantity
from obgyn.results.result import Result, Role
from obgyn.study.repeats import Reading, Row
from obgyn.study.summary import Summary

_ROLES_WITH_A_COLUMN = frozenset(
    {Role.VALUE, Role.UNSCALED, Role.AGE, Role.CENTILE, Role.Z_SCORE, Role.LOW, Role.HIGH}
)


@dataclass(frozen=True)
class Line:
    """One quantity of one fetus. Each column is a result, or None if the line has none there."""

    fetus: str
    quantity: Quantity
    results: tuple[Result, ...]
    """All that stand in it."""
    readings: tuple[Reading, ...]
    """Its repeats, each with the case that it was read from."""

    @property
    def title(self) -> str:
        """Its heading."""
        change = self.change
        if change:
            return change.quantity.row_title or self.quantity.title
        value = self.value
        return value.title if value else self.quantity.title

    @property
    def value(self) -> Result | None:
        """The size itself. A line of a manoeuvre has `rest` and `valsalva` instead."""
        return self._own(Role.VALUE) or self._own(Role.UNSCALED)

    @property
    def age(self) -> Result | None:
        """The age that the size suggests."""
        return self._own(Role.AGE)

    @property
    def centile(self) -> Result | None:
        """From 0 to 100. One with no value has the reason in its note."""
        return self._own(Role.CENTILE)

    @property
    def z_score(self) -> Result | None:
        """In standard deviations from the chart's mean."""
        return self._own(Role.Z_SCORE)

    @property
    def range_text(self) -> str:
        """Where the true value of an estimate probably lies, or nothing."""
        low = self._own(Role.LOW)
        high = self._own(Role.HIGH)
        if low is None or high is None:
            return ""
        return Message("{low} to {high}", low=low.text(), high=high.text())

    @property
    def range_digits(self) -> str:
        """The same without its unit, for a narrow column."""
        ends = self._own(Role.LOW), self._own(Role.HIGH)
        return "–".join(end.digits() for end in ends if end)

    @property
    def rest(self) -> Result | None:
        """The value at rest."""
        return self._own(Role.VALUE, Phase.REST)

    @property
    def valsalva(self) -> Result | None:
        """The value on Valsalva."""
        return self._own(Role.VALUE, Phase.VALSALVA)

    @property
    def change(self) -> Result | None:
        """From rest to Valsalva. It has a title of its own, such as the descent."""
        for result in self.results:
            if result.quantity.change_of is self.quantity:
                return result
        return None

    @property
    def companions(self) -> list[Result]:
        """What has no column, such as an NT's median and MoM."""
        return [result for result in self.results if result.role not in _ROLES_WITH_A_COLUMN]

    @property
    def findings(self) -> list[Finding]:
        """Those of all its columns."""
        findings: list[Finding] = []
        for result in self.results:
            findings += result.findings
        return list(dict.fromkeys(findings))

    @property
    def notes(self) -> list[Note]:
        """Those of all its columns."""
        notes: list[Note] = []
        for result in self.results:
            notes += result.notes
        return list(dict.fromkeys(notes))

    @property
    def is_detail(self) -> bool:
        """Whether it may be folded away. What has a finding never is."""
        quantity = self.change.quantity if self.change else self.quantity
        return (quantity.is_detail or quantity.is_secondary) and not self.findings

    @property
    def approved(self) -> bool:
        """Whether all of it is."""
        return all(result.approved for result in self.results)

    def _own(self, role: Role, phase: Phase | None = None) -> Result | None:
        for result in self.results:
            if result.quantity is self.quantity and result.role is role and result.phase is phase:
                return result
        return None


def lines_of(rows: Iterable[Row]) -> list[Line]:
    """The lines of some rows, in their order. Each value in pixels has a line of its own."""
    groups: dict[object, list[Row]] = {}
    for index, row in enumerate(rows):
        result = row.result
        key: object = result.fetus, _heading(result)
        if result.role is Role.UNSCALED:
            key = index
        groups.setdefault(key, []).append(row)
    return [_line(group) for group in groups.values()]


def rows_of_image(summary: Summary) -> list[Row]:
    """One image's results, each with its reading if it was read from a shape."""
    rows = []
    for result in summary.measurements:
        readings = (Reading(summary.case, result),) if result.places else ()
        rows.append(Row(result, readings))
    return rows


def lines_of_image(summary: Summary) -> list[Line]:
    """One image's lines."""
    return lines_of(rows_of_image(summary))


def _heading(result: Result) -> Quantity:
    return result.quantity.change_of or result.quantity


def _line(rows: list[Row]) -> Line:
    readings: list[Reading] = []
    for row in rows:
        readings += row.readings
    first = rows[0].result
    results = tuple(row.result for row in rows)
    return Line(first.fetus, _heading(first), results, tuple(readings))
