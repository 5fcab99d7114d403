"""Estimated fetal weight, by whichever formula the measurements allow, with the chart that was made for it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from statistics import fmean

from obgyn.cases.case import Details
from obgyn.errors import OutOfRange
from obgyn.pregnancy.growth import Distribution, uses_hadlock
from obgyn.references import hadlock, intergrowth


@dataclass(frozen=True)
class Weight:
    grams: float
    formula: str
    chart: Callable[[float], Distribution] | None = None
    """Takes weeks."""
    chart_name: str = ""


def estimate(mm: Mapping[str, float], details: Details) -> Weight | None:
    hc, ac, fl = (mm.get(name) for name in ("HC", "AC", "FL"))
    if not ac or not (hc or fl):
        return None
    try:
        # A size that no chart can date is no size to weigh by.
        weeks = fmean(
            hadlock.age_from(name, mm[name]) / 7 for name in ("HC", "AC", "FL") if name in mm
        )
    except OutOfRange as error:
        raise OutOfRange(f"There is no weight. {error}") from error
    if fl and hc:
        grams, formula = hadlock.weight_g(ac, fl, hc), "Hadlock 1985, HC-AC-FL."
        if uses_hadlock(details):
            return Weight(grams, formula, hadlock.WeightForAge, "Hadlock 1991 table")
        return Weight(
            grams, formula, intergrowth.WeightForAge.for_hadlock, f"{intergrowth.NAME} 2020"
        )
    if fl:
        return Weight(hadlock.weight_g(ac, fl), "Hadlock 1985, AC-FL. A centile needs HC too.")
    if weeks < 22:
        raise OutOfRange("Before 22 weeks, a weight needs FL as well as HC and AC.")
    name = f"{intergrowth.NAME} 2017"
    return Weight(
        intergrowth.weight_g(mm["HC"], ac),
        f"{name}, HC-AC.",
        intergrowth.WeightForAge.for_head_and_abdomen,
        name,
    )
