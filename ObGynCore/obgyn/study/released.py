"""What an approval of release 0.2 covers, which kept neither its values nor its dates.

That release dated each fetus alone, and let later scans redate. Where it gave another date than
the pregnancy has now, its reader never saw today's ages, centiles or due date.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from obgyn.cases.approval import Approval, ApprovedValue
from obgyn.cases.case import Case
from obgyn.errors import OutOfRange
from obgyn.references.dates import Dating, DatingScan
from obgyn.results.quantity import Biometry
from obgyn.study.dating import Comparison, by_scan
from obgyn.study.dating_scans import dating_scan
from obgyn.study.pregnancy import Pregnancy
from obgyn.tasks.registry import TASKS

_SAME_CHART_FROM_CRL_MM = 30
"""Below this, its default was another chart than today's."""
_UNCHANGED_CHARTS = "hadlock"


def is_dated_otherwise(case: Case, pregnancy: Pregnancy) -> bool:
    """Whether it is such an approval, and that release gave its fetus another age or due date."""
    if case.state != "approved" or case.approval or case.lineage.ancestors:
        return False
    today = pregnancy.today
    crl = today.biometry(case.fetus).get(Biometry.CRL)
    if crl and _has_other_chart(crl.value, pregnancy):
        return True
    dating = pregnancy.dating
    if dating is None:
        return False
    if dating.scan and _has_other_chart(dating.scan.crl_mm, pregnancy):
        return True

    known = _known_then(pregnancy, case.fetus)
    scan = dating_scan(today, [case.fetus], pregnancy.charts)
    if known and not pregnancy.is_dated_today and not known.agrees_with(dating):
        return True
    if scan and (known is None or _was_redated(known, scan)):
        return not (pregnancy.is_dated_today and by_scan(scan).agrees_with(dating))
    return known is None or not known.agrees_with(dating)


def approval_of_sizes(case: Case) -> Approval:
    """It covers what is read off the shapes, and nothing that follows from that."""
    return Approval(tuple(map(ApprovedValue.of, TASKS[case.task].readings(case))))


def _has_other_chart(crl_mm: float | None, pregnancy: Pregnancy) -> bool:
    is_small = crl_mm is not None and crl_mm < _SAME_CHART_FROM_CRL_MM
    return is_small and pregnancy.charts.reference != _UNCHANGED_CHARTS


def _was_redated(known: Dating, scan: DatingScan) -> bool:
    return known.is_unconfirmed_period and Comparison(scan, known).is_past_limit


def _known_then(pregnancy: Pregnancy, fetus: str) -> Dating | None:
    """Today's given age, or the fetus's own earliest CRL, or a last period that agreed with it."""
    today = pregnancy.today
    given = today.facts.dating(today.study_date)
    if today.facts.ga_days is not None:
        return given
    for visit in pregnancy.earlier:
        scan = dating_scan(visit, [fetus], pregnancy.charts)
        if scan is None or scan.crl_mm is None or not scan.is_approved:
            continue
        with suppress(OutOfRange):
            given = given or visit.facts.dating(visit.study_date)
        if given and not Comparison(scan, given.on(visit.day)).is_past_limit:
            return replace(given.on(today.day), confirmed_by=scan)
        return by_scan(scan).on(today.day)
    return given
