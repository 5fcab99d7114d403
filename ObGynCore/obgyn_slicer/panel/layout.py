"""A module's panel: the sections, top to bottom as the work goes."""

from __future__ import annotations

from typing import Any, ClassVar, TypeAlias

from slicer.i18n import tr as _

from obgyn_slicer.logic import MeasurementLogic
from obgyn_slicer.panel.image import ImageSection
from obgyn_slicer.panel.learning import LearningSection
from obgyn_slicer.panel.measure import MeasureSection
from obgyn_slicer.panel.record import RecordSection
from obgyn_slicer.panel.results import ResultsSection
from obgyn_slicer.panel.review import ReviewSection
from obgyn_slicer.panel.section import Section
from obgyn_slicer.panel.widgets import Layout, alert, label, say
from obgyn_slicer.panel.worklist import WorklistSection
from obgyn_slicer.scene import arrivals

Sections: TypeAlias = tuple[type[Section[Any]], ...]


class Panel:
    """A module's own panel names the sections that it adds, at three places."""

    before_measure: ClassVar[Sections] = ()
    after_measure: ClassVar[Sections] = ()
    after_review: ClassVar[Sections] = ()

    def __init__(self, logic: MeasurementLogic, layout: Layout) -> None:
        self._session = logic.session
        self._record = logic.record
        self._error = ""
        self._message = alert("message")
        kinds: Sections = (
            WorklistSection,
            ImageSection,
            *self.before_measure,
            MeasureSection,
            *self.after_measure,
            ResultsSection,
            ReviewSection,
            *self.after_review,
            LearningSection,
            RecordSection,
        )
        self._sections = [kind(logic, self._report) for kind in kinds]
        for section in self._sections:
            layout.addWidget(section.widget)
            if isinstance(section, MeasureSection):
                layout.addWidget(self._message)
        layout.addStretch(1)
        layout.addWidget(label(_("For research only. Not a medical device.")))
        self._session.changed.connect(self._refresh)
        self._session.selected.connect(self._forget_error)
        self._refresh()

    def enter(self) -> None:
        """The user has switched to the module."""
        self._refresh()

    def exit(self) -> None:
        """The user has switched to another module."""

    def close(self) -> None:
        """Let go of the session."""
        self._session.changed.disconnect(self._refresh)
        self._session.selected.disconnect(self._forget_error)

    def _forget_error(self) -> None:
        if self._error:
            self._report("")

    def _report(self, error: str) -> None:
        self._error = error
        self._refresh()

    def _refresh(self) -> None:
        failure = str(self._session.failure or "")
        for section in self._sections:
            section.refresh()
        workspace = self._session.workspace
        error = self._error or failure or workspace.problem
        question = workspace.opened.question if workspace.opened else ""
        say(self._message, error, self._record.problem, question, *arrivals.notices)
