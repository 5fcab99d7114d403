"""Draw, move, remove and hide the open case's shapes."""

from __future__ import annotations

from collections.abc import Collection
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from obgyn.errors import ObGynError
from obgyn.geometry.shapes import XY, Shape
from obgyn.messages import Message
from obgyn_slicer.session import Session


def draw(session: Session, name: str, clicks: ArrayLike | None = None) -> None:
    """Draw a part by hand on the frame in view. Without `clicks`, the user makes them."""
    part = session.task.part(name)
    if clicks is None:
        session.ask_for_clicks(part.shape.clicks, part.prompt, partial(draw, session, name), name)
        return
    middle = np.mean(np.asarray(clicks), axis=0)
    pixel = session.case.calibration.pixel_at(middle, session.pane_for(name).frame)
    set_shape(session, name, part.shape.from_clicks(clicks, pixel))


def set_shape(session: Session, name: str, shape: Shape | None) -> None:
    """Replace a part on the frame in view, or remove it with None."""
    if shape is not None and not isinstance(shape, session.task.part(name).shape):
        raise ObGynError(Message("{name} can't be a {kind}.", name=name, kind=shape.kind))
    session.workspace.hidden.discard(name)
    frame = session.pane_for(name).frame
    session.edit(session.editor.edit(session.case, frame, name, shape), frame, name)


def drag(session: Session, name: str, handle: int, to: XY) -> None:
    """Move one handle of a part, as the mouse would."""
    frame = session.pane_for(name).frame
    session.edit(session.editor.drag(session.case, frame, name, handle, to), frame, name)


def set_visible(session: Session, names: Collection[str], visible: bool) -> None:
    """Show or hide parts. The case stays as it is."""
    if visible:
        session.workspace.hidden.difference_update(names)
    else:
        session.workspace.hidden.update(names)
    session.workspace.refresh()
