"""The biometry panel's own controls."""

from __future__ import annotations

from slicer.i18n import tr as _

from GestationalBiometryLib.logic import GestationalBiometryLogic
from obgyn_slicer.panel.examination import ExaminationSection
from obgyn_slicer.panel.layout import Panel
from obgyn_slicer.panel.section import Section
from obgyn_slicer.panel.widgets import label, row, show_choice


class TaskSection(Section[GestationalBiometryLogic]):
    """Chooses what to measure."""

    def build(self) -> None:
        """Add the list of tasks."""
        texts = (
            _("Head: HC, BPD, OFD"),
            _("Abdomen: AC"),
            _("Femur: FL"),
            _("CRL"),
            _("Sac: MSD"),
            _("Sac: third diameter"),
        )
        titles = dict(zip(self.session.tasks, texts, strict=True))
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
        name = self.logic.task.name
        self.pick.visible = self.twin.visible = name == "sac"
        self.widget.visible = name in ("sac", "abdomen")


class GestationalBiometryPanel(Panel):
    """The shared panel, with a choice of task and the examination."""

    before_measure = (TaskSection,)
    after_measure = (HintSection,)
    after_review = (ExaminationSection,)
