"""Dates as people write them, the age that they give, and when ultrasound overrules it."""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import dataclass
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


class DatingSource(Enum):
    """Where a pregnancy's age comes from."""

    GIVEN_AGE = auto()
    LAST_PERIOD = auto()
    EARLIER_CRL = auto()
    TODAYS_SCAN = auto()
    REDATING_SCAN = auto()


@dataclass(frozen=True)
class Dating:
    """The age on the day of a scan, and its source."""

    days: float
    source: DatingSource
    crl_date: date | None = None
    """Of the earlier CRL that gave this age, or that confirmed it."""

    @property
    def may_be_redated(self) -> bool:
        """Only a last period that no CRL has confirmed gives way to ultrasound."""
        return self.source is DatingSource.LAST_PERIOD and self.crl_date is None

    def describe(self) -> Message:
        """The source, in words that follow "by"."""
        if self.source is DatingSource.EARLIER_CRL:
            return Message("the CRL of {day}", day=self.crl_date)
        source = {
            DatingSource.GIVEN_AGE: Message("the given age"),
            DatingSource.LAST_PERIOD: Message("the last period"),
            DatingSource.TODAYS_SCAN: Message("today's ultrasound"),
            DatingSource.REDATING_SCAN: Message("today's ultrasound, which redates"),
        }[self.source]
        if self.crl_date is None:
            return source
        return Message("{source}, confirmed by the CRL of {day}", source=source, day=self.crl_date)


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
