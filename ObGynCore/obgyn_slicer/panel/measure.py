"""Measure, draw by hand, and undo."""

from __future__ import annotations

import qt
from slicer.i18n import tr as _

from obgyn.tasks.task import Task
from obgyn_slicer.logic import MeasurementLogic
from obgyn_slicer.panel.widgets import Section, asking_before_overwrite, label, refill, row, say


class MeasureSection(Section[MeasurementLogic]):
    def build(self) -> None:
        logic = self.logic
        self.measure = self.button(
            "measure", _("Segment") if logic.task.whole_clip else _("Measure"), self._measure
        )
        self.measure.minimumHeight = 34
        self.progress, self.prompt = qt.QProgressBar(), label(alert=True)
        self.progress.objectName = "progress"
        self.cancel = self.button("cancel", _("Cancel"), logic.cancel)
        parts = self.parts = self.choice("part", ())
        self._task: Task | None = None
        draw = self.button("draw", _("Draw by hand"), lambda: logic.draw(parts.currentData))
        remove = self.button(
            "remove", _("Remove"), lambda: logic.set_shape(parts.currentData, None)
        )
        self.undo, self.redo = (
            self.button("undo", _("Undo"), logic.undo),
            self.button("redo", _("Redo"), logic.redo),
        )
        self.reset = self.button("reset", _("Reset to proposal"), logic.reset)
        self.layout.addWidget(self.measure)
        self.layout.addLayout(row(self.progress, self.prompt, self.cancel))
        self.layout.addLayout(row(parts, draw, remove))
        self.layout.addLayout(row(self.undo, self.redo, self.reset))

    def _measure(self) -> None:
        asking_before_overwrite(
            lambda overwrite: self.logic.measure(overwrite=overwrite, wait=False)
        )

    def refresh(self) -> None:
        logic, opened = self.logic, self.logic.workspace.opened
        self.widget.enabled = bool(opened or logic.job)  # Opening can be cancelled too.
        if logic.task is not self._task:
            self._task, self.measure.visible = logic.task, logic.task.has_model
            refill(self.parts, [part.name for part in logic.task.parts if part.prompt], "")
        self.measure.enabled = logic.job is None and not logic.review.blind
        self.progress.visible = logic.job is not None
        self.progress.value = round(100 * logic.job.share) if logic.job else 0
        say(self.prompt, logic.clicks.prompt if logic.clicks else "")
        self.cancel.visible = logic.can_cancel
        self.undo.enabled = bool(opened and opened.history.can_undo)
        self.redo.enabled = bool(opened and opened.history.can_redo)
        self.reset.enabled = bool(opened and logic.case.proposal and logic.case.has_user_work)
