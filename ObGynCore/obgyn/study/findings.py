"""What only a whole examination shows of a fetus: its heartbeat, and its growth since last time."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from obgyn.messages import Message
from obgyn.references import viability
from obgyn.references.growth_limits import GORDIJN, NO_DOPPLER, SMALL_BELOW_CENTILE
from obgyn.references.viability import Seen
from obgyn.results.findings import Finding
from obgyn.results.quantity import Biometry, Quantity, Section
from obgyn.results.result import Result, Role, centile_digits
from obgyn.results.units import Unit
from obgyn.study import series, weight
from obgyn.study.repeats import Row
from obgyn.study.series import Measured
from obgyn.tasks.context import Context
from obgyn.tasks.lengths import notes

HEARTBEAT = Quantity("heartbeat", Message("Heartbeat"), Unit.CHOICE)

_FALL_CENTILE_POINTS = 50
"""The consensus says "more than two quartiles" (Gordijn 2016)."""
_LATE_FROM_DAYS = 32 * 7
"""From here, by the same consensus, a fall counts toward growth restriction."""
_SIZE_ONLY = Message("Only sizes are given, with no due date and no centiles.")
_NO_CUT_OFF = Message("It is compared with no cut-off, as none is known to hold at this age.")
_TRANSVAGINAL = Message("Transvaginal scan.")


def of_fetus(rows: Sequence[Row], context: Context) -> list[Row]:
    """A fetus's rows with their findings, after a row that always states the heartbeat."""
    found = [Row(replace(_heartbeat(context), approved=_is_reviewed(rows)))]
    for row in rows:
        result = _against_cut_offs(row.result, context)
        found.append(replace(row, result=_with_fall(result, context)))
    return found


def _is_reviewed(rows: Sequence[Row]) -> bool:
    """An approval of any of a fetus's images covers what was answered for it."""
    own = [row.result for row in rows if row.result.quantity.section is not Section.DATES]
    return not own or any(result.approved for result in own)


def _heartbeat(context: Context) -> Result:
    seen = context.seen or Seen()
    said = []
    if seen.transvaginal:
        said.append(_TRANSVAGINAL)
    if seen.is_size_only:
        said.append(_SIZE_ONLY)
    result = Result(HEARTBEAT, _in_words(seen), Unit.CHOICE, notes=notes(*said))
    return result.with_finding(_viability_finding(seen, context))


def _in_words(seen: Seen) -> Message:
    if seen.heartbeat:
        return Message("seen")
    if seen.embryo is False:
        return Message("no embryo seen")
    if seen.heartbeat is None:
        return Message("not recorded")
    return Message("not seen")


def _viability_finding(seen: Seen, context: Context) -> Finding | None:
    """The criteria themselves stand on the CRL and on the sac."""
    sizes = context.biometry()
    is_measured = bool(sizes.keys() - {Biometry.MSD})
    if seen.is_contradicted(is_measured):
        return viability.CONTRADICTION
    if seen.heartbeat is not False or seen.embryo is False:
        return None
    if Biometry.CRL in sizes:
        return None if seen.transvaginal else viability.NO_HEARTBEAT_UNCONFIRMED
    return viability.NO_HEARTBEAT if is_measured or seen.embryo else None


def _against_cut_offs(result: Result, context: Context) -> Result:
    if result.role is not Role.VALUE or result.number is None or result.unit.is_pixels:
        return result
    value = result.number
    for cut_off in result.quantity.examination_cut_offs:
        if cut_off.holds_at(context.age_days) and cut_off.is_passed_by(value):
            result = result.with_finding(cut_off.finding)
    if _has_no_cut_off_today(result.quantity, context):
        return replace(result, notes=result.notes + notes(_NO_CUT_OFF))
    return result


def _has_no_cut_off_today(quantity: Quantity, context: Context) -> bool:
    holding = [cut_off.holds_at(context.age_days) for cut_off in quantity.examination_cut_offs]
    return bool(holding) and not any(holding)


def _with_fall(rank: Result, context: Context) -> Result:
    """The centile of the AC or the weight, with a finding if it has crossed two quartiles."""
    if rank.role is not Role.CENTILE or rank.number is None:
        return rank
    if rank.quantity is weight.EFW:
        *earlier, today = series.of_weight(context)
    elif rank.quantity.biometry is Biometry.AC:
        *earlier, today = series.of_size(context, Biometry.AC)
    else:
        return rank
    highest = _highest(earlier, today)
    if highest is None or highest.centile is None:
        return rank
    centile = round(rank.number, rank.decimals)
    if round(highest.centile, rank.decimals) - centile <= _FALL_CENTILE_POINTS:
        return rank
    statement = Message(
        "{name} has crossed more than two quartiles, from centile {then} on {day} to {now}",
        name=rank.quantity.title,
        then=centile_digits(highest.centile),
        day=highest.day,
        now=rank.digits(),
    )
    if centile < SMALL_BELOW_CENTILE and round(today.age_days) >= _LATE_FROM_DAYS:
        statement = Message(
            "{fall}; below the 10th centile, that meets the criteria of late growth restriction",
            fall=statement,
        )
    return rank.with_finding(Finding(statement, GORDIJN, NO_DOPPLER))


def _highest(earlier: Sequence[Measured], today: Measured) -> Measured | None:
    """The earlier visit with the highest centile on today's chart."""
    by_centile = {}
    for measured in earlier:
        if measured.chart is today.chart and measured.centile is not None:
            by_centile[measured.centile] = measured
    return by_centile[max(by_centile)] if by_centile else None
