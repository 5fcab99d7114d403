"""Dates as people write them, the age that they give, and when ultrasound overrules it."""

from __future__ import annotations

import re
from contextlib import suppress
from datetime import date, datetime, timedelta

from obgyn.errors import OutOfRange

TERM_DAYS = 280
OLDEST_DAYS = 45 * 7
_UNAMBIGUOUS = (
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%d.%m.%Y",
    "%d %b %Y",
    "%d %B %Y",
    "%d-%b-%Y",
    "%b %d %Y",
    "%B %d %Y",
)
# ACOG Committee Opinion 700: up to each age in days, redate when the difference is more than so many days.
_REDATE_PAST_DAYS = ((62, 5), (111, 7), (153, 10), (195, 14), (OLDEST_DAYS, 21))


def parse_date(text: str, what: str) -> date:
    plain = re.sub(r"[T ]\d\d?:\d\d.*", "", " ".join(text.replace(",", " ").split()))
    plain = re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", plain)
    readings = set()
    for form in (*_UNAMBIGUOUS, "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y"):
        with suppress(ValueError):
            readings.add(datetime.strptime(plain, form).date())
    if len(readings) > 1:
        raise OutOfRange(
            f"The {what}, {text}, could be {' or '.join(map(str, sorted(readings)))}. Write it so."
        )
    if not readings or not 1900 < min(readings).year < 2200:
        raise OutOfRange(
            f"The {what}, {text}, isn't a date. Write it as year-month-day, such as 2026-03-31."
        )
    return readings.pop()


def age_on(scan: date, last_period: date) -> int:
    days = (scan - last_period).days
    if not 0 < days <= OLDEST_DAYS:
        raise OutOfRange(f"A last period on {last_period} is impossible for a scan on {scan}.")
    return days


def due_date(scan: date, age_days: float) -> date:
    return scan + timedelta(days=TERM_DAYS - round(age_days))


def redating_limit_days(period_age_days: float) -> int:
    """The row is chosen by the age from the last period."""
    return next(
        (limit for up_to, limit in _REDATE_PAST_DAYS if round(period_age_days) <= up_to), 21
    )


def weeks_and_days(days: float) -> str:
    return "{}w {}d".format(*divmod(round(days), 7))
