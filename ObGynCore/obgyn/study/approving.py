"""Approving a case, together with all that its numbers depend on."""

from __future__ import annotations

from dataclasses import replace

from obgyn.cases.approval import ApprovedValue
from obgyn.cases.case import Case
from obgyn.cases.lineage import Lineage
from obgyn.errors import ObGynError
from obgyn.messages import Message, joined
from obgyn.study.examination import Examination
from obgyn.study.summary import approval_of, summarise
from obgyn.tasks.context import Context
from obgyn.tasks.registry import TASKS


def approve(case: Case, reader: str, examination: Examination | None = None) -> Case:
    """The case as approved by a reader at this moment, with the values that she sees.

    Shapes that give no value can't be approved.
    """
    case = replace(case.reviewed("approved"), reader=reader)
    readings = TASKS[case.task].readings(case)
    if case.shapes and all(reading.value is None for reading in readings):
        why = readings[0].note if readings else ""
        raise ObGynError(joined([Message("There is no value to approve."), why]))
    return sealed(case, examination)


def approve_again(examination: Examination, reader: str) -> list[Case]:
    """The cases whose approval has lapsed, approved by a reader for today's dates and answers."""
    renewed = []
    for case in examination.lapsed:
        renewed.append(approve(case, reader, examination))
        examination = examination.with_case(renewed[-1])
    return renewed


def sealed(case: Case, examination: Examination | None = None) -> Case:
    """An approved case that has kept no values, with those that it has now.

    For an approval of release 0.2, this is called before anything that it rests on can change.
    """
    if case.state != "approved" or case.approval:
        return case
    if examination is None:
        return replace(case, approval=approval_of(summarise(case), Context.of(case)))
    # As unrevised entries, they are what this approval is taken to cover.
    entered = replace(examination.entered, lineage=Lineage())
    examination = replace(examination.with_case(case), entered=entered)
    approval = approval_of(examination.summary(case), examination.context(case.fetus))
    examination = examination.with_case(replace(case, approval=approval))
    table = []
    # A row that another image's lapsed approval leaves unapproved isn't approved with this one.
    for computed, shown in zip(examination.computed_rows, examination.rows, strict=True):
        if shown.result.approved:
            table.append(ApprovedValue.of(computed.result))
    approval = replace(approval, table=tuple(table), table_basis=examination.table_basis)
    return replace(case, approval=approval)
