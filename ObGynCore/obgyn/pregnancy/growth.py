"""A measurement's age and centile, by the chosen charts. Each result names its chart."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from datetime import date
from statistics import NormalDist
from typing import Protocol

from obgyn.cases.case import Details
from obgyn.errors import OutOfRange
from obgyn.references import dates, early, hadlock, intergrowth
from obgyn.tasks.task import Measurement

DETAIL_TYPES: Mapping[str, type | tuple[str, ...]] = {
    "lmp": str,
    "scan_date": str,
    "ga_days": float,
    "chart": ("intergrowth", "hadlock"),
    "sac_rule": tuple(early.SAC_RULES),
    "fetus": ("A", "B", "C"),
    "examination": str,
}
DATED, RANKED = ("MSD", "CRL", "HC", "BPD", "AC", "FL"), ("CRL", "HC", "BPD", "OFD", "AC", "FL")
_UNCERTAIN_AFTER_DAYS = 26 * 7
_CONVERTED = "BPD converted to outer-to-inner (Wong 2018)"


class Distribution(Protocol):
    def zscore(self, value: float, /) -> float: ...
    def inv_cdf(self, share: float, /) -> float: ...


def attempt(
    name: str, unit: str, work: Callable[[], tuple[float, str]], decimals: int = 1
) -> Measurement:
    try:
        value, note = work()
    except OutOfRange as error:
        return Measurement(name, None, "", str(error))
    return Measurement(name, value, unit, note, decimals=decimals)


def uses_hadlock(details: Details) -> bool:
    return details.get("chart") == "hadlock"


def age_of(name: str, mm: float, details: Details) -> tuple[float, str]:
    """Days, and the chart that gave them. INTERGROWTH-21st has no age from BPD, AC or FL alone."""
    if name == "MSD":
        rule = str(details.get("sac_rule", "hellman"))
        days = early.age_from_sac(mm, rule)
        caution = "" if 35 <= days <= 70 else " Outside 5 to 10 weeks it is least reliable."
        return days, f"{early.SAC_RULES[rule]}. Not for setting a due date.{caution}"
    if name == "CRL":
        if uses_hadlock(details):
            return hadlock.age_from_crl(mm), "Hadlock 1992."
        if mm < 15:
            return early.age_from_small_crl(mm), "Robinson-Fleming, corrected."
        return intergrowth.age_from_crl(mm).mean, f"{intergrowth.NAME}."
    if name == "HC" and not uses_hadlock(details):
        return late(intergrowth.age_from_head(mm), f"{intergrowth.NAME}.")
    if name == "BPD":
        return late(
            hadlock.age_from(name, hadlock.outer_to_inner(mm)), f"Hadlock 1984, {_CONVERTED}."
        )
    return late(hadlock.age_from(name, mm), "Hadlock 1984.")


def late(days: float, note: str) -> tuple[float, str]:
    return days, note + (
        " Dating this late is uncertain by weeks." if days > _UNCERTAIN_AFTER_DAYS else ""
    )


def expected(name: str, age_days: float, details: Details) -> tuple[Distribution, str]:
    """A size's distribution at an age. Hadlock has none for CRL or OFD."""
    if name == "CRL":
        return intergrowth.crl_for_age(age_days), intergrowth.NAME
    if uses_hadlock(details) and name != "OFD":
        return hadlock.size_for_age(name, age_days / 7), "Hadlock 1984" + (
            f", {_CONVERTED}" if name == "BPD" else ""
        )
    return intergrowth.size_for_age(name, age_days / 7), intergrowth.NAME


def as_charted(name: str, mm: float, details: Details) -> float:
    return hadlock.outer_to_inner(mm) if name == "BPD" and uses_hadlock(details) else mm


def ranking(
    name: str, value: float, age: tuple[float, str], chart: Callable[[], tuple[Distribution, str]]
) -> list[Measurement]:
    try:
        distribution, source = chart()
    except OutOfRange as error:
        return [Measurement(f"{name}_centile", None, "", str(error))]
    z, note = (
        distribution.zscore(value),
        f"{source}, at {dates.weeks_and_days(age[0])} by {age[1]}.",
    )
    return [
        Measurement(f"{name}_z", z, "SD", note, decimals=2),
        Measurement(f"{name}_centile", 100 * NormalDist().cdf(z), "%", note),
    ]


def size_ranking(
    name: str, mm: float, age: tuple[float, str], details: Details
) -> list[Measurement]:
    return ranking(
        name, as_charted(name, mm, details), age, lambda: expected(name, age[0], details)
    )


def scan_date(details: Details, study_date: str) -> date | None:
    """The file's own date, or else the user's. Never today's: an old scan would get a wrong age."""
    text = study_date or str(details.get("scan_date", ""))
    return dates.parse_date(text, "scan date") if text else None


def known_age(details: Details, study_date: str) -> tuple[float, str] | None:
    """An age from another source than this scan, and that source."""
    if "ga_days" in details:
        if not 0 < float(details["ga_days"]) <= dates.OLDEST_DAYS:
            raise OutOfRange(f"An age of {float(details['ga_days']):g} days is impossible.")
        return float(details["ga_days"]), "the given age"
    if "lmp" not in details:
        return None
    last_period, scanned = (
        dates.parse_date(str(details["lmp"]), "last period"),
        scan_date(details, study_date),
    )
    if scanned is None:
        raise OutOfRange(
            "The scan has no date, so the last period gives no age. Give the scan date, or the age."
        )
    return dates.age_on(scanned, last_period), "the last period"


def interpreted(
    measurements: list[Measurement], details: Details, study_date: str
) -> list[Measurement]:
    """The measurements of one image, followed by their ages and, given another age, their centiles."""
    sizes = {each.name: each.value for each in measurements if each.unit == "mm" and each.value}
    found = list(measurements)
    for name, mm in sizes.items():
        if (kind := name.removesuffix("_twin")) in DATED:
            found.append(attempt(f"GA_{name}", "d", lambda: age_of(kind, mm, details)))  # noqa: B023
    ranked = [name for name in sizes if name in RANKED]
    try:
        age = known_age(details, study_date)
    except OutOfRange as error:
        return found + [Measurement(f"{name}_centile", None, "", str(error)) for name in ranked]
    return found + [
        each for name in ranked if age for each in size_ranking(name, sizes[name], age, details)
    ]
