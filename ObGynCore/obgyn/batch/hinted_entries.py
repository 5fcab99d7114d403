"""What a hints file says of whole examinations. It is entered before anything is measured."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from typing import NamedTuple

from obgyn.cases.case import FETUSES, Case
from obgyn.cases.facts import DATING_DECISIONS, Facts
from obgyn.cases.lineage import fingerprint
from obgyn.cases.settings import Scalar
from obgyn.errors import DocumentError, ObGynError
from obgyn.messages import Message, joined
from obgyn.record.folder import FolderRecord
from obgyn.study import entering
from obgyn.study.entered import Answers, Entered, Hinted, choice_name, title_of

_DATES_GIVEN = frozenset(DATING_DECISIONS) - {"reason", "embryo_days"}


@dataclass(frozen=True)
class Said:
    """One row's part. None removes an entry."""

    where: str = field(compare=False)
    """The file and the line, for messages."""
    details: Mapping[str, Scalar | None] = field(default_factory=dict)
    typed: Mapping[str, float | None] = field(default_factory=dict)
    """By the quantities' names."""
    fetus: str = ""
    """Whose answers and values they are, if that is said."""
    letters_day: date | None = None
    """With this, the typed values are of an earlier visit."""
    counts: bool = False
    """Whether the image counts alone among its repeats."""


class SaidOf(NamedTuple):
    """A row, with a case on its scan that has the scan's fetus, examination and dates."""

    said: Said
    case: Case


def enter(record: FolderRecord, rows: Iterable[SaidOf]) -> None:
    """Enter what has changed since the last run. Raises `DocumentError` before it writes any."""
    by_examination = defaultdict(list)
    for row in rows:
        by_examination[row.case.examination_key].append(row)
    revisions = {}
    for key, own in by_examination.items():
        before = record.index.entries(key)
        after = _told(before, _agreed(own, before))
        if after is not before:
            revisions[key] = after
    for key, entered in revisions.items():
        record.put_entries(key, entered)


def _agreed(rows: Sequence[SaidOf], entered: Entered) -> dict[str, Hinted]:
    """The entries of all the rows of one examination."""
    hinted: dict[str, Hinted] = {}
    said_where: dict[str, str] = {}
    day = _day_of(rows, entered)
    for said, case in rows:
        try:
            own = _hinted(said, case, day)
        except ObGynError as error:
            raise DocumentError(joined([said.where, str(error)], ": ")) from error
        for name, hint in own.items():
            said_where.setdefault(name, said.where)
            if hinted.setdefault(name, hint).value != hint.value:
                differs = Message(
                    "{where}: {name} differs from {other}, which is of the same examination.",
                    where=said.where,
                    name=title_of(name),
                    other=said_where[name],
                )
                raise DocumentError(differs)
    return hinted


def _day_of(rows: Sequence[SaidOf], entered: Entered) -> date | None:
    for said, case in rows:
        facts = Facts.from_stored({**case.facts.stored(), **entered.facts.stored(), **said.details})
        day = facts.known_day(case.source.study_date)
        if day:
            return day
    return None


def _hinted(said: Said, case: Case, today: date | None) -> dict[str, Hinted]:
    """A row's entries."""
    fetus = said.fetus or FETUSES[0]
    is_of_fetus = bool(said.typed) or not said.details.keys().isdisjoint(Answers.declared())
    if is_of_fetus and not said.fetus and not said.letters_day and case.fetus != fetus:
        raise DocumentError(
            Message("the image is of fetus {fetus}. Say whose row it is.", fetus=case.fetus)
        )
    day = entering.letters_day(said.letters_day, today) if said.letters_day else None
    by_column = {}
    for column, detail in said.details.items():
        by_column[column] = entering.details(fetus, {column: detail})
    for column, value in said.typed.items():
        by_column[column] = entering.typed_value(fetus, column, value, day)
    if said.counts:
        by_column[case.task] = {choice_name(case.fetus, case.task): case.source.key}
    hinted = {}
    for column, changes in by_column.items():
        for name, entry in changes.items():
            hinted[name] = Hinted(entry, fingerprint(case.source.key, column))
    return hinted


def _told(entered: Entered, hinted: Mapping[str, Hinted]) -> Entered:
    """A hint that hasn't changed never undoes what a reader has set."""
    cells = {hint.cell for hint in hinted.values()}
    remembered = dict(hinted)
    changes: entering.Changes = {}
    for name, old in entered.hinted.items():
        if name in hinted:
            continue
        if old.cell not in cells:
            remembered[name] = old
        elif entered.entries.get(name) == old.value:
            changes[name] = None  # Its row has been given another fetus, or another day.
    for name, hint in hinted.items():
        if name not in entered.hinted or entered.hinted[name].value != hint.value:
            changes[name] = hint.value
    if not changes:
        return entered
    if any(changes.get(name) for name in _DATES_GIVEN):
        for name in entered.facts.stored().keys() & set(DATING_DECISIONS) - hinted.keys():
            changes[name] = None  # As in the panel, one decision takes another's place.
    return replace(entered.revised(changes), hinted=remembered, lineage=entered.lineage.next())
