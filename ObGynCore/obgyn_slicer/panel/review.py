"""Approve or reject, export and send."""

from __future__ import annotations

import qt
from slicer.i18n import tr as _

from obgyn.exports.summary import REVIEW_WORDS
from obgyn_slicer.logic import MeasurementLogic
from obgyn_slicer.panel.section import Section
from obgyn_slicer.panel.widgets import alert, folded, group, label, row, say


class ReviewSection(Section[MeasurementLogic]):
    def build(self) -> None:
        logic, sharing = self.logic, self.logic.sharing
        self.state, self.exported, self.failure = label(), label(), alert("")
        self.state.objectName, self.exported.objectName, self.failure.objectName = (
            "state",
            "exported",
            "exportFailure",
        )
        self.approve = self.button("approve", _("Approve"), logic.approve)
        self.reject = self.button("reject", _("Reject"), logic.reject)
        self.reader, self._reader = self.field("reader", logic.set_reader), ""
        self.layout.addLayout(row(label(_("Reader")), self.reader, stretch=1))
        self.layout.addWidget(self.state)
        self.export = self.button("export", _("Export"), self._export)
        self.send = self.button(
            "send", _("Send to PACS"), lambda: sharing.send(self.unapproved.checked, wait=False)
        )
        self.decisions = group(
            row(self.approve, self.reject),
            row(
                self.export,
                self.button("copyTable", _("Copy table"), sharing.copy_table),
                self.send,
            ),
        )
        for widget in (self.decisions, self.exported, self.failure, self._options()):
            self.layout.addWidget(widget)

    def _options(self) -> qt.QWidget:
        sharing, (options, layout) = (
            self.logic.sharing,
            folded(_("Export folder, formats and PACS")),
        )
        titles = {
            "csv": _("Table"),
            "overlay": _("Overlay"),
            "mask": _("Mask"),
            "pdf": "PDF",
            "sr": "DICOM SR",
        }
        titles |= {"seg": "DICOM SEG"} if self.logic.task.name == "pelvic-floor" else {}
        chosen = self.desktop.setting(
            self._key("Formats"), self.desktop.setting("Formats", "csv overlay")
        ).split()
        self.formats, grid = {}, qt.QGridLayout()
        for index, (name, text) in enumerate(titles.items()):
            box = self.formats[name] = qt.QCheckBox(text)
            box.objectName, box.checked = name, name in chosen
            grid.addWidget(box, index // 3, index % 3)
        self.folder = self.field(
            "exportFolder", lambda folder: self.desktop.remember(self._key("ExportFolder"), folder)
        )
        self.folder.text = self.desktop.setting(self._key("ExportFolder"))
        self.pacs, self.title = (
            self.field(name, lambda _: self._set_pacs()) for name in ("pacs", "callingTitle")
        )
        self.pacs.text, self.pacs.placeholderText = sharing.destination, "dicom://TITLE@host:104"
        self.title.text, self.title.toolTip = (
            self.desktop.setting("CallingTitle", "OBGYN"),
            _("Our own AE title"),
        )
        self.unapproved = self.check_box(
            "sendUnapproved", _("Send unapproved too"), lambda yes: None
        )
        database = self.button(
            "addToDatabase", _("Add to DICOM database"), lambda: sharing.add_to_database(False)
        )
        layout.addLayout(
            row(self.folder, self.button("chooseFolder", _("Folder…"), self._choose), stretch=0)
        )
        layout.addLayout(grid)
        layout.addLayout(row(label(_("PACS")), self.pacs, self.title, stretch=1))
        layout.addLayout(row(self.unapproved, database))
        return options

    def _key(self, name: str) -> str:
        return f"{self.logic.moduleName}/{name}"

    def _set_pacs(self) -> None:
        self.logic.sharing.set_destination(self.pacs.text.strip(), self.title.text.strip())

    def _choose(self) -> str:
        if folder := self.desktop.choose_folder(
            _("Export to"), self.folder.text or self.desktop.setting("ExportFolder")
        ):
            self.folder.text = folder
            self.desktop.remember(self._key("ExportFolder"), folder)
        return folder

    def _export(self) -> None:
        if folder := self.folder.text.strip() or self._choose():
            formats = [name for name, box in self.formats.items() if box.checked]
            self.desktop.remember("ExportFolder", folder)
            self.desktop.remember(self._key("Formats"), " ".join(formats))
            self.ask_before_overwriting(
                lambda overwrite: self.logic.export(folder, formats, overwrite, wait=False)
            )

    def refresh(self) -> None:
        case, sharing = self.session.workspace.case, self.logic.sharing
        self.decisions.enabled = bool(case and not case.is_blank)
        if not self.session.workspace.dragging and self._reader != self.logic.reader:
            self.reader.text = self._reader = self.logic.reader
        say(self.state, REVIEW_WORDS[case.state] if case and not case.is_blank else "")
        self.approve.enabled = bool(case and case.state != "approved")
        self.reject.enabled = bool(case and case.state != "rejected")
        self.export.enabled = self.send.enabled = sharing.work.job is None
        say(
            self.exported, sharing.work.status if sharing.work.job or case is sharing.shared else ""
        )
        say(self.failure, str(sharing.work.failure or ""))
