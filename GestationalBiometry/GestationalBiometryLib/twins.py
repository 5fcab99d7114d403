"""Outline a second sac on the same image."""

from __future__ import annotations

from obgyn.cases.case import Case
from obgyn.cases.hint import Hint
from obgyn.errors import ObGynError
from obgyn.geometry.shapes import XY, Floats
from obgyn.messages import Message
from obgyn.progress import Progress
from obgyn.tasks.sac.proposer import SacProposer, with_twin
from obgyn_slicer.session import Session
from obgyn_slicer.tools import proposing


def is_on_sacs(session: Session) -> bool:
    """Whether the current task outlines sacs, of which an image may show two."""
    return isinstance(session.task.proposer, SacProposer)


def add_twin(session: Session, click: XY | None, wait: bool) -> None:
    """Add the sac around a click to the case. Without `click`, the user makes it."""
    task = session.task
    case = session.settled()
    proposing.check_may_propose(session, overwrite=True)
    if not is_on_sacs(session):
        raise ObGynError("Only a sac can have a twin on the same image.")

    def clicked(pixels: Floats) -> None:
        add_twin(session, tuple(pixels[0].tolist()), wait=False)

    if click is None:
        session.ask_for_clicks(1, Message("Click in the second sac."), clicked)
        return
    session.desktop.ensure_packages("proposing")
    scan = session.opened.scan_for(case)
    hint = Hint(click=click, frame=session.frame)

    def work(progress: Progress) -> Case:
        return with_twin(case, task.propose(scan, hint, progress))

    session.start(work, session.change)
    if wait:
        session.wait()
