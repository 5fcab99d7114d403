"""Approve or reject, export and send."""

from __future__ import annotations

from functools import partial

from slicer.i18n import tr as _

from obgyn.cases.case import Case
from obgyn.exports import case_file
from obgyn.exports.registry import DEFAULT_FORMATS, EXPORTERS
from obgyn.messages import Message
from obgyn.study.summary import Status
from obgyn_slicer.logic import MeasurementLogic
from obgyn_slicer.panel.section import Section
from obgyn_slicer.panel.widgets import (
    Layout,
    Widget,
    alert,
    folded,
    grid,
    group,
    label,
    refill,
    row,
    say,
)
from obgyn_slicer.tools.deciding import count_lapsed
from obgyn_slicer.translation import translated


class ReviewSection(Section[MeasurementLogic]):
    """The reader's decision, and the ways in which results leave."""

    def build(self) -> None:
        """Add the reader, the state, the buttons, and the folded options."""
        logic = self.logic
        self.sharing = logic.sharing
        self._reader = ""
        self.reader = self.field("reader", logic.set_reader)
        self.state = label(name="state")
        self.approve = self.button("approve", _("Approve"), logic.approve)
        self.reject = self.button("reject", _("Reject"), logic.reject)
        self.approve_again = self.button("approveAgain", _("Approve again"), logic.approve_again)
        self.lapsed = alert("lapsed")
        self._dispute: tuple[Case, ...] = ()
        self.rival = self.choice("rival", {})
        choose = self.button("choose", _("Take this decision"), self._choose)
        self.choosing = group(row(self.rival, choose, stretch=0))
        self.export = self.button("export", _("Export"), self._export)
        copy = self.button("copyTable", _("Copy table"), self.sharing.copy_table)
        self.send = self.button("send", _("Send to PACS"), self._send)
        self.actions = group(row(self.approve, self.reject), row(self.export, copy, self.send))
        self.exported = label(name="exported")
        self.failure = alert("exportFailure")
        self.layout.addLayout(row(label(_("Reader")), self.reader, stretch=1))
        for widget in (self.state, self.choosing, self.lapsed, self.approve_again, self.actions):
            self.layout.addWidget(widget)
        for widget in (self.exported, self.failure, self._options()):
            self.layout.addWidget(widget)

    def _options(self) -> Widget:
        folder_setting = self._own_setting("ExportFolder")
        self.folder = self.field("exportFolder", partial(self.desktop.remember, folder_setting))
        self.folder.text = self.desktop.setting(folder_setting)
        choose = self.button("chooseFolder", _("Folder…"), self._choose_folder)
        self.pacs = self.field("pacs", self._set_pacs)
        self.pacs.text = self.sharing.destination
        self.pacs.placeholderText = "dicom://TITLE@host:104"
        self.title = self.field("callingTitle", self._set_pacs)
        self.title.text = self.sharing.calling_title
        self.title.toolTip = _("Our own AE title")
        self.unapproved = self.check_box("sendUnapproved", _("Send unapproved too"))
        add = partial(self.sharing.add_to_database, wait=False)
        database = self.button("addToDatabase", _("Add to DICOM database"), add)
        box, layout = folded(_("Export folder, formats and PACS"))
        layout.addLayout(row(self.folder, choose, stretch=0))
        layout.addLayout(self._format_boxes())
        layout.addLayout(row(label(_("PACS")), self.pacs, self.title, stretch=1))
        layout.addLayout(row(self.unapproved, database))
        return box

    def _format_boxes(self) -> Layout:
        """One for each format that a task of this module has, but the case, which always goes."""
        of_every_module = self.desktop.setting("Formats", " ".join(DEFAULT_FORMATS))
        chosen = self.desktop.setting(self._own_setting("Formats"), of_every_module).split()
        self.formats = {}
        for name, exporter in EXPORTERS.items():
            is_offered = any(map(exporter.applies_to, self.session.tasks.values()))
            if is_offered and exporter is not case_file.EXPORTER:
                self.formats[name] = self.check_box(name, translated(exporter.title))
                self.formats[name].checked = name in chosen
        return grid(self.formats.values())

    def _own_setting(self, name: str) -> str:
        return f"{self.logic.moduleName}/{name}"

    def _set_pacs(self, typed: str) -> None:
        self.sharing.set_destination(self.pacs.text.strip(), self.title.text.strip())

    def _choose_folder(self) -> str:
        start = self.folder.text or self.desktop.setting("ExportFolder")
        folder = self.desktop.choose_folder(_("Export to"), start)
        if folder:
            self.folder.text = folder
            self.desktop.remember(self._own_setting("ExportFolder"), folder)
        return folder

    def _export(self) -> None:
        folder = self.folder.text.strip() or self._choose_folder()
        if not folder:
            return
        ticked = [name for name, box in self.formats.items() if box.checked]
        self.desktop.remember("ExportFolder", folder)
        self.desktop.remember(self._own_setting("Formats"), " ".join(ticked))
        formats = [name for name in ticked if EXPORTERS[name].applies_to(self.session.task)]
        self.ask_before_overwriting(partial(self.logic.export, folder, formats, wait=False))

    def _choose(self) -> None:
        self.logic.choose(self.rival.currentData)

    def _send(self) -> None:
        self.sharing.send(self.unapproved.checked, wait=False)

    def refresh(self) -> None:
        """Show the review state, and how the last export of this case went."""
        session = self.session
        if not session.workspace.dragging and self._reader != session.reader:
            self._reader = session.reader
            self.reader.text = self._reader
        case = session.workspace.case
        has_result = case is not None and not case.is_blank
        self.actions.enabled = has_result
        say(self.state, session.summary().review if has_result else "")
        status = session.summary().status if has_result else None
        self.approve.enabled = status not in (Status.APPROVED, Status.DISPUTED)
        self.reject.enabled = status not in (Status.REJECTED, Status.DISPUTED)
        self._show_dispute(case.rivals if case else ())
        if not session.workspace.dragging:
            self._show_lapsed(count_lapsed(session) if case else 0)
        work = self.sharing.work
        self.export.enabled = work.job is None
        self.send.enabled = work.job is None
        is_about_this_case = work.job is not None or case is self.sharing.shared
        say(self.exported, work.status if is_about_this_case else "")
        say(self.failure, str(work.failure or ""))

    def _show_dispute(self, rivals: tuple[Case, ...]) -> None:
        self.choosing.visible = bool(rivals)
        if rivals is not self._dispute:
            self._dispute = rivals
            refill(self.rival, {rival.lineage.revision: _decision(rival) for rival in rivals})

    def _show_lapsed(self, count: int) -> None:
        lapsed = Message(
            "Approvals that have lapsed, as dates, answers or charts have changed: {count}. Check "
            "the values, then approve again.",
            count=count,
        )
        say(self.lapsed, lapsed if count else "")
        self.approve_again.visible = bool(count)


def _decision(case: Case) -> Message:
    reader = case.reader or Message("a reader who was not recorded")
    when = case.decided_at.replace("T", " ")
    if case.state == "rejected":
        return Message("{reader} rejected, {when}", reader=reader, when=when)
    return Message("{reader} approved, {when}", reader=reader, when=when)
