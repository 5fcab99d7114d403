"""The uterus panel's own controls."""

from __future__ import annotations

from functools import partial

from slicer.i18n import tr as _

from obgyn.tasks.uterus.parts import UterusOptions
from obgyn_slicer.panel.layout import Panel, Rows
from obgyn_slicer.panel.learning import AssistSection
from obgyn_slicer.panel.section import Section, show_node
from obgyn_slicer.panel.widgets import (
    caption,
    group,
    note,
    quietly,
    row,
    say,
    show_choice,
    tool_row,
)
from obgyn_slicer.scene.nodes import Node
from UterusKeypointsLib.logic import UterusKeypointsLogic


class SeriesSection(Section[UterusKeypointsLogic]):
    """Chooses a volume's axial partner, or says how a single picture lies."""

    def build(self) -> None:
        """Add a control for each."""
        self.axial = self.volume_selector("axial", self._pair)
        self.pairing = group(row(caption(_("Axial")), self.axial, stretch=1))
        ways = {
            "sagittal left": _("Sagittal, anterior on the left"),
            "sagittal right": _("Sagittal, anterior on the right"),
            "axial left": _("Axial"),
        }
        self.lie = self.choice("lie", ways, self._set_picture)
        self.layout.addWidget(self.pairing)
        self.layout.addWidget(self.lie)

    def _pair(self, node: Node) -> None:
        if self.logic.volume and node is not self.logic.axial:
            self.ask_before_overwriting(partial(self.logic.set_axial, node))

    def _set_picture(self, way: str) -> None:
        plane, anterior = way.split()
        self.logic.set_picture(plane, anterior)

    def refresh(self) -> None:
        """Show the control that fits the image."""
        super().refresh()
        show_node(self.axial, self.logic.axial)
        case = self.session.workspace.case
        if case is None:
            return
        placement = case.source.placement
        self.pairing.visible = placement is not None and placement.plane == "sagittal"
        self.lie.visible = placement is None
        options = UterusOptions.of(case.options)
        show_choice(self.lie, f"{options.plane} {options.anterior}")


class MarksSection(Section[UterusKeypointsLogic]):
    """The ways to mark the uterus, or to say that it can't be seen."""

    def build(self) -> None:
        """Add the buttons."""
        logic = self.logic
        self.box = self.overwriting_tool("box", _("Draw a box"), logic.pick_box)
        guide = self.tool("guide", _("Click the points"), logic.guide)
        self.swap = self.menu_item("swapEnds", _("Swap fundus and exocervix"), logic.swap_ends)
        self.show = self.menu_item(
            "showMeasured", _("Go to the measured slices"), logic.show_measured
        )
        self.unseen = self.check_box("notObservable", _("Not observable"), self._set_unseen)
        self.layout.addLayout(tool_row(self.box, guide, self.unseen))

    def _set_unseen(self, is_unseen: bool) -> None:
        self.logic.set_observable(not is_unseen)

    def refresh(self) -> None:
        """Offer a box only where something proposes from it."""
        super().refresh()
        case = self.session.workspace.case
        self.box.visible = self.logic.can_measure and not self.session.is_blind
        self.swap.visible = bool(case and case.shapes)
        self.show.visible = bool(case and case.shapes)
        quietly(self.unseen, checked=bool(case and not case.options.observable))


class SentenceSection(Section[UterusKeypointsLogic]):
    """The result in words, to copy into a report."""

    follows_drag = True

    def build(self) -> None:
        """Add the sentence and its button."""
        self.sentence = note(name="sentence")
        copy = self.tool("copySentence", _("Copy"), self._copy)
        self.layout.addLayout(row(self.sentence, copy, stretch=0))

    def _copy(self) -> None:
        self.desktop.copy_text(self.sentence.text)

    def refresh(self) -> None:
        """Show the sentence, if there is one."""
        say(self.sentence, self.logic.sentence() if self.logic.volume else "")
        self.widget.visible = bool(self.sentence.text)


class UterusKeypointsPanel(Panel):
    """The shared panel, with the second series, the marks and the sentence."""

    rows = Rows(
        image=(SeriesSection,),
        tools=(MarksSection,),
        findings=(SentenceSection,),
        models=(AssistSection,),
    )
