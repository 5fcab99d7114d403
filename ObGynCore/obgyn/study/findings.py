"""What only a whole examination shows of a fetus: its heartbeat, and its growth since last time."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from obgyn.messages import Message
from obgyn.references import viability
from obgyn.references.viability import Seen
from obgyn.results.findings import Finding
from obgyn.results.quantity import Biometry, Quantity
from obgyn.results.result import Result, Role
from obgyn.results.units import Unit
from obgyn.study.repeats import Row
from obgyn.tasks.context import Context
from obgyn.tasks.lengths import notes

HEARTBEAT = Quantity("heartbeat", Message("Heartbeat"), Unit.CHOICE)

_SIZE_ONLY = Message("Only sizes are given, with no due date and no centiles.")
_TRANSVAGINAL = Message("Transvaginal scan.")


def of_fetus(rows: Sequence[Row], context: Context) -> list[Row]:
    """A fetus's rows with their findings, after a row that always states the heartbeat."""
    found = [Row(_heartbeat(context))]
    for row in rows:
        result = _against_cut_offs(row.result, context)
        found.append(replace(row, result=result))
    return found


def _heartbeat(context: Context) -> Result:
    """No measurement enters it, so it waits for no image's approval."""
    seen = context.seen or Seen(transvaginal=None)
    said = []
    if seen.transvaginal:
        said.append(_TRANSVAGINAL)
    if seen.is_size_only:
        said.append(_SIZE_ONLY)
    result = Result(HEARTBEAT, _in_words(seen), Unit.CHOICE, notes=notes(*said), approved=True)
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
    age_days = context.dating.days if context.dating else None
    for cut_off in result.quantity.cut_offs:
        if cut_off.holds_at(age_days) and cut_off.is_passed_by(value):
            result = result.with_finding(cut_off.finding)
    return result
