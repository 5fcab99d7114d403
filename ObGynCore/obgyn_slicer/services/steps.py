"""What the user can do next with the open case, and which of it comes first."""

from __future__ import annotations

from enum import StrEnum

from obgyn.cases.case import Case
from obgyn.errors import Refusal
from obgyn.study.summary import Status
from obgyn_slicer.services.study import Study
from obgyn_slicer.session import Session
from obgyn_slicer.tools.deciding import count_lapsed


class Step(StrEnum):
    """Each value is the name of the step's control."""

    MEASURE = "measure"
    DRAW = "drawFirst"
    RESET = "reset"
    APPROVE = "approve"
    APPROVE_AGAIN = "approveAgain"
    APPROVE_AND_GO_ON = "approveCase"
    REJECT = "reject"
    NEXT_IMAGE = "nextImage"
    SIGN = "sign"
    EXPORT = "export"
    COPY = "copyTable"
    SEND = "send"
    ADD_TO_DATABASE = "addToDatabase"


_SHARING = (Step.EXPORT, Step.COPY, Step.SEND, Step.ADD_TO_DATABASE)


def possible_steps(session: Session, study: Study) -> set[Step]:
    """Those that apply to the open case as it stands."""
    case = session.workspace.case
    if case is None:
        return set()
    if case.rivals:
        return {Step.EXPORT, Step.COPY}
    steps = set()
    if session.task.proposer and not session.is_blind:
        steps.add(Step.MEASURE)
    if case.proposal and case.has_user_work:
        steps.add(Step.RESET)
    if count_lapsed(session):
        steps.add(Step.APPROVE_AGAIN)
    if study.next_to_check():
        steps.add(Step.NEXT_IMAGE)
    examination = session.reporting.examination()
    can_export = not case.is_blank or bool(own_cases(session))
    if examination and not examination.signature and session.report().summaries and can_export:
        steps.add(Step.SIGN)
    if case.is_blank:
        return steps | {Step.DRAW}
    return steps | _decisions(session) | set(_SHARING)


def own_cases(session: Session) -> list[Case]:
    """Those of the report that this module can show."""
    return [case for case in session.report().cases if case.task in session.tasks]


def unapproved_elsewhere(session: Session) -> list[Case]:
    """The cases, other than the open one, that signing would be the first to approve."""
    cases = []
    for case in session.report().cases:
        if not (case.is_decided or session.is_open(case)):
            cases.append(case)
    return cases


def _decisions(session: Session) -> set[Step]:
    status = session.summary().status
    steps = set()
    if status is not Status.APPROVED:
        steps.add(Step.APPROVE)
    if status is not Status.REJECTED:
        steps.add(Step.REJECT)
    if session.is_on_assignment:
        steps.add(Step.APPROVE_AND_GO_ON)
    return steps


def next_step(session: Session, possible: set[Step]) -> Step | None:
    """The one that the main button takes. There is none while readers disagree."""
    case = session.workspace.case
    if case is None or case.rivals:
        return None
    order: tuple[Step, ...]
    if case.is_blank and isinstance(session.failure, Refusal):
        order = (Step.DRAW,)
    elif case.is_blank:
        order = (Step.MEASURE, Step.DRAW)
    elif case.state == "rejected":
        order = (Step.NEXT_IMAGE, Step.SIGN, Step.EXPORT)
    elif case.state == "approved":
        order = (
            Step.APPROVE_AND_GO_ON,
            Step.NEXT_IMAGE,
            Step.SIGN,
            Step.APPROVE_AGAIN,
            Step.EXPORT,
        )
    else:
        order = (Step.APPROVE_AND_GO_ON, Step.APPROVE)
    return next(step for step in order if step in possible)
