"""Results out of Slicer: to a folder, the clipboard, the DICOM database or a PACS."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Collection
from pathlib import Path

from obgyn.cases.case import Case
from obgyn.errors import ObGynError
from obgyn.exports import case_file
from obgyn.exports.examinations import export_examination
from obgyn.exports.registry import EXPORTERS, exporters_for
from obgyn.exports.tables import clipboard_table
from obgyn.messages import Message, joined
from obgyn.progress import Progress
from obgyn.study.report import Report
from obgyn.study.summary import Summary
from obgyn_slicer.services.background import BackgroundWork
from obgyn_slicer.session import Session

_CALLING_TITLE = "OBGYN"


class Sharing:
    """`logic.sharing`."""

    def __init__(self, session: Session) -> None:
        self.work = BackgroundWork(session.loop, session.changed)
        self.shared: Case | None = None
        """The case that the work's status speaks of."""
        self._session = session
        self._desktop = session.desktop

    def export(self, folder: Path, formats: Collection[str], overwrite: bool, wait: bool) -> str:
        """Write the case, always, and the other formats. Returns the stem of the files' names."""
        from obgyn.batch.folder import OutputFolder

        summary = self._summary()
        examination = self._session.reporting.examination()
        own_formats = {case_file.EXPORTER.name}
        for exporter in exporters_for(formats):
            self._desktop.ensure_packages(*exporter.packages(summary))
            # A fetus's reports are those of its whole examination.
            if not (examination and exporter.scan_report and exporter.examination_report):
                own_formats.add(exporter.name)
        scan_of = self._session.reporting.scans()
        output = OutputFolder(folder, summary.task, own_formats)
        outputs, stored = output.reserve(summary.case, overwrite)

        def write(progress: Progress) -> list[str]:
            problems = output.export(outputs, scan_of(summary.case), summary, stored)
            if examination:
                problems += export_examination(examination, folder, formats, scan_of)
            return problems

        def done(problems: list[str]) -> None:
            exported = Message("Exported {stem} to {folder}", stem=outputs.stem, folder=folder)
            self.work.status = joined([exported, *problems], "\n")

        self.work.in_thread(Message("Exporting…"), write, done, wait)
        return outputs.stem

    def copy_table(self) -> None:
        """Put the values on the clipboard, for a spreadsheet or a report."""
        self._desktop.copy_text(clipboard_table(self._summary()))
        self.work.set_status(Message("The table is on the clipboard."))

    def add_to_database(self, wait: bool = True) -> None:
        """Store the report in Slicer's DICOM database. An unapproved one goes in as unverified."""
        write = self._dicom_writer(unapproved=True)
        scratch = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)

        def write_to_scratch(progress: Progress) -> list[Path]:
            return write(Path(scratch.name))

        def done(paths: list[Path]) -> None:
            with scratch:
                self._desktop.add_to_dicom_database(paths)
            self.work.status = Message("The report is in the DICOM database.")

        self.work.in_thread(Message("Writing the report…"), write_to_scratch, done, wait)

    @property
    def destination(self) -> str:
        """The address of the PACS, if one is set."""
        return self._desktop.setting("Pacs")

    @property
    def calling_title(self) -> str:
        """Our own AE title."""
        return self._desktop.setting("CallingTitle", _CALLING_TITLE)

    def set_destination(self, address: str, calling_title: str = _CALLING_TITLE) -> None:
        """Set the PACS: `dicom://TITLE@host:port`, a DICOMweb address, or nothing."""
        from obgyn.exports.dicom.pacs import Destination

        if address:
            Destination(address, calling_title)  # It refuses what isn't an address.
        self._desktop.remember("Pacs", address)
        self._desktop.remember("CallingTitle", calling_title)
        self.work.announce_change()

    def send(self, unapproved: bool = False, wait: bool = True) -> None:
        """Send the report to the PACS. Unless `unapproved`, only approved results go."""
        from obgyn.exports.dicom.pacs import FORMS, Destination, send

        if not self.destination:
            raise ObGynError(Message("Set the PACS first: {forms}.", forms=FORMS))
        destination = Destination(self.destination, self.calling_title)
        write = self._dicom_writer(unapproved)
        self._desktop.ensure_packages("pacs")

        def write_and_send(progress: Progress) -> str:
            with tempfile.TemporaryDirectory() as scratch:
                outcomes = list(send(write(Path(scratch)), destination, unapproved))
            said = joined([outcome.describe() for outcome in outcomes], "\n")
            if any(outcome.status == "failed" for outcome in outcomes):
                raise ObGynError(said)
            return said

        self.work.in_thread(Message("Sending…"), write_and_send, self.work.set_status, wait)

    def _summary(self) -> Summary:
        """That of the open case, which is then the one that is shared."""
        case = self._session.settled()
        if case.is_blank:
            raise ObGynError("There is nothing to export yet. Measure or draw first.")
        self.shared = case
        return self._session.summary()

    def _dicom_writer(self, unapproved: bool) -> Callable[[Path], list[Path]]:
        """What writes the report's DICOM files into a folder, on any thread."""
        summary = self._summary()
        if summary.case.state != "approved" and not unapproved:
            raise ObGynError("Only approved results are sent. Approve this one first.")
        examination = self._session.reporting.examination()
        if examination is None:
            report = Report.of(summary.case)
        elif unapproved:
            report = Report.of_examination(examination)
        else:
            report = Report.of_examination(examination.approved_only())
        scan_of = self._session.reporting.scans()

        def write(folder: Path) -> list[Path]:
            paths = []
            for exporter in EXPORTERS.values():
                file = exporter.examination_report if examination else exporter.scan_report
                if file and exporter.is_dicom and exporter.applies_to(summary.task):
                    paths.append(folder / f"report{file.ending}")
                    file.write(report, scan_of, paths[-1])
            return paths

        return write
