"""Visits of one woman, each placed by the weeks since her last period."""

from dataclasses import replace
from datetime import date, timedelta

from measured import biometry, examination, measured
from obgyn.study.approving import sign

PERIOD = "2026-01-05"
DUE = date(2026, 10, 12)
SIZES = {20: (172.5, 147.7, 31.3), 29: (269.4, 246.6, 53.3)}
"""HC, AC and FL of about the 50th centile, by the weeks."""


def day(weeks):
    return date.fromisoformat(PERIOD) + timedelta(round(7 * weeks))


def crl(mm, on, **options):
    return measured("CRL", mm, day=f"{day(on):%Y%m%d}", **options)


def sized(weeks, on, **options):
    """A head, an abdomen and a femur of so many weeks."""
    return biometry(*SIZES[weeks], day=f"{day(on):%Y%m%d}", **options)


def visit(cases, *earlier, **entries):
    return examination(cases, earlier, **entries)


def changed(visit, changes):
    return replace(visit, entered=visit.entered.revised(changes))


def signed(visit, reader="Ann"):
    cases, entered = sign(visit, reader)
    for case in cases:
        visit = visit.with_case(case)
    return replace(visit, entered=entered)


def by_name(visit, fetus="A"):
    return {result.name: result for result in visit.table() if result.fetus == fetus}
