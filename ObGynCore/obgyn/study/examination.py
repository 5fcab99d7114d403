"""One visit: its cases, what was entered for it, and the table that follows from both."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from obgyn.cases.case import Case
from obgyn.cases.facts import DATES, Facts
from obgyn.cases.settings import Scalar
from obgyn.errors import ObGynError, OutOfRange
from obgyn.messages import Message
from obgyn.references.viability import Seen
from obgyn.results.quantity import Biometry, Quantity
from obgyn.results.result import Result
from obgyn.study import dating, weight
from obgyn.study.dating import EarlierCrl
from obgyn.study.entered import Entered
from obgyn.study.repeats import Gathered, Row, gather
from obgyn.study.summary import Summary, summarise
from obgyn.tasks.context import Context
from obgyn.tasks.registry import TASKS


def examination_key(case: Case) -> str:
    """Equal for the cases of one examination.

    A DICOM image belongs to its patient's study. A picture names no patient, and stands alone
    until it is joined.
    """
    source = case.source
    if source.study_uid:
        return f"{source.patient}/{source.study_uid}"
    return case.joined_to or source.digest


@dataclass(frozen=True)
class _Agreed:
    facts: Facts
    conflict: str


@dataclass(frozen=True)
class Examination:
    """Everything that it gives is a pure function of its fields."""

    cases: Sequence[Case]
    entered: Entered = field(default_factory=Entered)
    earlier: Sequence[Examination] = ()
    """The same patient's other examinations. Only an earlier one of the same pregnancy is used."""

    def __post_init__(self) -> None:
        if len({examination_key(case) for case in self.cases}) > 1:
            raise ObGynError("These images belong to different examinations.")

    @property
    def study_date(self) -> str:
        """The date in its images' headers, if they have one."""
        for case in self.cases:
            if case.source.study_date:
                return case.source.study_date
        return ""

    @property
    def facts(self) -> Facts:
        """What was entered, and otherwise what the cases' files agree on."""
        return self._agreed.facts

    @property
    def conflict(self) -> str:
        """Says which fact the cases' files differ on, unless an entry has settled that."""
        return self._agreed.conflict

    @cached_property
    def _agreed(self) -> _Agreed:
        entries = self.entered.stored()
        copies: dict[str, Scalar | None] = {}
        disputed: dict[str, Scalar | None] = {}
        conflict = ""
        for case in self.cases:
            for name, value in case.facts.stored().items():
                if name not in entries and copies.setdefault(name, value) != value:
                    disputed[name] = None
                    conflict = Message(
                        "{file} has another {name} than the rest of its examination.",
                        file=Path(case.source.file).name,
                        name=name,
                    )
        return _Agreed(Facts.from_stored(copies | disputed | entries), conflict)

    @cached_property
    def gathered(self) -> Gathered:
        """The cases that count, and each fetus's one value of each quantity."""
        return gather(self.cases)

    @property
    def fetuses(self) -> list[str]:
        """The letters of those that have been measured."""
        return list(self.gathered.by_fetus)

    def sizes(self, fetus: str) -> dict[Quantity, Result]:
        """A fetus's values that can be dated and ranked: none is missing or in pixels."""
        sizes = {}
        for row in self.gathered.by_fetus.get(fetus, ()):
            if row.readings and row.readings[0].is_usable:
                sizes[row.result.quantity] = row.result
        return sizes

    def context(self, fetus: str) -> Context:
        """All that a fetus's values are interpreted by."""
        context = Context(
            self.facts.charts,
            sizes=self.sizes(fetus),
            attempted=_attempted(self.cases),
            seen=self._seen(fetus),
        )
        if self.conflict:
            return replace(context, wrong_dates=self.conflict)
        try:
            age = dating.established(self.facts, self.study_date, self._earlier_crls(fetus))
        except OutOfRange as error:
            return replace(context, wrong_dates=str(error))
        return replace(context, dating=age)

    def _seen(self, fetus: str) -> Seen | None:
        answers = self.entered.answers_for(fetus)
        if not self.facts.transvaginal or answers.embryo is None or answers.heartbeat is None:
            return None
        return Seen(answers.embryo, answers.heartbeat)

    def _earlier_crls(self, fetus: str) -> list[EarlierCrl]:
        crls = []
        for other in self.earlier:
            for size in other.sizes(fetus).values():
                if size.quantity.biometry is Biometry.CRL and size.approved and size.mm:
                    crls.append(EarlierCrl(size.mm, other.facts, other.study_date))
        return crls

    @cached_property
    def rows(self) -> tuple[Row, ...]:
        """For each fetus its age, its sizes with what they mean, its weight and its due date."""
        rows = []
        for fetus in self.fetuses:
            for row in self._rows_of(fetus):
                rows.append(Row(replace(row.result, fetus=fetus), row.readings))
        return tuple(rows)

    def table(self) -> list[Result]:
        """The rows' results."""
        return [row.result for row in self.rows]

    def _rows_of(self, fetus: str) -> list[Row]:
        context = self.context(fetus)
        rows = [Row(result) for result in dating.known_age(context)]
        # That row says once what is wrong with the dates, so no centile repeats it.
        for_sizes = replace(context, wrong_dates="")
        for row in self.gathered.by_fetus[fetus]:
            if not row.readings:
                rows.append(row)
                continue
            task = TASKS[row.readings[0].case.task]
            value, *meanings = task.interpreted(row.result, for_sizes)
            rows.append(Row(value, row.readings))
            rows += map(Row, meanings)
        for task in TASKS.values():
            if task.derive:
                rows += map(Row, task.derive(context))
        rows += map(Row, weight.results(context))
        rows += map(Row, dating.by_ultrasound(context, self.facts, self.study_date))
        return rows

    def _context_of_image(self, fetus: str) -> Context:
        """One image has one review state, so it takes only approved values from the others.

        The criteria of failed pregnancy are for the examination's value, never for one repeat.
        """
        context = self.context(fetus)
        approved = {quantity: size for quantity, size in context.sizes.items() if size.approved}
        return replace(context, sizes=approved, seen=None)

    def summary(self, case: Case) -> Summary:
        """One of its images, by its dates and charts. The summary holds the completed case."""
        context = self._context_of_image(case.fetus)
        return summarise(self._completed(case, context), context)

    def completed(self, case: Case) -> Case:
        """A case as it is written to a file, where it has no examination to ask.

        It gets the charts, and what it borrows from other images. Its copy of the dates, if it
        has one, is brought up to date.
        """
        return self._completed(case, self._context_of_image(case.fetus))

    def _completed(self, case: Case, context: Context) -> Case:
        borrow = TASKS[case.task].borrow
        if borrow:
            case = borrow(case, context)
        if self.conflict:
            return case
        copied = replace(self.facts, transvaginal=None)
        if case.facts.stored().keys().isdisjoint(DATES):
            copied = copied.changed(**dict.fromkeys(DATES))
        return replace(case, facts=copied)

    def approved_only(self) -> Examination:
        """The examination without its unapproved cases, and with all the same facts."""
        cases = [self.completed(case) for case in self.cases if case.state == "approved"]
        return Examination(cases, self.entered.over(Entered(self.facts)), self.earlier)


def _attempted(cases: Iterable[Case]) -> frozenset[Biometry]:
    attempted = set()
    for case in cases:
        for quantity in TASKS[case.task].quantities:
            if quantity.biometry:
                attempted.add(quantity.biometry)
    return frozenset(attempted)
