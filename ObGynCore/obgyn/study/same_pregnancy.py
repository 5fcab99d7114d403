"""Whether a woman's visit goes on with the pregnancy of her last one."""

from __future__ import annotations

from contextlib import suppress
from enum import Enum, auto

from obgyn.errors import OutOfRange
from obgyn.references.choice import Charts
from obgyn.references.dates import OLDEST_DAYS, Dating
from obgyn.study.dating_scans import dating_scan, sac_age_days
from obgyn.study.visit import Visit

_CONCEPTION_DAYS = 14
_GREATEST_LAG_DAYS = 12 * 7
"""A fetus that measures further behind is taken for another. An engineering limit, which must lie
beyond any growth restriction: a new pregnancy would be dated by its size, and look normal."""


class Verdict(Enum):
    """What the dates and sizes say."""

    SAME = auto()
    NEW = auto()
    UNSURE = auto()
    """It counts as the same, and a person is asked."""


def verdict_on(visit: Visit, last: Visit, dating: Dating | None, charts: Charts) -> Verdict:
    """`dating` is the pregnancy's as the last visit left it. Both visits have a date."""
    assert visit.day is not None
    assert last.day is not None
    gap_days = (visit.day - last.day).days
    expected_days = dating.age_on(visit.day) if dating else None
    if (expected_days or gap_days) > OLDEST_DAYS or visit.facts.new_pregnancy:
        return Verdict.NEW
    if visit.facts.new_pregnancy is False:
        return Verdict.SAME

    scan = dating_scan(visit, visit.fetuses, charts)
    size_days = scan.age_days if scan else sac_age_days(visit, charts)
    if _has_new_dates(visit, gap_days, expected_days, size_days):
        return Verdict.NEW
    if size_days is None or size_days > gap_days + _CONCEPTION_DAYS:
        return Verdict.SAME

    # By its size it was conceived after the last visit. One that has died is small too.
    if expected_days is not None and expected_days - size_days > _GREATEST_LAG_DAYS:
        return Verdict.NEW
    if not visit.living:
        return Verdict.SAME
    if last.fetuses and not last.living:
        return Verdict.NEW
    if size_days > gap_days:
        return Verdict.SAME
    is_early = scan is None or scan.crl_mm is not None
    return Verdict.NEW if is_early or dating is None else Verdict.UNSURE


def _has_new_dates(
    visit: Visit, gap_days: int, expected_days: float | None, size_days: float | None
) -> bool:
    """Whether by its own dates it was conceived after the last visit, and its size agrees."""
    own = None
    with suppress(OutOfRange):
        own = visit.facts.dating(visit.study_date, visit.scanners_period)
    if own is None or own.days > gap_days + _CONCEPTION_DAYS:
        return False
    if expected_days is None or size_days is None:
        return True
    return abs(size_days - own.days) < abs(size_days - expected_days)
