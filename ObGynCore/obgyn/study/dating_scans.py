"""The age that a visit's sizes give: of each fetus, and of the one that dates the pregnancy."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from obgyn.errors import OutOfRange
from obgyn.messages import Message
from obgyn.references.choice import Charts
from obgyn.references.dates import DatingScan
from obgyn.references.reference import Age, Sizes
from obgyn.results.quantity import Biometry
from obgyn.study.visit import Visit

_LARGEST_DATING_CRL_MM = 84
"""Past this, the later biometry dates better (ACOG Committee Opinion 700)."""
_LATER_BIOMETRY = (Biometry.BPD, Biometry.HC, Biometry.AC, Biometry.FL)


def dating_sizes(sizes: Sizes) -> dict[Biometry, float]:
    """CRL up to 84 mm, then the later biometry. The sac never dates."""
    later = {size: sizes[size] for size in _LATER_BIOMETRY if size in sizes}
    crl_mm = sizes.get(Biometry.CRL)
    if crl_mm is not None and (crl_mm <= _LARGEST_DATING_CRL_MM or not later):
        return {Biometry.CRL: crl_mm}
    return later


def age_from(sizes: Sizes, charts: Charts) -> Age:
    """The one age of some `dating_sizes`. May raise `OutOfRange`."""
    if Biometry.CRL not in sizes:
        return charts.combined_age(sizes)
    age = charts.age(Biometry.CRL, sizes[Biometry.CRL])
    assert age is not None, "the default charts date by the CRL"
    return replace(age, note=Message("From CRL. {chart}", chart=age.note))


def dating_scan(visit: Visit, fetuses: Iterable[str], charts: Charts) -> DatingScan | None:
    """The age of the largest of some fetuses, if their sizes can date a pregnancy."""
    scans = []
    for fetus in fetuses:
        with suppress(OutOfRange):  # No chart dates it.
            scans += _scan_of(visit, fetus, charts)
    if not scans:
        return None
    largest = max(scans, key=_maturity)
    if largest.crl_mm and largest.crl_mm > _LARGEST_DATING_CRL_MM:
        return None
    return largest


def _scan_of(visit: Visit, fetus: str, charts: Charts) -> list[DatingScan]:
    biometry = visit.biometry(fetus)
    sizes = dating_sizes({name: size.value for name, size in biometry.items()})
    if not sizes:
        return []
    age = age_from(sizes, charts)
    is_approved = all(biometry[name].is_vouched_for for name in sizes)
    return [DatingScan(visit.day, age.days, fetus, sizes.get(Biometry.CRL), is_approved)]


def _maturity(scan: DatingScan) -> float:
    return scan.age_days


def sac_age_days(visit: Visit, charts: Charts) -> float | None:
    """The age by the largest sac. It tells pregnancies apart, and dates none."""
    ages = []
    for fetus in visit.fetuses:
        sac = visit.biometry(fetus).get(Biometry.MSD)
        with suppress(OutOfRange):
            age = charts.age(Biometry.MSD, sac.value) if sac else None
            if age:
                ages.append(age.days)
    return max(ages, default=None)
