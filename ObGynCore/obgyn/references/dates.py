"""Dates as people write them, the age that they give, and when ultrasound overrules it."""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from enum import Enum, auto

from obgyn.errors import OutOfRange
from obgyn.messages import Message

TERM_DAYS = 280
OLDEST_DAYS = 45 * 7
"""No pregnancy lasts longer, so an older age comes from a wrong date."""

_YEARS = range(1901, 2200)
_SPELLINGS = (
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%d.%m.%Y",
    "%d %b %Y",
    "%d %B %Y",
    "%d-%b-%Y",
    "%b %d %Y",
    "%B %d %Y",
    "%d/%m/%Y",
    "%m/%d/%Y",
    "%d-%m-%Y",
    "%m-%d-%Y",
)
_REDATING_LIMITS = {62: 5, 111: 7, 153: 10, 195: 14}
"""ACOG Committee Opinion 700: up to each age in days, the difference past which to redate."""
_LATE_REDATING_LIMIT = 21
_AGE_IN_WEEKS = re.compile(
    r"(?P<weeks>\d\d?) *(?:(?:w|wks?|weeks?) *[+,]?|\+) *(?:(?P<days>[0-6]) *(?:d|days?|/7)?)?"
)
_OVULATION_DAYS = 14
"""A day-5 transfer is due in 261 days, and a day-3 transfer in 263 (ACOG Committee Opinion 700)."""
_EMBRYO_DAYS = range(2, 8)
_PROVISIONAL_UNDER_CRL_MM = 10
"""The Canadian guideline, read in a summary, dates from the earliest CRL of at least this."""


class DatingSource(Enum):
    """Where a pregnancy's due date comes from."""

    IVF = auto()
    GIVEN_AGE = auto()
    GIVEN_DUE_DATE = auto()
    LAST_PERIOD = auto()
    SCAN = auto()


_GIVEN_SOURCES = {
    DatingSource.IVF: Message("the IVF transfer"),
    DatingSource.GIVEN_AGE: Message("the given age"),
    DatingSource.GIVEN_DUE_DATE: Message("the given due date"),
    DatingSource.LAST_PERIOD: Message("the last period"),
}


@dataclass(frozen=True)
class DatingScan:
    """A visit's sizes, as the age of the fetus that dates the pregnancy."""

    day: date | None
    age_days: float
    fetus: str
    crl_mm: float | None = None
    """None if the age is from the later biometry."""
    is_approved: bool = True

    @property
    def is_small(self) -> bool:
        """Whether its CRL is too short for a final date."""
        return self.crl_mm is not None and self.crl_mm < _PROVISIONAL_UNDER_CRL_MM

    def describe(self) -> Message:
        """In words that follow "by"."""
        size = Message("biometry") if self.crl_mm is None else Message("CRL")
        return Message("the {size} of {day}", size=size, day=self.day)


@dataclass(frozen=True)
class Dating:
    """A pregnancy's age on one day, and its source."""

    days: float
    source: DatingSource
    day: date | None = None
    """None for a scan that has no date."""
    scan: DatingScan | None = None
    """The scan that gave it."""
    confirmed_by: DatingScan | None = None
    replaces_period: bool = False
    is_chosen: bool = False
    """Whether a person chose between the scan and the last period."""
    reason: str = ""
    """What that person said, or whoever gave the date."""
    is_approved: bool = True
    """False if an earlier scan gave it that nobody has approved."""

    @property
    def due_date(self) -> date | None:
        """The day on which the pregnancy reaches term."""
        return due_date(self.day, self.days) if self.day else None

    @property
    def is_provisional(self) -> bool:
        """Whether it is from a small CRL, so that the next dating scan may replace it."""
        if self.scan is None or self.confirmed_by or self.is_chosen:
            return False
        return self.scan.is_small

    @property
    def is_unconfirmed_period(self) -> bool:
        """Whether it is a last period that neither a scan nor a person has judged."""
        is_judged = self.confirmed_by is not None or self.is_chosen
        return self.source is DatingSource.LAST_PERIOD and not is_judged

    def agrees_with(self, other: Dating) -> bool:
        """Whether another dating of the same day gives the same due date."""
        return round(self.days) == round(other.days)

    def age_on(self, day: date) -> float:
        """The age in days on another day."""
        assert self.day is not None
        return self.days + (day - self.day).days

    def on(self, day: date | None) -> Dating:
        """The same due date, seen from another day."""
        return replace(self, days=self.age_on(day), day=day) if day else self

    def describe(self) -> Message:
        """The source, in words that follow "by"."""
        if self.scan is None:
            source = _GIVEN_SOURCES[self.source]
        elif self.scan.day == self.day:
            source = Message("today's ultrasound")
        else:
            source = self.scan.describe()
        if self.replaces_period:
            source = Message("{source}, in place of the last period", source=source)
        if self.confirmed_by and self.confirmed_by.day != self.day:
            scan = self.confirmed_by.describe()
            source = Message("{source}, confirmed by {scan}", source=source, scan=scan)
        if self.is_provisional:
            source = Message("{source} (provisional: the CRL is under 10 mm)", source=source)
        if not self.is_approved:
            source = Message("{source} (that scan isn't approved)", source=source)
        return source


def parse_age(text: str) -> float:
    """The days of an age that is written as 32+0, 32w 0d or 32 weeks."""
    written = _AGE_IN_WEEKS.fullmatch(" ".join(text.casefold().split()))
    if written is None:
        raise OutOfRange(
            Message("The age, {text}, isn't weeks and days. Write it like 32+0.", text=text)
        )
    return checked_age(7 * int(written["weeks"]) + int(written["days"] or 0))


def checked_age(days: float) -> float:
    """An age in days. Raises `OutOfRange` if no pregnancy has it."""
    if not 0 < days <= OLDEST_DAYS:
        raise OutOfRange(Message("An age of {days:g} days is impossible.", days=days))
    return days


def age_after_transfer(scan: date, transfer: date, embryo_days: float | None) -> int:
    """The age in days on the day of a scan, after the transfer of an embryo so many days old."""
    if embryo_days is None or embryo_days not in _EMBRYO_DAYS:
        raise OutOfRange("An IVF date needs the embryo's age at the transfer, from 2 to 7 days.")
    days = (scan - transfer).days + round(embryo_days) + _OVULATION_DAYS
    if scan < transfer or days > OLDEST_DAYS:
        raise OutOfRange(
            Message(
                "A transfer on {transfer} is impossible for a scan on {scan}.",
                transfer=transfer,
                scan=scan,
            )
        )
    return days


def age_before(scan: date, due: date) -> int:
    """The age in days on the day of a scan, of a pregnancy with that due date."""
    days = TERM_DAYS - (due - scan).days
    if not 0 < days <= OLDEST_DAYS:
        raise OutOfRange(
            Message("A due date of {due} is impossible for a scan on {scan}.", due=due, scan=scan)
        )
    return days


def parse_date(text: str, what: str) -> date:
    """A date in any usual spelling. `what` names it in the message, if it is none or ambiguous."""
    plain = " ".join(text.replace(",", " ").split())
    plain = re.sub(r"[T ]\d\d?:\d\d.*", "", plain)
    plain = re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", plain)
    readings = set()
    for spelling in _SPELLINGS:
        with suppress(ValueError):
            readings.add(datetime.strptime(plain, spelling).date())
    if len(readings) > 1:
        raise OutOfRange(
            Message(
                "The {what}, {text}, could be {first} or {second}. Write it so.",
                what=what,
                text=text,
                first=min(readings),
                second=max(readings),
            )
        )
    if not readings or min(readings).year not in _YEARS:
        raise OutOfRange(
            Message(
                "The {what}, {text}, isn't a date. Write it as year-month-day, such as 2026-03-31.",
                what=what,
                text=text,
            )
        )
    return readings.pop()


def age_on(scan: date, last_period: date) -> int:
    """The age in days on the day of a scan."""
    days = (scan - last_period).days
    if not 0 < days <= OLDEST_DAYS:
        raise OutOfRange(
            Message(
                "A last period on {last_period} is impossible for a scan on {scan}.",
                last_period=last_period,
                scan=scan,
            )
        )
    return days


def due_date(scan: date, age_days: float) -> date:
    """The day on which a pregnancy of that age on the day of the scan reaches term."""
    return scan + timedelta(days=TERM_DAYS - round(age_days))


def redating_limit_days(period_age_days: float) -> int:
    """The largest difference at which the dates are kept. The last period's age picks the row."""
    for up_to_days, limit_days in _REDATING_LIMITS.items():
        if round(period_age_days) <= up_to_days:
            return limit_days
    return _LATE_REDATING_LIMIT
