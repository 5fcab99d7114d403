"""Lend a frame's outlines to Slicer's Segment Editor, and take back what was painted."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from obgyn.errors import ObGynError
from obgyn.geometry.curves import resampled
from obgyn.geometry.shapes import Curve, Outline, Shape
from obgyn.geometry.strokes import POINTS_OF_A_LOOP
from obgyn.messages import Message
from obgyn.tasks.part import Part
from obgyn_slicer.scene.nodes import Node, is_in_scene
from obgyn_slicer.scene.segments import Segments
from obgyn_slicer.session import Session
from obgyn_slicer.tools.outlining import outline_named, outlines_in_view
from obgyn_slicer.translation import translated


class _Loan(NamedTuple):
    segments: Segments
    frame: int


class Painting:
    """A round trip ends when the user comes back to the module or leaves the image."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._loan: _Loan | None = None
        self._has_been_away = False
        session.changed.connect(self._on_changed)
        session.workspace.image_closing.connect(self._on_image_closing)

    @property
    def is_under_way(self) -> bool:
        """Whether outlines are lent."""
        return self._loan is not None and is_in_scene(self._loan.segments.node)

    def start(self, name: str | None = None) -> Node:
        """Make segments of the outlines in view, with this or the selected one chosen."""
        session = self._session
        session.require_no_dispute()
        session.desktop.ensure_packages("proposing")  # Tracing a mask needs them.
        if self.is_under_way:
            self.finish()
        self.discard()
        session.settled()
        name, _ = outline_named(session, name)
        pane = session.pane_for(name)
        outlines = outlines_in_view(session)
        if pane.image.browser:
            pane.image.browser.SetPlaybackActive(False)
        title = Message("{image}: outlines to correct", image=pane.image.volume.GetName())
        by_part = {session.task.part(each): shape for each, shape in outlines.items()}
        segments = Segments(pane.image, by_part, translated(title))
        segments.open_in_editor(name)
        self._has_been_away = False
        self._loan = _Loan(segments, pane.frame)
        session.changed.emit()
        return segments.node

    def finish(self) -> None:
        """Make an outline of each segment that was changed, all as one step of undo."""
        session = self._session
        loan = self._loan
        if loan is None or not self.is_under_way:
            raise ObGynError("No outlines are in the Segment Editor.")
        case = session.settled()
        masks = loan.segments.changed()
        for name, mask in masks.items():
            outline = _outline_of(session.task.part(name), mask)
            case = session.editor.edit(case, loan.frame, name, outline)
        if masks:
            session.edit(case, loan.frame, *masks)
        self.discard()

    def discard(self) -> None:
        """Remove the segments, and leave the case as it is."""
        loan = self._loan
        self._loan = None
        if loan:
            loan.segments.remove()
            self._session.changed.emit()

    def _on_changed(self) -> None:
        if self._loan is None:
            return
        is_entered = self._session.workspace.presence.is_entered
        if is_entered and self._has_been_away:
            self._session.loop.soon(self._on_return)
        self._has_been_away = not is_entered

    def _on_return(self) -> None:
        try:
            if self.is_under_way:
                self.finish()
        except ObGynError as error:
            self._session.set_failure(error)

    def _on_image_closing(self) -> None:
        loan = self._loan
        if loan is None or not self.is_under_way:
            self.discard()
            return
        try:
            self.finish()
            self._session.settled()
        except ObGynError as error:
            loan.segments.release()
            self._loan = None
            self._session.set_failure(error)


def _outline_of(part: Part, mask: NDArray[np.bool_]) -> Shape:
    from obgyn.geometry.contours import outlines

    pieces = outlines(mask) if mask.any() else []
    if len(pieces) != 1:
        raise ObGynError(
            Message(
                "The segment {name} has {count} pieces, and an outline needs one. Mend it in the "
                "Segment Editor, or discard the painting.",
                name=part.name,
                count=len(pieces),
            )
        )
    if part.shape is Curve:  # A spline needs fewer points, and would follow the pixels' steps.
        return Curve.of(resampled(pieces[0].array, POINTS_OF_A_LOOP))
    return Outline.of(pieces[0].array)
