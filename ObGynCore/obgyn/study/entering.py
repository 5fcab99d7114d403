"""What each thing that a clinician says changes in an examination's entries.

The panel and the hints file both go through these, so they check and mean the same.
"""

from __future__ import annotations

from collections.abc import Mapping
from datetime import date

from obgyn.cases.case import Case
from obgyn.cases.facts import DATING_DECISIONS, DateBy, Facts
from obgyn.cases.settings import Scalar
from obgyn.errors import ObGynError, OutOfRange
from obgyn.messages import Message
from obgyn.references import dates
from obgyn.references.dates import DatingSource
from obgyn.study import typed
from obgyn.study.entered import FETUS_LETTERS, choice_name, entry_name, typed_name
from obgyn.study.examination import Examination
from obgyn.study.questions import Topic
from obgyn.tasks.registry import TASKS

Changes = dict[str, Scalar | None]
"""Entries by name. None removes one."""

_OLDEST_WEEKS = dates.OLDEST_DAYS // 7


def age_days(age: Scalar) -> float:
    """The days of an age that is given as a number of days, or written like 32+0."""
    if not isinstance(age, str):
        return age
    if age.strip().isdecimal() and int(age) > _OLDEST_WEEKS:  # A smaller one could be either.
        return int(age)
    return dates.parse_age(age)


def details(fetus: str, values: Mapping[str, Scalar | None]) -> Changes:
    """Facts, answers for a fetus, or the conclusion. An empty text removes one."""
    _check_fetus(fetus)
    changes: Changes = {}
    for name, value in values.items():
        if isinstance(value, str):
            value = value.strip() or None
        if name == "ga_days" and value is not None:
            value = age_days(value)
        changes[entry_name(fetus, name)] = value
    return changes


def dating(examination: Examination, **decision: Scalar | None) -> Changes:
    """A person's decision on the due date, in place of any other of this visit.

    Raises `ObGynError` if it gives no date, or needs a reason and has none.
    """
    said = examination.facts.stored().keys() | examination.entered.disputed.keys()
    changes: Changes = {name: None for name in DATING_DECISIONS if name in said}
    for name, value in details(FETUS_LETTERS[0], decision).items():
        if value is not None:
            changes[name] = value
    Facts.from_stored(examination.facts.stored() | changes).given(examination.study_date)
    after = Examination(
        examination.cases, examination.entered.revised(changes), examination.earlier
    )
    if changes.get("date_by"):
        _check_choice(after, changes["date_by"] == DateBy.SCAN)
    lacks_reason = any(question.topic is Topic.REASON for question in after.pregnancy.questions)
    if lacks_reason and any(changes.values()):
        raise ObGynError("Give a reason for changing the due date. The report states it.")
    return changes


def _check_choice(after: Examination, is_by_scan: bool) -> None:
    if after.wrong_dates:
        raise OutOfRange(after.wrong_dates)
    if after.dating and after.dating.source is DatingSource.IVF:
        raise ObGynError("Neither a scan nor the last period replaces an IVF date.")
    if is_by_scan and not after.pregnancy.is_dated_today:
        raise ObGynError("This scan gives no date. Measure a living fetus first.")
    if not is_by_scan and after.pregnancy.last_period is None:
        raise ObGynError("No last period is known. Enter it first.")


def typed_value(fetus: str, name: str, value: Scalar | None, day: date | None = None) -> Changes:
    """A quantity's value: today's, or with `day` that of an earlier visit."""
    _check_fetus(fetus)
    quantity = typed.quantity_named(name)
    if quantity in typed.OF_THE_MOTHER:
        fetus = FETUS_LETTERS[0]
    number = None if value in (None, "") else typed.checked(quantity, value or 0)
    return {typed_name(fetus, quantity.name, day): number}


def letters_day(day: str | date, today: date | None) -> date:
    """The day of an earlier visit, if it can be of the same pregnancy as a scan of `today`."""
    if isinstance(day, str):
        day = dates.parse_date(day, Message("visit's date"))
    if today is None:
        raise OutOfRange("The scan has no date, so no visit can be earlier. Give the scan date.")
    if not 0 < (today - day).days < dates.OLDEST_DAYS:
        raise OutOfRange(
            Message(
                "A visit on {day} can't be an earlier one of a pregnancy scanned on {today}.",
                day=day,
                today=today,
            )
        )
    return day


def without_letter(examination: Examination, day: str | date) -> Changes:
    """Remove all that was typed for an earlier visit."""
    if isinstance(day, str):
        day = dates.parse_date(day, Message("visit's date"))
    changes: Changes = {}
    for value in examination.entered.typed:
        if value.day == day:
            changes[typed_name(value.fetus, value.name, day)] = None
    if not changes:
        raise ObGynError(Message("No visit of {day} was typed at this examination.", day=day))
    return changes


def chosen_repeat(examination: Examination, case: Case, fetus: str) -> Changes:
    """One image alone counts for its task and that fetus, also in place of a typed value."""
    quantities = []
    for own in examination.cases:
        if own.task == case.task and own.source.same_scan(case.source) and own.state != "rejected":
            for reading in TASKS[own.task].readings(own):
                if reading.fetus == fetus and reading.value and not reading.unit.is_pixels:
                    quantities.append(reading.quantity)
    if not quantities:
        raise ObGynError(
            Message("That image gives no value for fetus {fetus} in this examination.", fetus=fetus)
        )
    changes: Changes = {typed_name(fetus, quantity.name): None for quantity in quantities}
    return changes | {choice_name(fetus, case.task): case.source.key}


def _check_fetus(fetus: str) -> None:
    if fetus not in FETUS_LETTERS:
        raise ObGynError(Message("{name} can't be {value}.", name="fetus", value=fetus))
