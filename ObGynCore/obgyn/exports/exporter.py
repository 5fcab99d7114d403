"""What an export format declares: its files, and how each is written."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from obgyn.cases.case import Case
from obgyn.exports.stamps import Stamp
from obgyn.scans.scan import Scan
from obgyn.study.report import Report
from obgyn.study.summary import Summary
from obgyn.tasks.task import Task

ScanOf: TypeAlias = Callable[[Case], Scan]
"""Gives a case's pixels."""


@dataclass(frozen=True)
class CaseFile:
    """A file that shows one case."""

    ending: str
    """Follows the scan's stem. `{task}` stands for the task's name."""
    write: Callable[[Summary, Scan, Path], None]
    packages: tuple[str, ...] = ()
    """The files of `obgyn.requirements` that it needs, beyond what Slicer bundles."""
    inner_files: str = ""
    """If it is a folder, the pattern of our own files in it."""
    recognise: Callable[[Summary, Path], bool] | None = None
    """Whether a file that the folder's ledger doesn't know is ours, and of this case's task."""


@dataclass(frozen=True)
class ReportFile:
    """A file that renders a report."""

    ending: str
    """Follows the scan's stem, or the examination's name."""
    write: Callable[[Report, ScanOf, Path], None]
    """Raises `NoReport` if this format can't be made of the report, though others can."""
    packages: tuple[str, ...] = ()
    recognise: Callable[[Path], Stamp | None] | None = None
    """What a file says that the folder's ledger doesn't know. None if it isn't ours."""
    can_be_signed: bool = True
    """False for a table, which states each row's approval and always shows today's."""
    names_predecessor: bool = False
    """Whether `write` is to find a copy of the report that it follows at its path."""


def _every_task(task: Task) -> bool:
    return True


@dataclass(frozen=True)
class Exporter:
    """One format. It has any of four kinds of file."""

    name: str
    """As `--export` takes it."""
    title: str
    still: CaseFile | None = None
    """For a still, or one frame of a clip."""
    clip: CaseFile | None = None
    """For a task that follows a whole clip."""
    scan_report: ReportFile | None = None
    examination_report: ReportFile | None = None
    applies_to: Callable[[Task], bool] = _every_task
    is_default: bool = False
    is_dicom: bool = False
    """Whether its reports go to a PACS or a DICOM database."""

    def case_file(self, summary: Summary) -> CaseFile | None:
        """The file that it writes for a case, if any."""
        return self.clip if summary.is_clip else self.still

    def packages(self, summary: Summary) -> list[str]:
        """What must be installed to export a case in this format."""
        needed: list[str] = []
        for file in (self.case_file(summary), self.scan_report, self.examination_report):
            if file:
                needed += file.packages
        return list(dict.fromkeys(needed))
