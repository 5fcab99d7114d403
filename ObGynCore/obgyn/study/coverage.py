"""How far the approvals of an examination's images cover its table."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from operator import attrgetter

from obgyn.cases.approval import (
    ApprovedValue,
    Signature,
    is_covered,
    with_approved_finding,
    with_approved_value,
)
from obgyn.cases.case import Case
from obgyn.results.result import Role
from obgyn.study.repeats import Row
from obgyn.study.summary import has_same_inputs


def covered(
    rows: Sequence[Row], cases: Sequence[Case], bases: Mapping[str, str], table_basis: str
) -> tuple[Row, ...]:
    """The rows as the completed cases' approvals leave them. `bases` are today's, by fetus."""
    seen: list[ApprovedValue] = []
    has_changed = False
    for case in cases:
        if case.approval is None:
            continue
        seen += case.approval.values
        if not has_same_inputs(case, case.approval, bases[case.fetus]):
            has_changed = True
            seen += case.approval.table
    if has_changed:
        return tuple(_if_unchanged(row, seen) for row in rows)
    for case in sorted(cases, key=attrgetter("decided_at"), reverse=True):
        if case.approval and case.approval.table_basis == table_basis:
            return tuple(_as_approved(row, case.approval.table) for row in rows)
    return tuple(rows)


def as_signed(rows: Sequence[Row], signature: Signature) -> tuple[Row, ...]:
    """The rows of an examination whose signature holds. The signed values stand."""
    signed = []
    for row in rows:
        approved = replace(row, result=replace(row.result, approved=True))
        signed.append(_as_approved(approved, signature.table))
    return tuple(signed)


def without_ranks(rows: Sequence[Row]) -> tuple[Row, ...]:
    """The rows with no centile approved, as the age that ranks them isn't."""
    unranked = []
    for row in rows:
        if row.result.role in (Role.Z_SCORE, Role.CENTILE):
            row = replace(row, result=replace(row.result, approved=False))
        unranked.append(row)
    return tuple(unranked)


def _as_approved(row: Row, table: Sequence[ApprovedValue]) -> Row:
    """Nothing has changed since the last approval, so its table stands."""
    result = with_approved_finding(with_approved_value(row.result, table), table)
    return replace(row, result=result)


def _if_unchanged(row: Row, seen: Sequence[ApprovedValue]) -> Row:
    """A size rests on no date or answer, though its finding may."""
    result = row.result
    cut_off = result.quantity.cut_off
    from_size_alone = {cut_off.finding} if cut_off else set()
    is_plain_size = bool(row.readings) and set(result.findings) <= from_size_alone
    if is_plain_size or is_covered(result, seen):
        return row
    return replace(row, result=replace(result, approved=False))
