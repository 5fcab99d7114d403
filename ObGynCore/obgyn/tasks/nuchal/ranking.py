"""An NT's centile, and the CRL that it goes by: the typed one, or else the examination's."""

from __future__ import annotations

from dataclasses import replace

from obgyn.cases.case import Case
from obgyn.errors import OutOfRange
from obgyn.messages import Message
from obgyn.results.codes import CROWN_RUMP_LENGTH
from obgyn.results.findings import Finding
from obgyn.results.quantity import Biometry, Quantity
from obgyn.results.result import Result, Role
from obgyn.results.units import Unit
from obgyn.tasks.context import Context
from obgyn.tasks.lengths import notes
from obgyn.tasks.nuchal import chart
from obgyn.tasks.nuchal.parts import NuchalOptions

_UPPER_CENTILE = 95
_CRL_DECIMALS = 1
"""A measured CRL is used as it is shown, so that a reader can check the centile."""

ABOVE_THE_95TH = Finding(Message("NT above the 95th centile for the CRL"), chart.SOURCE)

_TYPED = Message("Typed for the NT centile. It doesn't date the pregnancy.")
TYPED_CRL = Quantity("CRL", Message("CRL"), definition=_TYPED, code=CROWN_RUMP_LENGTH)
SECOND_CRL = Quantity("CRL_typed", Message("CRL, as typed"), definition=_TYPED)
"""The typed one, where a measured one has the name."""
COPIED_CRL = Quantity(
    "CRL",
    Message("CRL"),
    definition=Message("Approved on another image, which isn't in this report."),
    code=CROWN_RUMP_LENGTH,
)


def given_crl(case: Case) -> Result | None:
    """The CRL that a case holds, if any."""
    options = NuchalOptions.of(case.options)
    if options.crl_mm is None:
        return None
    quantity = COPIED_CRL if options.crl_is_measured else TYPED_CRL
    return Result(quantity, float(options.crl_mm), Unit.MM, notes=notes(quantity.definition))


def crl_for(given: Result | None, context: Context) -> Result | None:
    """The CRL that ranks an NT. One that was typed, on this image or on a repeat, stands.

    A case's copy of a measured one counts only while that is not at hand.
    """
    of_repeats = [size.given for size in context.sizes.values()]
    for crl in (given, *of_repeats):
        if crl and crl.quantity is TYPED_CRL:
            return crl
    measured = context.biometry().get(Biometry.CRL)
    if measured and measured.mm is not None:
        return replace(measured, value=round(measured.mm, _CRL_DECIMALS))
    if Biometry.CRL in context.attempted:
        return None
    return given


def borrow_crl(case: Case, context: Context) -> Case:
    """The case with a copy of another image's CRL that ranks it, or with none if none does."""
    own = given_crl(case)
    if own and own.quantity is TYPED_CRL:
        return case
    crl = crl_for(own, context)
    options = NuchalOptions.of(case.options)
    crl_mm = crl.mm if crl else None
    return replace(case, options=replace(options, crl_mm=crl_mm, crl_is_measured=bool(crl)))


def rank(nt: Result, context: Context) -> list[Result]:
    """What follows an NT: the CRL if no image gives it, then the centile and its companions."""
    crl = crl_for(nt.given, context)
    if nt.mm is None or crl is None or crl.mm is None:
        return []
    if crl.quantity.biometry:
        return _ranking(replace(nt, approved=nt.approved and crl.approved), nt.mm, crl.mm)
    # The NT's approval covers the CRL that its case holds.
    row = replace(crl, fetus=nt.fetus, approved=nt.approved)
    if Biometry.CRL in context.biometry():
        row = replace(row, quantity=SECOND_CRL)
    return [row, *_ranking(nt, nt.mm, crl.mm)]


def upper_limit_mm(crl_mm: float) -> float:
    """The NT above which there is a finding. May raise `OutOfRange`."""
    return chart.thickness_at(_UPPER_CENTILE, crl_mm)


def _ranking(nt: Result, nt_mm: float, crl_mm: float) -> list[Result]:
    try:
        centile = chart.centile(nt_mm, crl_mm)
    except OutOfRange as error:
        return [replace(nt.underived(Role.CENTILE, str(error)), frame=nt.frame)]
    median_mm = chart.thickness_at(50, crl_mm)
    note = Message("For a CRL of {crl:g} mm ({source}).", crl=crl_mm, source=chart.SOURCE)

    def derived(role: Role, value: float, unit: Unit) -> Result:
        return replace(nt.derived(role, value, unit, note, chart.EQUATION), frame=nt.frame)

    ranked = derived(Role.CENTILE, centile, Unit.PERCENT)
    if centile > _UPPER_CENTILE:
        ranked = ranked.with_finding(ABOVE_THE_95TH)
    return [
        ranked,
        derived(Role.MEDIAN, median_mm, Unit.MM),
        derived(Role.UPPER_LIMIT, upper_limit_mm(crl_mm), Unit.MM),
        derived(Role.DELTA, nt_mm - median_mm, Unit.MM),
        derived(Role.MULTIPLE, nt_mm / median_mm, Unit.MOM),
    ]
