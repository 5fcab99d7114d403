"""Ask the task for a proposal, with or without the user's hint."""

from __future__ import annotations

from dataclasses import replace

from obgyn.cases.case import Case
from obgyn.cases.hint import Hint
from obgyn.errors import ObGynError, WouldOverwrite
from obgyn.geometry.shapes import Floats, bounds
from obgyn.messages import Message
from obgyn.progress import Progress
from obgyn_slicer.session import Session


def check_may_propose(session: Session, overwrite: bool) -> None:
    """Refuse in blind mode, and where a proposal would replace the user's work unasked."""
    if session.is_blind:
        raise ObGynError("In blind mode there is no proposal. Draw by hand.")
    if session.task.would_lose_work(session.settled()) and not overwrite:
        raise WouldOverwrite(
            "Measuring again replaces your work on this image. Undo can bring it back."
        )


def measure(session: Session, hint: Hint | None, overwrite: bool, wait: bool) -> None:
    """Propose shapes in the background, and show them."""
    task = session.task
    case = session.settled()
    if task.modality == "MR":
        case = session.opened.as_placed(case)
    check_may_propose(session, overwrite)
    session.desktop.ensure_packages("proposing")
    given = hint or task.hint_from(case)
    case = replace(case, details={**case.details, **given.details})
    given = replace(given, details=case.details)
    scan = session.opened.scan_for(case)

    def work(progress: Progress) -> Case:
        proposal = task.propose(scan, given, progress)
        return session.precompute(task.adopt(case, proposal, scan, progress))

    def done(measured: Case) -> None:
        session.change(measured)
        session.show_measured()

    session.start_measuring(work, done)
    if wait:
        session.wait()


def pick(session: Session, overwrite: bool) -> None:
    """Measure what the user clicks in."""

    def clicked(pixels: Floats) -> None:
        hint = Hint(click=tuple(pixels[0].tolist()), frame=session.frame)
        measure(session, hint, overwrite, wait=False)

    check_may_propose(session, overwrite)
    session.ask_for_clicks(1, Message("Click in it."), clicked)


def pick_box(session: Session, prompt: str, overwrite: bool) -> None:
    """Measure what the user draws a box around."""

    def clicked(corners: Floats) -> None:
        measure(session, Hint(box=bounds(corners), frame=session.frame), overwrite, wait=False)

    check_may_propose(session, overwrite)
    session.ask_for_clicks(2, prompt, clicked)


def reset(session: Session) -> None:
    """Go back to the proposal."""
    case = session.settled()
    if case.proposal is None:
        raise ObGynError("There is no proposal to go back to.")
    session.change(case.with_proposal(case.proposal))
