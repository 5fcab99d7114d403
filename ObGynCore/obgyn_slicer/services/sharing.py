"""Results out of Slicer: to a folder, the clipboard, the DICOM database or a PACS."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Collection
from pathlib import Path
from typing import TYPE_CHECKING

from obgyn.cases.case import Case
from obgyn.errors import ObGynError
from obgyn.exports.summary import summarise
from obgyn.progress import Progress
from obgyn.tables import pasteable
from obgyn_slicer.scene import examinations
from obgyn_slicer.services import examination as examining
from obgyn_slicer.services.background import BackgroundWork
from obgyn_slicer.session import Session

if TYPE_CHECKING:
    from obgyn.reports.report import Report


class Sharing:
    """`logic.sharing`."""

    shared: Case | None = None
    """The case that `status` speaks of."""

    def __init__(self, session: Session) -> None:
        self.work = BackgroundWork(session.loop, session.changed)
        self._session = session
        self._desktop = session.desktop

    def _examination_and_scans(self):  # type: ignore[no-untyped-def]
        if "fetus" in self._session.task.detail_types:
            return examining.examination_and_scans(self._session)
        return None, self._session.opened.scan_for

    def export(self, folder: Path, formats: Collection[str], overwrite: bool, wait: bool) -> str:
        from obgyn.batch.folder import OutputFolder
        from obgyn.batch.outputs import FORMATS, REPORTS
        from obgyn.reports.examinations import export_examination

        logic, case = self._session, examinations.completed(self._case())
        for unknown in set(formats) - set(FORMATS):
            raise ObGynError(f"There is no format {unknown}. There are {', '.join(FORMATS)}.")
        if logic.task.whole_clip and case.source.frames > 1 and "overlay" in formats:
            self._desktop.ensure_packages("proposing")
        if "pdf" in formats:
            self._desktop.ensure_packages("pdf", "plots")
        examination, scan_of = self._examination_and_scans()
        # A fetus's reports are those of its whole examination.
        output = OutputFolder(
            folder, logic.task, {*formats, "case"} - (REPORTS.keys() if examination else set())
        )
        outputs, stored = output.reserve(case, overwrite)

        def work(progress: Progress) -> list[str]:
            problems = output.export(outputs, scan_of(case), case, stored)
            return problems + (
                export_examination(examination, folder, formats, scan_of) if examination else []
            )

        def done(problems: list[str]) -> None:
            self.work.status = "\n".join([f"Exported {outputs.stem} to {folder}", *problems])

        self.shared = self._session.case
        self.work.in_thread("Exporting…", work, done, wait)
        return outputs.stem

    def _case(self) -> Case:
        case = self._session.settled()
        if case.is_blank:
            raise ObGynError("There is nothing to export yet. Measure or draw first.")
        return case

    def copy_table(self) -> None:
        """As a spreadsheet or a report takes it, with the review state."""
        self.shared, summary = (
            self._case(),
            summarise(self._session.task, examinations.completed(self._case())),
        )
        rows = [[each.name, each.text(), each.finding] for each in summary.measurements]
        self._desktop.copy_text(pasteable([*rows, [summary.review, f"{summary.method}.", ""]]))
        self.work.status = "The table is on the clipboard."
        self.work.announce_change()

    def _dicom_files(self, unapproved: bool) -> Callable[[Path], list[Path]]:
        """What writes the report's files into a folder, on any thread."""
        from obgyn.reports.examinations import write_report
        from obgyn.reports.report import Report

        case = self.shared = self._case()
        if case.state != "approved" and not unapproved:
            raise ObGynError("Only approved results are sent. Approve this one first.")
        examination, scan_of = self._examination_and_scans()
        report: Report = (
            Report.of_examination(examination, not unapproved) if examination else Report.of(case)
        )

        def write(folder: Path) -> list[Path]:
            paths = {
                kind: folder / f"report.{kind}.dcm"
                for kind in ("sr", "seg")[: 1 + (case.task == "pelvic-floor")]
            }
            for kind, path in paths.items():
                write_report(report, kind, path, scan_of)
            return list(paths.values())

        return write

    def add_to_database(self, wait: bool = True) -> None:
        """Into Slicer's own DICOM database. An unapproved result goes in as unverified."""
        write, scratch = (
            self._dicom_files(unapproved=True),
            tempfile.TemporaryDirectory(ignore_cleanup_errors=True),
        )

        def done(paths: list[Path]) -> None:
            with scratch:
                self._desktop.add_to_dicom_database(paths)
            self.work.status = "The report is in the DICOM database."

        self.work.in_thread("Writing the report…", lambda _: write(Path(scratch.name)), done, wait)

    @property
    def destination(self) -> str:
        return self._desktop.setting("Pacs")

    def set_destination(self, address: str, calling_title: str = "OBGYN") -> None:
        """`dicom://TITLE@host:port`, a DICOMweb address, or nothing."""
        from obgyn.exports.dicom.pacs import Destination

        if address:
            Destination(address, calling_title)
        self._desktop.remember("Pacs", address)
        self._desktop.remember("CallingTitle", calling_title)
        self.work.announce_change()

    def send(self, unapproved: bool = False, wait: bool = True) -> None:
        from obgyn.exports.dicom.pacs import FORMS, Destination, send

        if not self.destination:
            raise ObGynError(f"Set the PACS first: {FORMS}.")
        destination = Destination(self.destination, self._desktop.setting("CallingTitle", "OBGYN"))
        write = self._dicom_files(unapproved)
        self._desktop.ensure_packages("pacs")

        def work(progress: Progress) -> str:
            with tempfile.TemporaryDirectory() as scratch:
                outcomes = list(send(write(Path(scratch)), destination, unapproved))
            said = "\n".join(each.describe() for each in outcomes)
            if any(each.status == "failed" for each in outcomes):
                raise ObGynError(said)
            return said

        def done(said: str) -> None:
            self.work.status = said

        self.work.in_thread("Sending…", work, done, wait)
