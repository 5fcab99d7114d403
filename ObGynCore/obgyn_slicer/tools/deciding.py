"""Approve or reject the open case."""

from __future__ import annotations

from obgyn.errors import ObGynError
from obgyn.messages import Message, joined
from obgyn_slicer.session import Session


def approve(session: Session) -> None:
    """Approve in the reader's name. Shapes that give no value can't be approved."""
    case = session.settled().reviewed("approved")
    readings = session.task.readings(case)
    if case.shapes and all(each.value is None for each in readings):
        why = readings[0].note if readings else ""
        raise ObGynError(joined([Message("There is no value to approve."), why]))
    session.change(session.signed(case))


def reject(session: Session) -> None:
    """Reject in the reader's name."""
    session.change(session.signed(session.settled().reviewed("rejected")))
