"""What was measured and entered at one visit, before any other visit or any due date counts."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from obgyn.cases.case import Case
from obgyn.cases.facts import Facts
from obgyn.cases.settings import Scalar
from obgyn.messages import Message
from obgyn.references.viability import Seen
from obgyn.results.quantity import Quantity
from obgyn.results.result import Result
from obgyn.study import typed
from obgyn.study.entered import Answers, Entered, title_of
from obgyn.study.questions import Question, Topic
from obgyn.study.repeats import Gathered, gather
from obgyn.study.visit import Size, Visit


class _Agreed(NamedTuple):
    facts: Facts
    conflict: str
    is_of_facts: bool


@dataclass(frozen=True)
class Observed:
    """An examination's own part."""

    cases: Sequence[Case]
    entered: Entered

    @property
    def study_date(self) -> str:
        """The date in its images' headers, if they have one."""
        for case in self.cases:
            if case.source.study_date:
                return case.source.study_date
        return ""

    @property
    def has_work(self) -> bool:
        """Whether a person has done anything to it."""
        return self.entered.is_revised or any(case.has_user_work for case in self.cases)

    @property
    def has_own_words(self) -> bool:
        """Whether it has a conclusion, a typed value or an observation."""
        has_choice = any(self.choices(fetus) for fetus in self.entered.answers)
        return bool(self.entered.conclusion or self.entered.typed or has_choice)

    @property
    def facts(self) -> Facts:
        """What was entered, and otherwise what the cases' files agree on."""
        return self._agreed.facts

    @property
    def conflict(self) -> str:
        """Says which entry its files or its readers differ on."""
        return self._agreed.conflict

    @cached_property
    def _agreed(self) -> _Agreed:
        entries = self.entered.stored()
        copies: dict[str, Scalar | None] = {}
        disputed: dict[str, Scalar | None] = {}
        conflict = ""
        for name, values in self.entered.disputed.items():
            entries[name] = None
            disputed[name] = None
            conflict = Message(
                "Readers disagree on {name}: {values}.", name=title_of(name), values=values
            )
        for case in self.cases:
            for name, value in case.facts.stored().items():
                if name not in entries and copies.setdefault(name, value) != value:
                    disputed[name] = None
                    conflict = Message(
                        "{file} has another {name} than the rest of its examination.",
                        file=Path(case.source.file).name,
                        name=name,
                    )
        is_of_facts = not disputed.keys().isdisjoint(Facts.declared())
        return _Agreed(Facts.from_stored(copies | disputed | entries), conflict, is_of_facts)

    @cached_property
    def gathered(self) -> Gathered:
        """The cases that count, and each fetus's one value of each quantity."""
        return gather(self.cases, self.entered)

    @cached_property
    def fetuses(self) -> list[str]:
        """The letters of those that have a value or an answer."""
        letters = set(self.gathered.by_fetus)
        for fetus, answers in self.entered.answers.items():
            if replace(answers, label=None) != Answers():
                letters.add(fetus)
        return sorted(letters)

    def sizes(self, fetus: str) -> dict[Quantity, Result]:
        """A fetus's values that can be dated and ranked: none is missing or in pixels."""
        sizes = {}
        for row in self.gathered.by_fetus.get(fetus, ()):
            if row.result.value is not None and not row.result.unit.is_pixels:
                sizes[row.result.quantity] = row.result
        return sizes

    def answers(self, fetus: str) -> Answers:
        """What was seen of a fetus. A heart rate says that it has a heartbeat."""
        answers = self.entered.answers_for(fetus)
        if answers.heartbeat is None and typed.HEART_RATE in self.sizes(fetus):
            return replace(answers, heartbeat=True)
        return answers

    def seen(self, fetus: str) -> Seen:
        """The answers on which the criteria of failed pregnancy rest."""
        answers = self.answers(fetus)
        return Seen(answers.embryo, answers.heartbeat, self.facts.transvaginal)

    def choices(self, fetus: str) -> list[Result]:
        """A fetus's observations, such as its presentation."""
        answers = self.entered.answers_for(fetus).stored()
        results = []
        for choice in typed.CHOICES:
            value = answers.get(choice.quantity.name)
            if value:
                results.append(typed.result_of(choice.quantity, choice.options[str(value)], fetus))
        return results

    @cached_property
    def questions(self) -> tuple[Question, ...]:
        """What its repeats and its answers leave open."""
        questions = list(self.gathered.questions)
        for fetus in self.fetuses:
            if self.answers(fetus).heartbeat is False and typed.HEART_RATE in self.sizes(fetus):
                text = Message(
                    "A heart rate is typed, and no heartbeat is recorded. Which is right?"
                )
                questions.append(Question(Topic.HEARTBEAT, text, fetus, typed.HEART_RATE))
        return tuple(questions)

    @property
    def _key(self) -> str:
        return self.cases[0].examination_key if self.cases else ""

    @cached_property
    def visit(self) -> Visit:
        """What it gives its pregnancy."""
        labels = {}
        for fetus, answers in self.entered.answers.items():
            if answers.label:
                labels[fetus] = answers.label
        visit = Visit(
            self._key,
            self.study_date,
            self.facts.stored(),
            self._sizes_of_visit(),
            self._scanners_period(),
            labels,
            {fetus: not self.seen(fetus).is_size_only for fetus in self.fetuses},
            conflict=self.conflict if self._agreed.is_of_facts else "",
            has_open_repeats=any(question.blocks_signing for question in self.gathered.questions),
            unlinked=tuple(sorted(self.entered.unlinked)),
        )
        if not self.entered.signatures:
            return visit
        signature = max(self.entered.signatures, key=attrgetter("signed_at"))
        return replace(visit, signed_at=signature.signed_at, signed_due_date=signature.due_date)

    def _scanners_period(self) -> str:
        """Images that differ on it give none, and neither does one that the user has removed."""
        periods = {case.source.last_period for case in self.cases} - {""}
        if len(periods) != 1 or "lmp" in self.entered.cleared:
            return ""
        return periods.pop()

    def _sizes_of_visit(self) -> tuple[Size, ...]:
        """One that points to a wrong scale dates nothing."""
        sizes = []
        for fetus in self.fetuses:
            for result in self.sizes(fetus).values():
                is_sound = not result.is_doubted and not result.quantity.is_secondary
                if result.number is not None and is_sound:
                    value = float(result.number)
                    sizes.append(Size(fetus, result.name, value, result.approved, result.is_typed))
        return tuple(sizes)

    @cached_property
    def letters(self) -> tuple[Visit, ...]:
        """The earlier visits that were typed at this one."""
        by_day: dict[date, list[Size]] = defaultdict(list)
        for value in self.entered.typed:
            if value.day and self.visit.day and value.day < self.visit.day:
                by_day[value.day].append(Size(value.fetus, value.name, value.value, is_typed=True))
        charts = Facts(chart=self.facts.chart, sac_rule=self.facts.sac_rule).stored()
        letters = []
        for day, sizes in sorted(by_day.items()):
            is_living = {size.fetus: True for size in sizes}
            letter = Visit(self._key, str(day), charts, tuple(sizes), is_living=is_living)
            letters.append(replace(letter, typed_on=str(self.visit.day)))
        return tuple(letters)
