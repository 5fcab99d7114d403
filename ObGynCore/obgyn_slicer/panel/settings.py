"""What is set once: the reader, where results go, and the record."""

from __future__ import annotations

from functools import partial

import qt
from slicer.i18n import tr as _

from obgyn.exports import case_file
from obgyn.exports.registry import EXPORTERS
from obgyn.files import printable
from obgyn_slicer.logic import MeasurementLogic
from obgyn_slicer.panel.frame import MAIN_TAB
from obgyn_slicer.panel.section import Section
from obgyn_slicer.panel.steps import choose_export_folder
from obgyn_slicer.panel.widgets import caption, focus_by_click, grid, heading, note, quietly, row
from obgyn_slicer.translation import translated


class ReaderSection(Section[MeasurementLogic]):
    """Whose name goes on the work."""

    def build(self) -> None:
        """Add the field."""
        self.reader = self.field("reader", self.logic.set_reader)
        self.layout.addLayout(row(caption(_("Reader")), self.reader.widget, stretch=1))
        self.reader.widget.connect("returnPressed()", self._return_to_worklist)

    def _return_to_worklist(self) -> None:
        if self.logic.review.worklist:
            self.frame.show_tab(MAIN_TAB)

    def refresh(self) -> None:
        """Show the name."""
        self.reader.show(self.session.reader)


class ExportSection(Section[MeasurementLogic]):
    """The folder and the formats of Export, and the PACS."""

    def build(self) -> None:
        """Add the controls."""
        self.destination = self.logic.destination
        self.folder = self.field("exportFolder", self.destination.set_folder)
        choose_folder = partial(choose_export_folder, self.logic)
        choose = self.tool("chooseFolder", _("Folder…"), choose_folder)
        self.formats = {}
        for name, exporter in EXPORTERS.items():
            is_offered = any(map(exporter.applies_to, self.session.tasks.values()))
            if is_offered and exporter is not case_file.EXPORTER:  # The case always goes.
                title = translated(exporter.title)
                self.formats[name] = self.check_box(name, title, self._set_formats)
        self.pacs = self.field("pacs", self._set_pacs, "dicom://TITLE@host:104")
        self.title = self.field("callingTitle", self._set_pacs)
        self.title.widget.toolTip = _("Our own AE title")
        unapproved = self.check_box("sendUnapproved", _("Send unapproved too"), self._allow)
        self.layout.addWidget(heading(_("Export")))
        self.layout.addLayout(row(self.folder.widget, choose, stretch=0))
        self.layout.addLayout(grid(self.formats.values()))
        self.layout.addWidget(heading(_("PACS")))
        self.layout.addLayout(row(self.pacs.widget, self.title.widget, stretch=0))
        self.layout.addWidget(unapproved)

    def _set_formats(self, _is_ticked: bool) -> None:
        self.destination.set_formats(name for name, box in self.formats.items() if box.checked)

    def _set_pacs(self, _typed: str) -> None:
        self.logic.sharing.set_destination(self.pacs.text, self.title.text)

    def _allow(self, sends_unapproved: bool) -> None:
        self.destination.sends_unapproved = sends_unapproved

    def refresh(self) -> None:
        """Show what is in force."""
        self.folder.show(self.destination.folder)
        chosen = self.destination.formats
        for name, box in self.formats.items():
            quietly(box, checked=name in chosen)
        self.pacs.show(self.logic.sharing.destination)
        self.title.show(self.logic.sharing.calling_title)


class RecordSection(Section[MeasurementLogic]):
    """Where the record lies, and deleting from it."""

    def build(self) -> None:
        """Add the path and the buttons."""
        record = self.logic.record
        self.path = qt.QLineEdit()
        self.path.objectName = "recordPath"
        self.path.readOnly = True
        focus_by_click(self.path)
        self.patient = self.button(
            "deletePatient", _("Delete this patient's work…"), record.delete_patient
        )
        everything = self.button("deleteAll", _("Delete all work…"), record.delete_all)
        self.layout.addWidget(heading(_("The record")))
        self.layout.addWidget(note(_("Every edit is kept at once, in this file:")))
        self.layout.addWidget(self.path)
        self.layout.addLayout(row(self.patient, everything))

    def refresh(self) -> None:
        """Show the path."""
        quietly(self.path, text=printable(str(self.logic.record.path)))
        self.patient.visible = self.session.volume is not None
