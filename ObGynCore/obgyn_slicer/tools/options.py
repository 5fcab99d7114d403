"""Change what a task needs to know of the open image, besides its shapes."""

from __future__ import annotations

from obgyn.cases.settings import Scalar
from obgyn_slicer.session import Session


def set_options(session: Session, **values: Scalar | None) -> None:
    """Change some of the case's options, as one step of undo. None gives one its default."""
    case = session.settled()
    session.change(case.with_inputs(options=case.options.changed(**values)))
