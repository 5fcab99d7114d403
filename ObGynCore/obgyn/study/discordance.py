"""How far the fetuses of one pregnancy differ in length and in weight."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from obgyn.messages import Message, joined
from obgyn.references.growth_limits import (
    NO_DOPPLER,
    SMALL_BELOW_CENTILE,
    VERY_SMALL_BELOW_CENTILE,
)
from obgyn.results.findings import Finding
from obgyn.results.quantity import Biometry, Quantity
from obgyn.results.result import Result, Role
from obgyn.results.units import Unit
from obgyn.study import weight
from obgyn.study.repeats import Row
from obgyn.tasks.context import Context
from obgyn.tasks.crl.task import CRL
from obgyn.tasks.lengths import notes

_DEFINITION = Message("The difference, as a share of the larger.")
OF_CRL = Quantity("CRL_discordance", Message("CRL discordance"), Unit.PERCENT)
OF_WEIGHT = Quantity("EFW_discordance", Message("EFW discordance"), Unit.PERCENT)

_CRL_FROM_PERCENT = 10
_CRL_AGES_DAYS = (11 * 7, 14 * 7 + 6)
"""The cut-off for the CRL was studied at 11 to 14 weeks (D'Antonio, doi:10.1002/uog.13335)."""
_WEIGHT_FROM_PERCENT = 20
_WEIGHT_CRITERION_FROM_PERCENT = 25
"""From here it counts toward selective growth restriction (Khalil, UOG 2019;53:47-54)."""
_SIGNS_NEEDED = 2
_TWINS = 2
"""Those criteria are not for triplets."""
_KHALIL = "Khalil 2019"

CRLS_DIFFER = Finding(
    Message("The CRLs differ by 10% or more, a weak predictor of the outcome"), "D'Antonio 2014"
)
WEIGHTS_DIFFER = Finding(
    Message("The weights differ by 20% or more: discordant growth"),
    Message("the usual cut-off"),
    NO_DOPPLER,
)
WEIGHTS_DIFFER_WIDELY = Finding(
    Message("The weights differ by 25% or more: discordant growth"), _KHALIL, NO_DOPPLER
)
SELECTIVE_BY_WEIGHT = Finding(
    Message("One twin's EFW below the 3rd centile meets a criterion of selective restriction"),
    _KHALIL,
)
_SINGLETON_CHARTS = Message("Twins are ranked on the charts for single fetuses.")
_NO_CRL_CUT_OFF = Message("Its cut-off of 10% holds only at 11 to 14 weeks.")
_OTHER_FORMULAS = Message(
    "The weights come from different formulas: measure HC, AC and FL of each."
)


def with_discordance(
    rows: Sequence[Row], contexts: Mapping[str, Context], is_monochorionic: bool
) -> list[Row]:
    """All fetuses' rows. The smallest living fetus gains its discordance from the largest."""
    results = []
    for row in rows:
        seen = contexts[row.result.fetus].seen
        if seen is None or not seen.is_size_only:
            results.append(row.result)
    added = []
    crls = _by_size(results, CRL)
    if len(crls) > 1:
        added.append(Row(_of_crls(crls[0], crls[-1], contexts[crls[-1].fetus])))
    weights = _by_size(results, weight.EFW)
    if len(weights) > 1:
        discordance = _of_weights(weights[0], weights[-1])
        if len(weights) == _TWINS:
            finding = _selective(discordance, weights[-1].fetus, results, is_monochorionic)
            discordance = discordance.with_finding(finding)
        added.append(Row(discordance))
    return sorted([*rows, *added], key=_fetus_of)


def _fetus_of(row: Row) -> str:
    return row.result.fetus


def _by_size(results: Sequence[Result], quantity: Quantity) -> list[Result]:
    """The fetuses' values of a quantity, the smallest first."""
    values = []
    for result in results:
        is_size = result.role is Role.VALUE and result.number is not None
        if is_size and result.quantity is quantity:
            values.append(result)
    return sorted(values, key=_number_of)


def _number_of(result: Result) -> float:
    assert result.number is not None
    return result.number


def _discordance(quantity: Quantity, smaller: Result, larger: Result) -> Result:
    percent = 100 * (1 - _number_of(smaller) / _number_of(larger))
    compared = Message(
        "Fetus {smaller} measures {less}, and fetus {larger} {more}.",
        smaller=smaller.fetus,
        less=smaller.text(),
        larger=larger.fetus,
        more=larger.text(),
    )
    return Result(
        quantity,
        percent,
        Unit.PERCENT,
        notes=notes(compared, _DEFINITION),
        fetus=smaller.fetus,
        approved=smaller.approved and larger.approved,
    )


def _shown(result: Result) -> float:
    """A value is compared as it is shown, so that a reader can check the finding."""
    return round(_number_of(result), result.decimals)


def _of_crls(smaller: Result, larger: Result, context: Context) -> Result:
    result = _discordance(OF_CRL, smaller, larger)
    first_day, last_day = _CRL_AGES_DAYS
    if context.age_days is None or not first_day <= round(context.age_days) <= last_day:
        return replace(result, notes=result.notes + notes(_NO_CRL_CUT_OFF))
    if _shown(result) >= _CRL_FROM_PERCENT:
        return result.with_finding(CRLS_DIFFER)
    return result


def _of_weights(smaller: Result, larger: Result) -> Result:
    result = _discordance(OF_WEIGHT, smaller, larger)
    result = replace(result, notes=result.notes + notes(_SINGLETON_CHARTS))
    if smaller.equation and larger.equation and smaller.equation != larger.equation:
        result = replace(result, notes=result.notes + notes(_OTHER_FORMULAS))
    if _shown(result) >= _WEIGHT_CRITERION_FROM_PERCENT:
        return result.with_finding(WEIGHTS_DIFFER_WIDELY)
    if _shown(result) >= _WEIGHT_FROM_PERCENT:
        return result.with_finding(WEIGHTS_DIFFER)
    return result


def _selective(
    discordance: Result, larger: str, results: Sequence[Result], is_monochorionic: bool
) -> Finding | None:
    """Twins that are alike and both below the 3rd centile each have their own finding."""
    weight_centile, ac_centile = _centiles(results, discordance.fetus)
    larger_centile, _ = _centiles(results, larger)
    differ_widely = _shown(discordance) >= _WEIGHT_CRITERION_FROM_PERCENT
    if larger_centile < VERY_SMALL_BELOW_CENTILE and not differ_widely:
        return None
    if weight_centile < VERY_SMALL_BELOW_CENTILE:
        return SELECTIVE_BY_WEIGHT
    signs = []
    if weight_centile < SMALL_BELOW_CENTILE:
        signs.append(Message("EFW below the 10th centile"))
    if ac_centile < SMALL_BELOW_CENTILE:
        signs.append(Message("AC below the 10th centile"))
    if differ_widely:
        signs.append(Message("discordance of 25% or more"))
    if not is_monochorionic or len(signs) < _SIGNS_NEEDED:
        return None
    statement = Message(
        "In monochorionic twins, these together meet the criteria of selective restriction: "
        "{signs}",
        signs=joined(signs, ", "),
    )
    return Finding(statement, _KHALIL)


def _centiles(results: Sequence[Result], fetus: str) -> tuple[float, float]:
    """Those of a fetus's weight and AC. One that isn't known is NaN, which passes no cut-off."""
    of_weight = of_ac = float("nan")
    for result in results:
        if result.fetus != fetus or result.role is not Role.CENTILE or result.number is None:
            continue
        if result.quantity is weight.EFW:
            of_weight = _shown(result)
        elif result.quantity.biometry is Biometry.AC:
            of_ac = _shown(result)
    return of_weight, of_ac
