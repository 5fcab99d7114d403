"""Estimated fetal weight, by whichever formula the sizes allow, on the chart made for it."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from statistics import fmean

from obgyn.errors import OutOfRange
from obgyn.messages import Message
from obgyn.references import growth_limits, hadlock, intergrowth
from obgyn.references.reference import SizeChart, Sizes, WeightFormula
from obgyn.results.codes import loinc
from obgyn.results.findings import CutOff, Finding, Side
from obgyn.results.quantity import Biometry, Quantity
from obgyn.results.result import Equation, Result, Role
from obgyn.results.units import Unit
from obgyn.tasks import growth
from obgyn.tasks.context import Context
from obgyn.tasks.lengths import notes

_MACROSOMIA = Finding(
    Message("EFW of 4000 g or more, the lower of the two usual cut-offs for macrosomia"),
    Message("ACOG 216, not checked against the primary text"),
)

EFW = Quantity(
    "EFW",
    Message("EFW"),
    Unit.GRAM,
    decimals=0,
    examination_cut_offs=(CutOff(Side.AT_LEAST, 4000, _MACROSOMIA, decimals=0),),
    code=loinc("11727-5", "Estimated Weight"),
    centile_code=loinc("11767-1", "EFW percentile rank"),
)

_INPUTS = (Biometry.HC, Biometry.AC, Biometry.FL)
_WEIGHED_FROM_WEEKS = 14
"""Where the charts of these sizes begin."""
_WITHOUT_FEMUR_FROM_WEEKS = 22
"""Where the chart of the formula without FL begins."""
_ERROR_SHARE = 0.15
"""Twice the random error of Hadlock's weight, which was 7.0 and 7.7% in two series of births."""
_RANGE = Message("The estimate ±15%, which holds about 95% of true weights.")
FORMULA_OF_TYPED = WeightFormula.HADLOCK_HC_AC_FL
"""A typed weight is ranked on the chart of the formula that is most used."""
_FORMULA_ASSUMED = Message("It is taken to be by Hadlock's HC-AC-FL formula.")

_EQUATIONS = {
    WeightFormula.HADLOCK_HC_AC_FL: Equation(
        "Hadlock 1985", loinc("11746-5", "EFW by AC, FL, HC, Hadlock 1985")
    ),
    WeightFormula.HADLOCK_AC_FL: Equation(
        "Hadlock 1985", loinc("11751-5", "EFW by AC, FL, Hadlock 1985")
    ),
    WeightFormula.INTERGROWTH_HC_AC: Equation("INTERGROWTH-21st 2017"),
}
_NOTES = {
    WeightFormula.HADLOCK_HC_AC_FL: Message("Hadlock 1985, HC-AC-FL."),
    WeightFormula.HADLOCK_AC_FL: Message("Hadlock 1985, AC-FL. A centile needs HC too."),
    WeightFormula.INTERGROWTH_HC_AC: Message("INTERGROWTH-21st 2017, HC-AC."),
}


@dataclass(frozen=True)
class Weight:
    """The estimate, or why there is none; and the chart that goes with its formula."""

    result: Result
    chart: SizeChart | None = None


def estimate(context: Context) -> Weight | None:
    """The typed weight, or else that of a fetus that has an AC, and an HC or an FL."""
    typed = context.sizes.get(EFW)
    if typed:
        typed = replace(typed, notes=typed.notes + notes(_FORMULA_ASSUMED))
        return Weight(typed, context.charts.weight_chart(FORMULA_OF_TYPED))
    biometry = context.biometry()
    sizes = {size: biometry[size] for size in _INPUTS if size in biometry}
    if not _can_be_weighed(sizes):
        return None
    approved = all(size.approved for size in sizes.values())
    try:
        formula, grams = weigh(_plausible_mm(sizes))
    except OutOfRange as error:
        reason = Message("There is no weight. {reason}", reason=error)
        return Weight(replace(Result.missing(EFW, reason), approved=approved))
    result = Result(
        EFW,
        grams,
        Unit.GRAM,
        notes=notes(_NOTES[formula]),
        equation=_EQUATIONS[formula],
        approved=approved,
    )
    return Weight(result, context.charts.weight_chart(formula))


def results(context: Context) -> list[Result]:
    """The weight, its range and, given an age from another source, its centile."""
    weight = estimate(context)
    if weight is None:
        return []
    found = [weight.result, *_range(weight.result)]
    if weight.chart and context.dating:
        found += growth.ranking(weight.result, weight.chart, context, growth_limits.OF_WEIGHT)
    return found


def _range(weight: Result) -> list[Result]:
    if weight.number is None:
        return []
    error_g = _ERROR_SHARE * weight.number
    return [
        weight.derived(Role.LOW, weight.number - error_g, Unit.GRAM, _RANGE),
        weight.derived(Role.HIGH, weight.number + error_g, Unit.GRAM, _RANGE),
    ]


def _can_be_weighed(sizes: Collection[Biometry]) -> bool:
    return Biometry.AC in sizes and len(sizes) > 1


def _plausible_mm(sizes: Mapping[Biometry, Result]) -> Sizes:
    """A size that no chart can date may be the diagnosis, and is weighed. A doubted one is not."""
    for size in sizes.values():
        for note in size.notes:
            if note.is_doubt:
                raise OutOfRange(note.text)
    return {size: result.mm for size, result in sizes.items() if result.mm is not None}


def weigh(sizes: Sizes) -> tuple[WeightFormula, float]:
    """The formula that some sizes allow, and the weight in grams. May raise `OutOfRange`."""
    sizes = {size: sizes[size] for size in _INPUTS if size in sizes}
    if not _can_be_weighed(sizes):
        raise OutOfRange("A weight needs AC, and HC or FL.")
    weeks = fmean(hadlock.size_in_weeks(size, mm) for size, mm in sizes.items())
    if weeks < _WEIGHED_FROM_WEEKS:
        raise OutOfRange("The formulas don't hold for a fetus that measures under 14 weeks.")
    ac_mm = sizes[Biometry.AC]
    hc_mm = sizes.get(Biometry.HC)
    fl_mm = sizes.get(Biometry.FL)
    if fl_mm and hc_mm:
        return WeightFormula.HADLOCK_HC_AC_FL, hadlock.weight_g(ac_mm, fl_mm, hc_mm)
    if fl_mm:
        return WeightFormula.HADLOCK_AC_FL, hadlock.weight_g(ac_mm, fl_mm)
    if weeks < _WITHOUT_FEMUR_FROM_WEEKS:
        raise OutOfRange("Before 22 weeks, a weight needs FL as well as HC and AC.")
    return WeightFormula.INTERGROWTH_HC_AC, intergrowth.weight_g(sizes[Biometry.HC], ac_mm)
