"""Correct an outline by a stroke, or by clicks that the assist follows up."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from obgyn.errors import ObGynError
from obgyn.geometry.reshaping import Freeform
from obgyn.geometry.shapes import XY, Floats, Shape, within
from obgyn.geometry.strokes import meant_by, redrawn
from obgyn.messages import Message
from obgyn.models import assist
from obgyn.progress import Progress
from obgyn.tasks.part import Lock
from obgyn_slicer.jobs import Job
from obgyn_slicer.scene.mouse import interaction_node
from obgyn_slicer.scene.selection import Tool
from obgyn_slicer.session import Session
from obgyn_slicer.tools import drawing

if TYPE_CHECKING:
    from obgyn.vision.marks import Marker


def outlines_in_view(session: Session) -> dict[str, Freeform]:
    """Those that the user may correct, in the task's order."""
    case = session.workspace.case
    outlines = {}
    for part in session.task.parts:
        if case and part.locked is not Lock.ALWAYS:
            shape = case.drawing(session.pane_for(part.name).frame).get(part.name)
            if isinstance(shape, Freeform):
                outlines[part.name] = shape
    return outlines


def outline_named(session: Session, name: str | None) -> tuple[str, Freeform]:
    """An outline of the frame in view, with its name. With None, it is the selected one."""
    if name is None:
        selection = session.overlay.selection
        if selection is None:
            raise ObGynError("Click an outline on the image first.")
        name = selection.name
    drawing.shown_shape(session, name)
    outline = outlines_in_view(session).get(name)
    if outline is None:
        raise ObGynError(Message("{name} is no outline that can be reshaped.", name=name))
    return name, outline


def can_mark(session: Session) -> bool:
    """Whether clicks can include and exclude. A blind reader gets no help from a model."""
    return assist.is_installed() and not session.is_blind


def _require_assist(session: Session) -> None:
    if session.is_blind:
        raise ObGynError("In blind mode there is no proposal. Draw by hand.")
    if not assist.is_installed():
        raise ObGynError("Including and excluding by a click need the box assist. Install it.")
    session.desktop.ensure_packages("proposing")


def set_tool(session: Session, name: str) -> None:
    """Choose what the mouse does to outlines."""
    if name not in list(Tool):
        raise ObGynError(
            Message("The tools are {tools}, not {name}.", tools=", ".join(Tool), name=name)
        )
    tool = Tool(name)
    if not tool.drags:
        outline_named(session, None)
    if tool.marks:
        _require_assist(session)
    if session.clicks:
        session.cancel()
    interaction_node().SwitchToViewTransformMode()
    session.overlay.set_tool(tool)


def redraw(session: Session, stroke: ArrayLike, name: str | None = None) -> None:
    """Replace an arc by a stroke. Without a name, it is of the outline that the stroke follows."""
    overlay = session.overlay
    is_named = name is not None
    name, outline = outline_named(session, name)
    pixel = drawing.pixel_at(session, name, outline)
    if not is_named:
        shown = outlines_in_view(session)
        for hidden in session.workspace.hidden:
            shown.pop(hidden, None)
        name = meant_by(shown, stroke, pixel, name, overlay.is_chosen)
        outline = shown[name]
    drawing.set_shape(session, name, redrawn(outline, stroke, pixel))
    overlay.select(name)
    overlay.is_chosen = False


class _Click(NamedTuple):
    name: str
    frame: int
    place: XY
    is_inside: bool


class Outlining:
    """Carries out the user's strokes and clicks on the image."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._markers: dict[int, Marker] = {}
        """That of the frame that was last clicked on."""
        self._job: Job | None = None
        self._waiting: list[_Click] = []
        session.gestures.stroked.connect(self._on_stroke)
        session.gestures.marked.connect(self._on_mark)
        session.workspace.image_closing.connect(self._markers.clear)

    def mark(self, place: XY, is_inside: bool, name: str | None, wait: bool) -> None:
        """Take a place into an outline, or leave it out. Quick clicks are worked off in turn."""
        session = self._session
        name, _ = outline_named(session, name)
        _require_assist(session)
        click = _Click(name, session.pane_for(name).frame, place, is_inside)
        if self._job is not None and session.job is self._job:
            self._waiting.append(click)
        else:
            self._waiting = []
            self._start(click)
        if wait:
            session.wait()

    def _start(self, click: _Click) -> None:
        from obgyn.vision.marks import Mark, Marker, check_mark

        session = self._session
        session.require_no_dispute()
        case = session.settled()
        outline = case.drawing(click.frame)[click.name]
        assert isinstance(outline, Freeform)
        series, _ = case.source.series_of(click.frame)
        if not within(np.array(click.place), series.box):
            raise ObGynError("That click is outside the picture.")
        mark = Mark(click.place, click.is_inside)
        check_mark(outline.trace(), mark)
        if click.frame not in self._markers:
            self._markers.clear()
        marker = self._markers.setdefault(click.frame, Marker())
        scan = session.opened.scan_for(case)
        pixel = drawing.pixel_at(session, click.name, outline)

        def work(progress: Progress) -> Shape:
            _, frame = next(scan.some([click.frame]))
            return marker.corrected(outline, mark, frame, pixel)

        session.start(work, partial(self._take, click))
        self._job = session.job

    def _take(self, click: _Click, outline: Shape) -> None:
        session = self._session
        case = session.editor.edit(session.case, click.frame, click.name, outline)
        session.edit(case, click.frame, click.name)
        if self._waiting:
            self._start(self._waiting.pop(0))

    def _on_stroke(self, stroke: Floats) -> None:
        self._for_the_user(partial(redraw, self._session, stroke))

    def _on_mark(self, place: XY) -> None:
        is_inside = self._session.overlay.tool is Tool.INCLUDE
        self._for_the_user(partial(self.mark, place, is_inside, None, False))

    def _for_the_user(self, action: Callable[[], None]) -> None:
        """Nobody called, so an error is left for the panel to show."""
        try:
            action()
        except ObGynError as error:
            self._session.set_failure(error)
