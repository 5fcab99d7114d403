"""Approve or reject, and export."""

from __future__ import annotations

import qt
from slicer.i18n import tr as _

from obgyn.exports.summary import REVIEW_WORDS
from obgyn_slicer import desktop
from obgyn_slicer.logic import MeasurementLogic
from obgyn_slicer.panel.widgets import Section, asking_before_overwrite, folded, label, row, say


class ReviewSection(Section[MeasurementLogic]):
    def build(self) -> None:
        self.state, self.exported = label(), label()
        self.state.objectName, self.exported.objectName = "state", "exported"
        self.approve = self.button("approve", _("Approve"), self.logic.approve)
        self.reject = self.button("reject", _("Reject"), self.logic.reject)
        options, inner = folded(_("Export formats"))
        chosen = desktop.setting("Formats", "csv overlay").split()
        self.formats = {}
        for name, text in (("csv", _("Table")), ("overlay", _("Overlay")), ("mask", _("Mask"))):
            box = self.formats[name] = qt.QCheckBox(text)
            box.objectName, box.checked = name, name in chosen
        inner.addLayout(row(*self.formats.values()))
        self.reader = qt.QLineEdit()
        self.reader.objectName, self._reader = "reader", ""
        self.reader.connect("editingFinished()", lambda: self.attempt(lambda: self.logic.set_reader(self.reader.text)))
        self.layout.addLayout(row(label(_("Reader")), self.reader, stretch=1))
        self.layout.addWidget(self.state)
        self.decisions = self.group(row(self.approve, self.reject, self.button("export", _("Export…"), self._export)))
        self.layout.addWidget(self.exported)
        self.layout.addWidget(options)
        self._exported: object = None

    def _export(self) -> None:
        folder = desktop.choose_folder(_("Export to"), desktop.setting("ExportFolder"))
        if not folder:
            return
        formats = [name for name, box in self.formats.items() if box.checked]
        desktop.remember("ExportFolder", folder)
        desktop.remember("Formats", " ".join(formats))

        def export(overwrite: bool) -> None:
            stem = self.logic.export(folder, formats, overwrite)
            self._exported = self.logic.case
            say(self.exported, _("Exported {name} to {folder}").format(name=stem, folder=folder))

        asking_before_overwrite(export)

    def refresh(self) -> None:
        case = self.logic.workspace.case
        self.decisions.enabled = bool(case and not case.is_blank)
        if self._reader != self.logic.reader:
            self.reader.text = self._reader = self.logic.reader
        say(self.state, REVIEW_WORDS[case.state] if case and not case.is_blank else "")
        self.approve.enabled = bool(case and case.state != "approved")
        self.reject.enabled = bool(case and case.state != "rejected")
        if case is None or case is not self._exported:
            say(self.exported, "")
