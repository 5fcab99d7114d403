"""Where the record lies, and deleting from it."""

from __future__ import annotations

import qt
from slicer.i18n import tr as _

from obgyn.files import printable
from obgyn_slicer.logic import MeasurementLogic
from obgyn_slicer.panel.section import Section
from obgyn_slicer.panel.widgets import folded, label, quietly, row


class RecordSection(Section[MeasurementLogic]):
    """A folded section. What is wrong with the record is said with the panel's other messages."""

    def build(self) -> None:
        """Add the path and the buttons."""
        record = self.logic.record
        self.path = qt.QLineEdit()
        self.path.objectName = "recordPath"
        self.path.readOnly = True
        self.patient = self.button(
            "deletePatient", _("Delete this patient's work…"), record.delete_patient
        )
        everything = self.button("deleteAll", _("Delete all work…"), record.delete_all)
        box, layout = folded(_("The record"))
        layout.addWidget(label(_("Every edit is kept at once, in this file:")))
        layout.addWidget(self.path)
        layout.addLayout(row(self.patient, everything))
        self.layout.addWidget(box)

    def refresh(self) -> None:
        """Show the path."""
        quietly(self.path, text=printable(str(self.logic.record.path)))
        self.patient.enabled = self.session.volume is not None
