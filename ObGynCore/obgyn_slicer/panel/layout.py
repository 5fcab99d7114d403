"""A module's panel: the sections, top to bottom as the work goes."""

from __future__ import annotations

from typing import Any, ClassVar, TypeAlias

import slicer
import vtk
from slicer.i18n import tr as _
from slicer.util import VTKObservationMixin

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
from obgyn_slicer.scene import arrivals, views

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
        self._is_entered = False
        self._view_observers = VTKObservationMixin()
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
        self._refresh()

    def enter(self) -> None:
        """Start following the image in view. Another module may have changed the examination."""
        self._is_entered = True
        self._view_observers.removeObservers()
        for logic in views.slice_logics():
            self._view_observers.addObserver(
                logic.GetSliceCompositeNode(), vtk.vtkCommand.ModifiedEvent, self._on_layers
            )
        self._follow_view()
        self._session.refresh()

    def exit(self) -> None:
        """Stop following the views, and stop waiting for clicks."""
        self._is_entered = False
        self._view_observers.removeObservers()
        if self._session.clicks:
            self._session.cancel()

    def close(self) -> None:
        """Let go of the session."""
        self.exit()
        self._session.changed.disconnect(self._refresh)

    def _on_layers(self, *event: object) -> None:
        # A loader changes the views one at a time, and may describe its volume only afterwards.
        self._session.loop.soon(self._follow_view)

    def _follow_view(self) -> None:
        """Select the image in view: one patient's numbers never stand beside another's picture."""
        if not self._is_entered:
            return
        if slicer.mrmlScene.IsBatchProcessing():
            return  # A scene that is being loaded brings its own selection.
        if self._session.volume and views.showing(self._session.volume):
            return
        shown = views.first_shown()
        if shown:
            self._sections[0].attempt(self._session.select, shown)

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
