"""One visit: its cases, what was entered for it, and the table that follows from both."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from obgyn.cases.case import Case
from obgyn.cases.facts import Facts
from obgyn.cases.lineage import fingerprint
from obgyn.cases.settings import Scalar
from obgyn.errors import ObGynError, OutOfRange
from obgyn.messages import Message
from obgyn.references.viability import Seen
from obgyn.results.quantity import Biometry, Quantity
from obgyn.results.result import Result
from obgyn.study import coverage, dating, weight
from obgyn.study.entered import EarlierCrl, Entered
from obgyn.study.repeats import Gathered, Row, gather
from obgyn.study.summary import Summary, approval_of, has_same_inputs, summarise
from obgyn.tasks.context import Context
from obgyn.tasks.registry import TASKS


def examination_key(case: Case) -> str:
    """Equal for the cases of one examination."""
    return case.examination_key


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
    def key(self) -> str:
        """What its cases share. It must have one."""
        return self.cases[0].examination_key

    @property
    def linked(self) -> list[Examination]:
        """The patient's other examinations, but for those that were unlinked from either side."""
        linked = []
        for other in self.earlier:
            if other.key not in self.entered.unlinked and self.key not in other.entered.unlinked:
                linked.append(other)
        return linked

    def with_case(self, case: Case) -> Examination:
        """The examination with a case added, or in place of that task's on the same scan."""
        others = []
        for other in self.cases:
            if other.task != case.task or not other.source.same_scan(case.source):
                others.append(other)
        return replace(self, cases=[*others, case])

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
        """Says which fact its files or its readers differ on, until an entry settles that."""
        return self._agreed.conflict

    @cached_property
    def _agreed(self) -> _Agreed:
        entries = self.entered.stored()
        copies: dict[str, Scalar | None] = {}
        disputed: dict[str, Scalar | None] = {}
        conflict = ""
        for name, values in self.entered.disputed.items():
            entries[name] = None
            conflict = Message("Readers disagree on {name}: {values}.", name=name, values=values)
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
        return self._dated(context, fetus).with_basis(self.study_date or self.facts.scan_date)

    def _dated(self, context: Context, fetus: str) -> Context:
        if self.conflict:
            return replace(context, wrong_dates=self.conflict)
        crls = [crl for crl in self.earlier_crls if crl.fetus == fetus]
        try:
            return replace(context, dating=dating.established(self.facts, self.study_date, crls))
        except OutOfRange as error:
            return replace(context, wrong_dates=str(error))

    def _seen(self, fetus: str) -> Seen | None:
        answers = self.entered.answers_for(fetus)
        if not self.facts.transvaginal or answers.embryo is None or answers.heartbeat is None:
            return None
        return Seen(answers.embryo, answers.heartbeat)

    @cached_property
    def earlier_crls(self) -> tuple[EarlierCrl, ...]:
        """The approved CRLs of the linked examinations, and the copies of those not at hand."""
        not_carried = set(self.entered.unlinked)
        for other in self.earlier:
            # Its untouched proposals say nothing against an approval that was made elsewhere.
            has_work = any(case.has_user_work for case in other.cases)
            if has_work or self.key in other.entered.unlinked:
                not_carried.add(other.key)
        crls = [crl for crl in self.entered.carried if crl.examination not in not_carried]
        for other in self.linked:
            crls += other.approved_crls()
        return tuple(crls)

    def approved_crls(self) -> list[EarlierCrl]:
        """What it gives the examinations that it is linked to."""
        crls = []
        for fetus in self.fetuses:
            for size in self.sizes(fetus).values():
                if size.quantity.biometry is Biometry.CRL and size.approved and size.mm:
                    details = self.facts.stored()
                    crls.append(EarlierCrl(self.key, fetus, size.mm, self.study_date, details))
        return crls

    @property
    def portable(self) -> Entered:
        """What was entered, and the earlier values: all that it needs besides its cases."""
        return replace(self.entered, carried=self.earlier_crls)

    @cached_property
    def computed_rows(self) -> tuple[Row, ...]:
        """For each fetus its age, its sizes with what they mean, its weight and its due date."""
        rows = []
        for fetus in self.fetuses:
            for row in self._rows_of(fetus):
                rows.append(Row(replace(row.result, fetus=fetus), row.readings))
        return tuple(rows)

    @cached_property
    def rows(self) -> tuple[Row, ...]:
        """Those rows, each approved only as far as the approvals cover it."""
        cases = [self.completed(case) for case in self.gathered.cases]
        bases = {fetus: self.context(fetus).basis for fetus in {case.fetus for case in cases}}
        rows = coverage.covered(self.computed_rows, cases, bases, self.table_basis)
        if not self.scale_conflict:
            return rows
        return tuple(replace(row, result=replace(row.result, approved=False)) for row in rows)

    @cached_property
    def table_basis(self) -> str:
        """A fingerprint of all that the table follows from."""
        verdicts = sorted(case.verdict for case in self.gathered.cases)
        values = []
        for fetus in self.fetuses:
            values.append(self.context(fetus).basis)
            values += (size.text() for size in self.sizes(fetus).values())
        return fingerprint(verdicts, *values)

    @cached_property
    def lapsed(self) -> list[Case]:
        """The approved cases whose inputs have changed, if any result has too."""
        outdated = []
        for case in self.gathered.cases:
            completed = self.completed(case)
            if completed.approval is None:
                continue
            basis = self.context(case.fetus).basis
            is_current = has_same_inputs(completed, completed.approval, basis)
            if not is_current or self.summary(case).has_lapsed:
                outdated.append(case)
        is_covered = all(row.result.approved for row in self.rows)
        if is_covered and not any(self.summary(case).has_lapsed for case in outdated):
            return []
        return outdated

    def _with_approval(self, case: Case) -> Case:
        """An approval that kept no inputs covers the case's own facts, once others are entered."""
        if case.state != "approved" or case.approval or not self.entered.is_revised:
            return case
        return replace(case, approval=approval_of(summarise(case), Context.of(case)))

    @cached_property
    def scale_conflict(self) -> str:
        """Says so if two of its cases measure one picture by different scales."""
        scales: dict[str, object] = {}
        for case in self.gathered.cases:
            own = [region.mm_per_px for region in case.calibration.regions]
            picture = case.source.key + case.source.content
            if own and case.shapes and scales.setdefault(picture, own) != own:
                return Message(
                    "Not approved: {file} has two different scales. Set its scale again.",
                    file=Path(case.source.file).name,
                )
        return ""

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
        summary = summarise(self._completed(case, context), context)
        return replace(summary, conflict=self.scale_conflict)

    def completed(self, case: Case) -> Case:
        """A case as it is written to a file, where it may have no examination to ask.

        It gets a copy of the facts that were entered, and of what it borrows from other images.
        """
        return self._completed(case, self._context_of_image(case.fetus))

    def _completed(self, case: Case, context: Context) -> Case:
        if case.rivals:
            return case
        case = self._with_approval(case)
        borrow = TASKS[case.task].borrow
        if borrow:
            case = borrow(case, context)
        facts = Facts.from_stored(case.facts.stored() | self.entered.stored())
        return replace(case, facts=replace(facts, transvaginal=None))

    def approved_only(self) -> Examination:
        """The examination without its unapproved cases, and with all the same facts."""
        cases = [self.completed(case) for case in self.cases if case.state == "approved"]
        entered = self.entered.with_entries(self.facts.stored() | self.entered.stored())
        return Examination(cases, entered, self.earlier)


def _attempted(cases: Iterable[Case]) -> frozenset[Biometry]:
    attempted = set()
    for case in cases:
        for quantity in TASKS[case.task].quantities:
            if quantity.biometry:
                attempted.add(quantity.biometry)
    return frozenset(attempted)
