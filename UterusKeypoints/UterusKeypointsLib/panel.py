"""The uterus panel's own controls."""

from __future__ import annotations

from typing import Any

from slicer.i18n import tr as _

from obgyn_slicer import desktop
from obgyn_slicer.panel.image import show_node, volume_selector
from obgyn_slicer.panel.whole import Panel
from obgyn_slicer.panel.widgets import Section, asking_before_overwrite, label, quietly, row, say
from UterusKeypointsLib.logic import UterusKeypointsLogic


class SeriesSection(Section[UterusKeypointsLogic]):
    def build(self) -> None:
        # Only the user's choice counts: a selector also changes by itself when its node is deleted.
        self.axial = volume_selector(
            "axial", lambda node: self.attempt(lambda: self._pair(node)), "nodeActivated"
        )
        self.pairing = self.group(row(label(_("Axial")), self.axial, stretch=1))
        ways = (
            (_("Sagittal, anterior on the left"), "sagittal left"),
            (_("Sagittal, anterior on the right"), "sagittal right"),
            (_("Axial"), "axial left"),
        )
        self.lie = self.choice("lie", ways, lambda way: self.logic.set_picture(*way.split()))
        self.layout.addWidget(self.lie)

    def _pair(self, node: Any) -> None:
        if self.logic.volume and node is not self.logic.axial:
            asking_before_overwrite(lambda overwrite: self.logic.set_axial(node, overwrite))
            self.refresh()

    def refresh(self) -> None:
        super().refresh()
        case = self.logic.workspace.case
        placement = case.source.placement if case else None
        show_node(self.axial, self.logic.axial)
        self.pairing.visible = case is None or bool(placement and placement.plane == "sagittal")
        self.lie.visible = case is not None and placement is None
        if case:
            way = f"{case.details.get('plane', 'sagittal')} {case.details.get('anterior', 'left')}"
            quietly(self.lie, currentIndex=self.lie.findData(way))


class MarksSection(Section[UterusKeypointsLogic]):
    def build(self) -> None:
        logic = self.logic
        self.box = self.button(
            "box", _("Draw a box"), lambda: asking_before_overwrite(logic.pick_box)
        )
        self.unseen = self.check_box(
            "notObservable", _("Not observable"), lambda yes: logic.set_observable(not yes)
        )
        self.layout.addLayout(
            row(
                self.box,
                self.button("guide", _("Click the points"), logic.guide),
                self.button(
                    "swapEnds",
                    _("Swap ends"),
                    logic.swap_ends,
                    _("The fundus was taken for the exocervix"),
                ),
            )
        )
        self.layout.addLayout(
            row(
                self.button("showMeasured", _("Go to the measured slices"), logic.show_measured),
                self.unseen,
            )
        )

    def refresh(self) -> None:
        super().refresh()
        case = self.logic.workspace.case
        if not self.logic.workspace.dragging:
            self.box.enabled = self.logic.can_measure
            quietly(self.unseen, checked=bool(case and case.details.get("observable") is False))


class SentenceSection(Section[UterusKeypointsLogic]):
    def build(self) -> None:
        self.sentence = label()
        self.sentence.objectName = "sentence"
        copy = self.button("copySentence", _("Copy"), lambda: desktop.copy_text(self.sentence.text))
        self.layout.addLayout(row(self.sentence, copy, stretch=0))

    def refresh(self) -> None:
        say(self.sentence, self.logic.sentence() if self.logic.volume else "")
        self.widget.visible = bool(self.sentence.text)


class UterusKeypointsPanel(Panel):
    before_measure, own_sections, after_review = (
        (SeriesSection,),
        (MarksSection,),
        (SentenceSection,),
    )
