"""The biometry panel's own controls."""

from __future__ import annotations

from slicer.i18n import tr as _

from GestationalBiometryLib.logic import OWN_TASKS, GestationalBiometryLogic
from obgyn_slicer.panel.examination import ExaminationSection
from obgyn_slicer.panel.whole import Panel
from obgyn_slicer.panel.widgets import Section, asking_before_overwrite, label, quietly, row


class TaskSection(Section[GestationalBiometryLogic]):
    def build(self) -> None:
        titles = (
            _("Head: HC, BPD, OFD"),
            _("Abdomen: AC"),
            _("Femur: FL"),
            _("CRL"),
            _("Sac: MSD"),
            _("Sac: third diameter"),
        )
        self.task = self.choice("task", zip(titles, OWN_TASKS, strict=True), self.logic.set_task)
        self.layout.addLayout(row(label(_("Measure")), self.task, stretch=1))

    def refresh(self) -> None:
        quietly(self.task, currentIndex=OWN_TASKS.index(self.logic.task.name))


class HintSection(Section[GestationalBiometryLogic]):
    def build(self) -> None:
        logic = self.logic
        self.pick = self.button(
            "pick", _("Click the sac"), lambda: asking_before_overwrite(logic.pick)
        )
        self.twin = self.button("twin", _("Add a twin"), logic.add_twin)
        self.box = self.button(
            "box", _("Draw a box"), lambda: asking_before_overwrite(logic.pick_box)
        )
        self.layout.addLayout(row(self.pick, self.twin, self.box))

    def refresh(self) -> None:
        super().refresh()
        name = self.logic.task.name
        self.pick.visible = self.twin.visible = name == "sac"
        self.widget.visible = name in ("sac", "abdomen")


class GestationalBiometryPanel(Panel):
    before_measure, own_sections, after_review = (
        (TaskSection,),
        (HintSection,),
        (ExaminationSection,),
    )
