"""A module's panel: the sections, top to bottom as the work goes."""

from __future__ import annotations

from typing import Any, ClassVar

import qt
import slicer
import vtk
from slicer.i18n import tr as _
from slicer.util import VTKObservationMixin

from obgyn_slicer import views
from obgyn_slicer.logic import MeasurementLogic
from obgyn_slicer.panel.image import ImageSection
from obgyn_slicer.panel.learning import AssistSection, LearningSection
from obgyn_slicer.panel.measure import MeasureSection
from obgyn_slicer.panel.results import ResultsSection
from obgyn_slicer.panel.review import ReviewSection
from obgyn_slicer.panel.widgets import Section, label, say
from obgyn_slicer.panel.worklist import WorklistSection


class Panel:
    before_measure: ClassVar[tuple[type[Section[Any]], ...]] = ()
    own_sections: ClassVar[tuple[type[Section[Any]], ...]] = ()
    after_review: ClassVar[tuple[type[Section[Any]], ...]] = ()

    def __init__(self, logic: MeasurementLogic, layout: Any) -> None:
        self.logic = logic
        self._message = ""
        self._views = VTKObservationMixin()
        self._entered = False
        self.message = label(alert=True)
        self.message.objectName = "message"
        kinds: tuple[type[Section[Any]], ...] = (
            WorklistSection,
            ImageSection,
            *self.before_measure,
            MeasureSection,
            *self.own_sections,
            ResultsSection,
            ReviewSection,
            *self.after_review,
            AssistSection,
            LearningSection,
        )
        self.sections = [kind(self.logic, self._report) for kind in kinds]
        for section in self.sections:
            layout.addWidget(section.widget)
            if isinstance(section, MeasureSection):
                layout.addWidget(self.message)
        layout.addStretch(1)
        layout.addWidget(label(_("For research only. Not a medical device.")))
        self.logic.listeners.append(self._refresh)
        self._refresh()

    def enter(self) -> None:
        self._entered = True
        self._views.removeObservers()
        for logic in views.slice_logics():
            self._views.addObserver(
                logic.GetSliceCompositeNode(), vtk.vtkCommand.ModifiedEvent, self._on_layers
            )
        self._follow_view()

    def exit(self) -> None:
        self._entered = False
        self._views.removeObservers()
        if self.logic.clicks:
            self.logic.cancel()

    def close(self) -> None:
        self.exit()
        self.logic.listeners.remove(self._refresh)

    def _on_layers(self, *event: object) -> None:
        # A loader changes the views one at a time, and may describe its volume only afterwards.
        qt.QTimer.singleShot(0, self._follow_view)

    def _follow_view(self) -> None:
        """Select the image in view, so that one patient's numbers never stand beside another's picture."""
        if slicer.mrmlScene.IsBatchProcessing():
            return  # A scene that is being loaded brings its own selection.
        if not self._entered or (self.logic.volume and views.showing(self.logic.volume)):
            return
        shown = next(filter(None, map(views.background, views.slice_logics())), None)
        if shown:
            self.sections[0].attempt(lambda: self.logic.select(shown))

    def _report(self, message: str) -> None:
        self._message = message
        self._refresh()

    def _refresh(self) -> None:
        say(
            self.message,
            self._message or str(self.logic.failure or "") or self.logic.workspace.problem,
        )
        for section in self.sections:
            section.refresh()
