"""Measure, draw by hand, and undo."""

from __future__ import annotations

from functools import partial

from slicer.i18n import tr as _

from obgyn.tasks.task import Task
from obgyn_slicer.logic import MeasurementLogic
from obgyn_slicer.panel.section import Section
from obgyn_slicer.panel.widgets import alert, progress_bar, refill, row, say

_MAIN_BUTTON_PX = 34
"""Its height, chosen by eye."""


class MeasureSection(Section[MeasurementLogic]):
    """The steps that make and change shapes, and the progress of the one that is running."""

    def build(self) -> None:
        """Add the main button, the progress, and the buttons that draw and undo."""
        logic = self.logic
        self._task: Task | None = None
        title = _("Segment") if logic.task.whole_clip else _("Measure")
        self.measure = self.overwriting_button("measure", title, partial(logic.measure, wait=False))
        self.measure.minimumHeight = _MAIN_BUTTON_PX
        self.progress = progress_bar("progress")
        self.prompt = alert("prompt")
        self.cancel = self.button("cancel", _("Cancel"), logic.cancel)
        self.parts = self.choice("part", {})
        draw = self.button("draw", _("Draw by hand"), self._draw)
        remove = self.button("remove", _("Remove"), self._remove)
        self.undo = self.button("undo", _("Undo"), logic.undo)
        self.redo = self.button("redo", _("Redo"), logic.redo)
        self.reset = self.button("reset", _("Reset to proposal"), logic.reset)
        self.layout.addWidget(self.measure)
        self.layout.addLayout(row(self.progress, self.prompt, self.cancel))
        self.layout.addLayout(row(self.parts, draw, remove))
        self.layout.addLayout(row(self.undo, self.redo, self.reset))

    def _draw(self) -> None:
        self.logic.draw(self.parts.currentData)

    def _remove(self) -> None:
        self.logic.set_shape(self.parts.currentData, None)

    def refresh(self) -> None:
        """Enable what applies, and show what is being waited for."""
        session = self.session
        opened = session.workspace.opened
        self.widget.enabled = bool(opened or session.job)  # Opening can be cancelled too.
        if session.task is not self._task:
            self._show_task(session.task)
        self.measure.enabled = session.job is None and not session.is_blind
        self.progress.visible = session.job is not None
        if session.job:
            self.progress.value = round(100 * session.job.share)
        say(self.prompt, session.clicks.prompt if session.clicks else "")
        self.cancel.visible = session.can_cancel
        self.undo.enabled = bool(opened and opened.history.can_undo)
        self.redo.enabled = bool(opened and opened.history.can_redo)
        self.reset.enabled = bool(opened and session.case.proposal and session.case.has_user_work)

    def _show_task(self, task: Task) -> None:
        self._task = task
        self.measure.visible = task.proposer is not None
        refill(self.parts, {part.name: part.name for part in task.parts if part.prompt})
