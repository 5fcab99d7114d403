"""The biometry panel's own controls."""

from __future__ import annotations

from slicer.i18n import tr as _

from GestationalBiometryLib.logic import GestationalBiometryLogic
from GestationalBiometryLib.twins import is_on_sacs
from obgyn_slicer.panel.examination import ExaminationSection
from obgyn_slicer.panel.layout import Panel
from obgyn_slicer.panel.learning import AssistSection
from obgyn_slicer.panel.section import Section
from obgyn_slicer.panel.widgets import label, row, show_choice


class TaskSection(Section[GestationalBiometryLogic]):
    """Chooses what to measure."""

    def build(self) -> None:
        """Add the list of tasks."""
        titles = {name: task.title for name, task in self.session.tasks.items()}
        self.task = self.choice("task", titles, self.logic.set_task)
        self.layout.addLayout(row(label(_("Measure")), self.task, stretch=1))

    def refresh(self) -> None:
        """Show the current task."""
        show_choice(self.task, self.session.task.name)


class HintSection(Section[GestationalBiometryLogic]):
    """Shows the task where to look."""

    def build(self) -> None:
        """Add a button for each kind of hint."""
        self.pick = self.overwriting_button("pick", _("Click the sac"), self.logic.pick)
        self.twin = self.button("twin", _("Add a twin"), self.logic.add_twin)
        self.box = self.overwriting_button("box", _("Draw a box"), self.logic.pick_box)
        self.layout.addLayout(row(self.pick, self.twin, self.box))

    def refresh(self) -> None:
        """Show the hints that the task takes."""
        super().refresh()
        proposer = self.session.task.proposer
        on_sacs = is_on_sacs(self.session)
        self.pick.visible = on_sacs
        self.twin.visible = on_sacs
        self.widget.visible = on_sacs or bool(proposer and proposer.needs_box(None))


class SacAssistSection(AssistSection):
    """Of this module's tasks, only the sac's can use the box assist."""

    def refresh(self) -> None:
        """Show the section for that task."""
        super().refresh()
        self.widget.visible = is_on_sacs(self.session)


class GestationalBiometryPanel(Panel):
    """The shared panel, with a choice of task and the examination."""

    before_measure = (TaskSection,)
    after_measure = (HintSection,)
    after_review = (ExaminationSection, SacAssistSection)
