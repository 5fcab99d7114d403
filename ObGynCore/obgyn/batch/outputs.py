"""The files of one case in an output folder."""

from __future__ import annotations

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from obgyn.cases.case import Case
from obgyn.cases.readers import case_name
from obgyn.cases.stored import Listing
from obgyn.errors import DocumentError
from obgyn.exports import case_file
from obgyn.exports.examinations import write_report
from obgyn.exports.exporter import CaseFile, Exporter
from obgyn.exports.registry import EXPORTERS, exporters_for
from obgyn.exports.tables import Cells, measurement_rows
from obgyn.scans.scan import Scan
from obgyn.study.report import Report
from obgyn.study.summary import Summary
from obgyn.tasks.registry import TASKS
from obgyn.tasks.task import Task


class Written(NamedTuple):
    """What writing a case gave."""

    rows: list[Cells]
    """For measurements.csv."""
    problems: list[str]
    """Why a report couldn't be made."""


@dataclass(frozen=True)
class Outputs:
    """Where one case's files go. It holds only names, so that it can be sent to a worker."""

    folder: Path
    stem: str
    task_name: str
    formats: Collection[str]

    @property
    def task(self) -> Task:
        """The case's task."""
        return TASKS[self.task_name]

    @property
    def case_path(self) -> Path:
        """The case's own file."""
        return self.folder / case_name(self.stem, self.task_name)

    @property
    def saves_case(self) -> bool:
        """Whether that file is among the formats."""
        return case_file.EXPORTER.name in self.formats

    def _path(self, ending: str) -> Path:
        return self.folder / f"{self.stem}{ending.format(task=self.task_name)}"

    def stored(self) -> Case | None:
        """The case that is there now, if any."""
        if not self.case_path.exists():
            return None
        return self.task.load(self.case_path)

    def write(self, scan: Scan, summary: Summary, stored: Case | None) -> Written:
        """Save the case if that is asked for, and write its other files."""
        if self.saves_case:
            case_file.write_case(summary, self.case_path)
        return self.render(scan, summary, stored)

    def render(self, scan: Scan, summary: Summary, stored: Case | None) -> Written:
        """Write all but the case's own file. Files that show the `stored` state of it go."""
        case = summary.case
        if case.state == "rejected":
            self._remove()
            return Written(measurement_rows(summary), [])
        if stored and replace(stored, id=case.id, source=case.source) != case:
            self._remove(keep=self.formats)
        exporters = exporters_for(self.formats)
        for exporter in exporters:
            file = exporter.case_file(summary)
            if file:
                file.write(summary, scan, self._path(file.ending))
        problems = self._write_reports(exporters, scan, case)
        return Written(measurement_rows(summary, problems), problems)

    def _write_reports(self, exporters: list[Exporter], scan: Scan, case: Case) -> list[str]:
        report = None
        problems = []
        for exporter in exporters:
            file = exporter.scan_report
            if file:
                report = report or Report.of(case, *self._cases_beside(case))
                path = self._path(file.ending)
                problems.append(write_report(exporter, file, report, lambda _: scan, path))
        return list(filter(None, problems))

    def _cases_beside(self, case: Case) -> list[Case]:
        """A report's name has no task in it, so it holds all of a fetus that this scan gave."""
        beside = []
        for task in TASKS.values():
            if task is self.task or not (task.is_obstetric and self.task.is_obstetric):
                continue
            other = replace(self, task_name=task.name).stored()
            if other and other.source.same_scan(case.source):
                beside.append(other)
        return beside

    def withdraw(self) -> None:
        """Remove an earlier run's unreviewed proposal, which would contradict a refusal."""
        with suppress(DocumentError, OSError):
            if self.case_path.exists() and Listing.read(self.case_path).state == "proposed":
                self.case_path.unlink()
                self._remove()

    def _remove(self, keep: Collection[str] = ()) -> None:
        for exporter in EXPORTERS.values():
            if exporter.name in keep:
                continue
            for file in (exporter.still, exporter.clip, exporter.scan_report):
                if file is None:
                    continue
                path = self._path(file.ending)
                with suppress(OSError):
                    if isinstance(file, CaseFile) and file.inner_files:
                        _remove_folder(path, file.inner_files)
                    else:
                        path.unlink()


def _remove_folder(folder: Path, our_files: str) -> None:
    """It stays if the user has put anything else in it."""
    for path in folder.glob(our_files):
        path.unlink()
    folder.rmdir()
