"""Ask the task for a proposal, with or without the user's hint."""

from __future__ import annotations

from dataclasses import replace

from obgyn.cases.case import Case
from obgyn.cases.hint import Hint
from obgyn.errors import ObGynError, Refusal, WouldOverwrite
from obgyn.geometry.shapes import Floats, bounds
from obgyn.messages import Message
from obgyn.progress import Progress
from obgyn.tasks.proposer import Proposer
from obgyn_slicer.scene.volumes import is_on_volumes
from obgyn_slicer.session import Session

BOX_PROMPT = Message("Click two opposite corners of a box around it.")


def proposer_of(session: Session) -> Proposer:
    """What proposes for the current task. There must be something."""
    if session.task.proposer is None:
        raise Refusal("This measurement has no model. Draw it by hand.")
    return session.task.proposer


def check_may_propose(session: Session, overwrite: bool) -> None:
    """Refuse in blind mode, and where a proposal would replace the user's work unasked."""
    session.require_no_dispute()
    if session.is_blind:
        raise ObGynError("In blind mode there is no proposal. Draw by hand.")
    proposer = session.task.proposer
    if proposer and proposer.would_lose_work(session.settled()) and not overwrite:
        raise WouldOverwrite(
            "Measuring again replaces your work on this image. Undo can bring it back."
        )


def measure(session: Session, hint: Hint | None, overwrite: bool, wait: bool) -> None:
    """Propose shapes in the background, and show them."""
    case = session.settled()
    if is_on_volumes(session.task):
        case = session.opened.as_placed(case)
    check_may_propose(session, overwrite)
    proposer = proposer_of(session)
    session.desktop.ensure_packages("proposing")
    given = hint or proposer.hint_from(case)
    case = replace(case, options=case.options.updated(given.options))
    given = replace(given, options=case.options)
    scan = session.opened.scan_for(case)

    def work(progress: Progress) -> Case:
        proposal = proposer.propose(scan, given, progress)
        return session.precompute(proposer.adopt(case, proposal, scan, progress))

    def done(measured: Case) -> None:
        session.change(measured)
        session.after_a_pause(session.show_measured)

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
