"""The rows of a report that give the age, the age by today's ultrasound, and the due date."""

from __future__ import annotations

from dataclasses import replace
from datetime import date

from obgyn.errors import OutOfRange
from obgyn.messages import Message
from obgyn.references.dates import Dating, DatingScan, DatingSource
from obgyn.results.codes import GESTATIONAL_AGE, loinc
from obgyn.results.findings import Finding, Note
from obgyn.results.quantity import Biometry, Quantity, Section
from obgyn.results.result import Result
from obgyn.results.units import Unit
from obgyn.study.dating import THIRD_TRIMESTER_DAYS, Comparison
from obgyn.study.dating_scans import age_from, dating_sizes
from obgyn.study.pregnancy import Pregnancy
from obgyn.tasks.context import Context
from obgyn.tasks.lengths import notes

KNOWN_AGE = Quantity(
    "GA_known", Message("Gestational age"), Unit.AGE, code=GESTATIONAL_AGE, section=Section.DATES
)
COMBINED_AGE = Quantity(
    "GA_combined",
    Message("Age by ultrasound"),
    Unit.AGE,
    code=loinc("11888-5", "Composite Ultrasound Age"),
)
DIFFERENCE = Quantity("GA_difference", Message("Ultrasound minus dates"), Unit.DAYS, decimals=0)
DUE_DATE = Quantity(
    "EDD", Message("Due date"), Unit.DATE, code=loinc("11778-8", "EDD"), section=Section.DATES
)

_ACOG = Message(
    "ACOG 700, by the row of the earlier age, which was not checked against the primary text"
)
_NO_CENTILES = Message("This scan sets the date, so its sizes have no centiles.")
_CONSIDER_GROWTH = Message("Established dates stand: consider growth.")
_LATE = Message("This late, redating can hide growth restriction.")
_WELL_DATED_BEFORE_DAYS = 22 * 7
"""With no scan before this age, a pregnancy is suboptimally dated (ACOG 700)."""
_POORLY_DATED = Message(
    "A date from a scan at 22 weeks or later is uncertain, and can hide growth restriction "
    "(ACOG 700)."
)


def due_date(pregnancy: Pregnancy) -> date | None:
    """The date to report. There is none without a living fetus, or by the period for a sac."""
    dating = pregnancy.dating
    today = pregnancy.today
    if dating is None or (today.fetuses and not today.living):
        return None
    measured: set[Biometry] = set()
    for fetus in today.living:
        measured.update(today.biometry(fetus))
    if dating.is_unconfirmed_period and measured == {Biometry.MSD}:
        return None
    return dating.due_date


def known_age(pregnancy: Pregnancy) -> list[Result]:
    """The pregnancy's age, or why the dates give none. It never repeats a lone scan's own age."""
    if pregnancy.wrong_dates:
        return [replace(Result.missing(KNOWN_AGE, pregnancy.wrong_dates), approved=True)]
    dating = pregnancy.dating
    if dating is None:
        return []
    is_only_the_scans = pregnancy.comparison is None and len(pregnancy.today.fetuses) == 1
    if pregnancy.is_dated_today and is_only_the_scans:
        return []
    approved = _is_approved(pregnancy, dating)
    return [Result(KNOWN_AGE, dating.days, Unit.AGE, notes=notes(_by(dating)), approved=approved)]


def by_ultrasound(pregnancy: Pregnancy, fetus: str, context: Context) -> list[Result]:
    """A fetus's combined age, how it compares with the dates, and the due date."""
    results = _combined_age(context)
    if fetus not in pregnancy.today.living:
        return results
    approved = all(result.approved for result in results)
    comparison = _comparison(pregnancy, fetus, results[0].number if results else None)
    if comparison:
        results.append(replace(_difference(comparison, pregnancy), approved=approved))
    for result in _due_date(pregnancy, is_measured=bool(results)):
        results.append(replace(result, approved=approved and result.approved))
    return results


def _comparison(pregnancy: Pregnancy, fetus: str, age_days: float | None) -> Comparison | None:
    """A smaller twin is compared only with a date that isn't from its own scan."""
    if pregnancy.comparison and pregnancy.comparison.scan.fetus == fetus:
        return pregnancy.comparison
    if age_days is None or pregnancy.dating is None or pregnancy.is_dated_today:
        return None
    return Comparison(DatingScan(pregnancy.today.day, age_days, fetus), pregnancy.dating)


def _combined_age(context: Context) -> list[Result]:
    biometry = context.biometry()
    sizes = dating_sizes({name: size.mm for name, size in biometry.items() if size.mm is not None})
    if not sizes:
        return []
    approved = all(biometry[name].approved for name in sizes)
    try:
        age = age_from(sizes, context.charts)
    except OutOfRange as error:
        return [replace(Result.missing(COMBINED_AGE, str(error)), approved=approved)]
    equation = replace(age.equation, code=None)  # A standard code is that of one size's age.
    combined = Result(
        COMBINED_AGE, age.days, Unit.AGE, notes=notes(age.note, age.warning), equation=equation
    )
    return [replace(combined, approved=approved)]


def _is_approved(pregnancy: Pregnancy, dating: Dating) -> bool:
    if pregnancy.is_dated_today and dating.scan:
        return dating.scan.is_approved
    return dating.is_approved


def _due_date(pregnancy: Pregnancy, is_measured: bool) -> list[Result]:
    dating = pregnancy.dating
    if dating is None:
        return []
    approved = _is_approved(pregnancy, dating)
    if dating.day is None and is_measured:
        missing = Result.missing(DUE_DATE, Message("A due date needs the scan date."))
        return [replace(missing, approved=approved)]
    due = due_date(pregnancy)
    if due is None:
        return []
    said = _said_of_due_date(pregnancy, dating)
    return [Result(DUE_DATE, due, Unit.DATE, notes=said, approved=approved)]


def _said_of_due_date(pregnancy: Pregnancy, dating: Dating) -> tuple[Note, ...]:
    said = [_by(dating)]
    if dating.confirmed_by and dating.confirmed_by.day == dating.day:
        said.append(Message("Today's ultrasound confirms it."))
    if dating.scan and len(pregnancy.fetuses) > 1:
        said.append(Message("It is from the largest fetus, {fetus}.", fetus=dating.scan.fetus))
    was = pregnancy.former
    if was:
        said.append(Message("It was {day}, by {source}.", day=was.due_date, source=was.describe()))
    if dating.reason:
        said.append(Message("Reason: {reason}.", reason=dating.reason.removesuffix(".")))
    if pregnancy.is_dated_today:
        said.append(_NO_CENTILES)
    if dating.scan and round(dating.scan.age_days) >= _WELL_DATED_BEFORE_DAYS:
        said.append(_POORLY_DATED)
    return notes(*said, *pregnancy.notes)


def _difference(comparison: Comparison, pregnancy: Pregnancy) -> Result:
    """It has a finding if it is past ACOG's limit."""
    dating = comparison.dating
    limit = comparison.limit_days
    result = Result(DIFFERENCE, comparison.difference_days, Unit.DAYS)
    if not comparison.is_past_limit:
        within = Message(
            "Within {limit} days: keep the dates ({source}).", limit=limit, source=_ACOG
        )
        if pregnancy.is_dated_today:
            within = Message("From the date by {source}.", source=dating.describe())
        elif pregnancy.is_settled:
            within = Message("An earlier visit has settled the due date, and no size moves it.")
        return replace(result, notes=notes(within))
    differs = Message(
        "Ultrasound differs by more than {limit} days from the date by {source}",
        limit=limit,
        source=dating.describe(),
    )
    return result.with_finding(Finding(differs, _ACOG, _advice(comparison, pregnancy)))


def _advice(comparison: Comparison, pregnancy: Pregnancy) -> Message:
    assert pregnancy.dating is not None
    if pregnancy.is_dated_today:
        return Message("The due date is now this scan's.")
    if comparison is not pregnancy.comparison:
        return _CONSIDER_GROWTH
    is_late = comparison.dating.days >= THIRD_TRIMESTER_DAYS
    if pregnancy.dating.is_unconfirmed_period and is_late:
        return Message(
            "The due date stands; by this scan it would be {day}. {warning}",
            day=comparison.due_date,
            warning=_LATE,
        )
    if pregnancy.dating.source is DatingSource.LAST_PERIOD and pregnancy.dating.is_chosen:
        return Message("The clinician keeps the last period.")
    return _CONSIDER_GROWTH


def _by(dating: Dating) -> Message:
    return Message("By {source}.", source=dating.describe())
