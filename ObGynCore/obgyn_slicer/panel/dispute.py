"""Choose between readers who decided differently on the open image."""

from __future__ import annotations

from slicer.i18n import tr as _

from obgyn.cases.case import Case
from obgyn.messages import Message
from obgyn_slicer.logic import MeasurementLogic
from obgyn_slicer.panel import style
from obgyn_slicer.panel.section import Section
from obgyn_slicer.panel.widgets import refill, row


class DisputeSection(Section[MeasurementLogic]):
    """It shows only while there is a dispute, and then holds the next step."""

    def build(self) -> None:
        """Add the decisions and the button."""
        self._rivals: tuple[Case, ...] = ()
        self.rival = self.choice("rival", {})
        choose = self.button("choose", _("Take this decision"), self._choose)
        choose.styleSheet = style.MAIN_BUTTON
        self.layout.addLayout(row(self.rival, choose, stretch=0))

    def _choose(self) -> None:
        self.logic.choose(self.rival.currentData)

    def refresh(self) -> None:
        """List the decisions."""
        case = self.session.workspace.case
        rivals = case.rivals if case else ()
        self.widget.visible = bool(rivals)
        if rivals is not self._rivals:
            self._rivals = rivals
            refill(self.rival, {rival.lineage.revision: _decision(rival) for rival in rivals})


def _decision(case: Case) -> Message:
    reader = case.reader or Message("a reader who was not recorded")
    when = case.decided_at.replace("T", " ")
    if case.state == "rejected":
        return Message("{reader} rejected, {when}", reader=reader, when=when)
    return Message("{reader} approved, {when}", reader=reader, when=when)
