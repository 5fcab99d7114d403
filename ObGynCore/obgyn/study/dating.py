"""A pregnancy's established age, the age by today's ultrasound, and the due date."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date

from obgyn.cases.facts import Facts
from obgyn.errors import OutOfRange
from obgyn.messages import Message
from obgyn.references import dates
from obgyn.references.choice import Charts
from obgyn.references.dates import Dating, DatingSource
from obgyn.references.reference import Age
from obgyn.results.codes import GESTATIONAL_AGE, loinc
from obgyn.results.findings import Finding
from obgyn.results.quantity import Biometry, Quantity
from obgyn.results.result import Result
from obgyn.results.units import Unit
from obgyn.study.entered import EarlierCrl
from obgyn.tasks.context import Context
from obgyn.tasks.lengths import notes

KNOWN_AGE = Quantity("GA_known", Message("Gestational age"), Unit.AGE, code=GESTATIONAL_AGE)
COMBINED_AGE = Quantity(
    "GA_combined",
    Message("Age by ultrasound"),
    Unit.AGE,
    code=loinc("11888-5", "Composite Ultrasound Age"),
)
DIFFERENCE = Quantity("GA_difference", Message("Ultrasound minus dates"), Unit.DAYS, decimals=0)
DUE_DATE = Quantity("EDD", Message("Due date"), Unit.DATE, code=loinc("11778-8", "EDD"))

_LARGEST_DATING_CRL_MM = 84
"""Past this, the later biometry dates better (ACOG Committee Opinion 700)."""
_LATER_BIOMETRY = (Biometry.BPD, Biometry.HC, Biometry.AC, Biometry.FL)
_THIRD_TRIMESTER_DAYS = 28 * 7
_ACOG = Message(
    "ACOG 700, by the row of the earlier age, which was not checked against the primary text"
)


@dataclass(frozen=True)
class _DatingScan:
    day: date
    age_days: float
    facts: Facts


def established(facts: Facts, study_date: str, crls: Iterable[EarlierCrl]) -> Dating | None:
    """The age that centiles use, which never comes from today's images. May raise `OutOfRange`.

    A given age stands. Otherwise this pregnancy's earliest CRL wins over the last period, unless
    the two agreed at the time.
    """
    given = facts.dating(study_date)
    if facts.ga_days is not None:
        return given
    first = _first_scan(facts, study_date, crls)
    today = facts.day_of_scan(study_date) if first else None
    if first is None or today is None:
        return given

    days_since = (today - first.day).days
    if given is None:
        given_then = first.facts.dating(first.day.isoformat())
        if given_then:
            given = replace(given_then, days=given_then.days + days_since)
    if given:
        days_then = given.days - days_since
        if abs(round(days_then) - round(first.age_days)) <= dates.redating_limit_days(days_then):
            return replace(given, crl_date=first.day)
    return Dating(first.age_days + days_since, DatingSource.EARLIER_CRL, first.day)


def _first_scan(facts: Facts, study_date: str, crls: Iterable[EarlierCrl]) -> _DatingScan | None:
    """The earliest CRL before today that can be of this pregnancy."""
    first = None
    for crl in crls:
        with suppress(OutOfRange):  # A wrong date, or a CRL that no chart dates.
            today = facts.day_of_scan(study_date)
            day = crl.facts.day_of_scan(crl.study_date)
            age = facts.charts.age(Biometry.CRL, crl.mm)
            if today is None or day is None or age is None or crl.mm > _LARGEST_DATING_CRL_MM:
                continue
            is_this_pregnancy = day < today and age.days + (today - day).days <= dates.OLDEST_DAYS
            if is_this_pregnancy and (first is None or day < first.day):
                first = _DatingScan(day, age.days, crl.facts)
    return first


def known_age(context: Context) -> list[Result]:
    """The established age as a result, or why the dates give none. No measurement enters it."""
    if context.wrong_dates:
        return [replace(Result.missing(KNOWN_AGE, context.wrong_dates), approved=True)]
    if context.dating is None:
        return []
    source = notes(_by(context.dating))
    return [Result(KNOWN_AGE, context.dating.days, Unit.AGE, notes=source, approved=True)]


def by_ultrasound(context: Context, facts: Facts, study_date: str) -> list[Result]:
    """The combined age, how it compares with the established one, and the due date."""
    sizes = _dating_sizes(context.biometry())
    if not sizes:
        return []
    combined = _combined_age(sizes, context.charts)
    results = [combined]
    if not context.wrong_dates:
        with suppress(OutOfRange):  # A wrong scan date.
            results += _due_date(combined, context.dating, facts.day_of_scan(study_date))
    approved = all(size.approved for size in sizes.values())
    return [replace(result, approved=approved) for result in results]


def _dating_sizes(biometry: Mapping[Biometry, Result]) -> dict[Biometry, Result]:
    """CRL up to 84 mm, then the later biometry. The sac never dates."""
    later = {size: biometry[size] for size in _LATER_BIOMETRY if size in biometry}
    crl = biometry.get(Biometry.CRL)
    if crl and crl.mm is not None and (crl.mm <= _LARGEST_DATING_CRL_MM or not later):
        return {Biometry.CRL: crl}
    return later


def _combined_age(sizes: Mapping[Biometry, Result], charts: Charts) -> Result:
    mm = {size: result.mm for size, result in sizes.items() if result.mm is not None}
    try:
        if Biometry.CRL in mm:
            age = _age_from_crl(mm[Biometry.CRL], charts)
        else:
            age = charts.combined_age(mm)
    except OutOfRange as error:
        return Result.missing(COMBINED_AGE, str(error))
    equation = replace(age.equation, code=None)  # A standard code is that of one size's age.
    return Result(COMBINED_AGE, age.days, Unit.AGE, notes=notes(age.note), equation=equation)


def _age_from_crl(crl_mm: float, charts: Charts) -> Age:
    age = charts.age(Biometry.CRL, crl_mm)
    assert age is not None, "the default charts date by the CRL"
    return replace(age, note=Message("From CRL. {chart}", chart=age.note))


def _due_date(combined: Result, known: Dating | None, day_of_scan: date | None) -> list[Result]:
    results = []
    chosen = known
    if combined.number is not None and known is None:
        chosen = Dating(combined.number, DatingSource.TODAYS_SCAN)
    elif combined.number is not None and known is not None:
        difference = _difference(combined.number, known)
        results.append(difference)
        if difference.findings and known.may_be_redated:
            chosen = Dating(combined.number, DatingSource.REDATING_SCAN)
    if chosen is None:
        return results
    if day_of_scan is None:
        return [*results, Result.missing(DUE_DATE, Message("A due date needs the scan date."))]
    due = dates.due_date(day_of_scan, chosen.days)
    return [*results, Result(DUE_DATE, due, Unit.DATE, notes=notes(_by(chosen)))]


def _difference(ultrasound_days: float, known: Dating) -> Result:
    """It has a finding if it is past ACOG's limit."""
    days = round(ultrasound_days) - round(known.days)
    limit = dates.redating_limit_days(known.days)
    result = Result(DIFFERENCE, days, Unit.DAYS)
    if abs(days) <= limit:
        keep = Message("Within {limit} days: keep the dates ({source}).", limit=limit, source=_ACOG)
        return replace(result, notes=notes(keep))

    differs = Message(
        "Ultrasound differs from {source} by more than {limit} days",
        source=known.describe(),
        limit=limit,
    )
    if not known.may_be_redated:
        advice = Message(
            "Established dates stand: consider growth, or whether it is the same pregnancy."
        )
        return result.with_finding(Finding(differs, advice=advice))
    finding = Finding(Message("{differs}: redating is advised", differs=differs), _ACOG)
    if known.days >= _THIRD_TRIMESTER_DAYS:
        finding = replace(
            finding, advice=Message("This late, redating can hide growth restriction.")
        )
    return result.with_finding(finding)


def _by(dating: Dating) -> Message:
    return Message("By {source}.", source=dating.describe())
