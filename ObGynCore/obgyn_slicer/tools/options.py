"""Change what a task needs to know of the open image, besides its shapes."""

from __future__ import annotations

from obgyn_slicer.session import Session


def set_options(session: Session, **values: str | float | None) -> None:
    """Change some of the case's options, as one step of undo. None gives one its default."""
    session.change(session.task.check(session.settled().with_inputs(None, **values)))
