"""The files that the exporters have for a case or a report."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from functools import partial
from pathlib import Path

from obgyn.cases.readers import case_name
from obgyn.cases.stored import StoredCase
from obgyn.errors import ObGynError
from obgyn.exports.exporter import CaseFile, Exporter, ReportFile, ScanOf
from obgyn.exports.owning import Wanted
from obgyn.exports.registry import EXPORTERS
from obgyn.exports.stamps import Decisions, Stamp, decision_of, slot_of
from obgyn.study.report import Report
from obgyn.study.summary import Summary
from obgyn.tasks.loading import restore
from obgyn.tasks.registry import TASKS

_UNREADABLE = (OSError, ValueError, SyntaxError, ObGynError)
"""What reading somebody else's file may raise. Pillow raises `SyntaxError` for a broken PNG."""


def case_files(summary: Summary, formats: Collection[str], scan_of: ScanOf) -> list[Wanted]:
    """The pictures and tables of one case, in every format."""
    case = summary.case
    stamp = Stamp.of_image(summary)
    has_result = case.state != "rejected" and not case.rivals and not case.is_blank
    wanted = []
    for exporter in EXPORTERS.values():
        for file in filter(None, (exporter.still, exporter.clip)):
            write = None
            if has_result and file is exporter.case_file(summary):
                write = partial(_write_case_file, file, summary, scan_of)
            wanted.append(
                Wanted(
                    exporter.name,
                    file.ending.format(task=case.task),
                    case.task,
                    stamp,
                    write,
                    partial(_recognise_case_file, file, summary),
                    is_asked=exporter.name in formats and write is not None,
                    inner_files=file.inner_files,
                )
            )
    return wanted


def _write_case_file(file: CaseFile, summary: Summary, scan_of: ScanOf, path: Path) -> None:
    file.write(summary, scan_of(summary.case), path)


def _recognise_case_file(file: CaseFile, summary: Summary, path: Path) -> Stamp | None:
    try:
        return Stamp() if file.recognise and file.recognise(summary, path) else None
    except _UNREADABLE:
        return None


def report_files(
    report: Report, today: Decisions, task: str, formats: Collection[str], scan_of: ScanOf
) -> list[Wanted]:
    """An examination's reports in every format, or with a `task`, those of one scan."""
    stamp = Stamp.of(report)
    wanted = []
    for exporter in EXPORTERS.values():
        file = exporter.scan_report if task else exporter.examination_report
        if file is None or (task and not exporter.applies_to(TASKS[task])):
            continue
        write = None
        if report.summaries or not task:
            write = partial(file.write, report, scan_of)
        wanted.append(
            Wanted(
                exporter.name,
                file.ending.format(task=task),
                _owner(file, task),
                stamp if file.can_be_signed else replace(stamp, is_signed=False),
                write,
                partial(_recognise_as, report, file),
                exporter.name in formats,
                today,
                names_predecessor=file.names_predecessor,
            )
        )
    return wanted


def _owner(file: ReportFile, task: str) -> str:
    """A report whose name has no task in it holds all of a fetus that its scan gave."""
    if not task or (TASKS[task].is_obstetric and "{task}" not in file.ending):
        return ""
    return task


def _recognise_as(report: Report, file: ReportFile, path: Path) -> Stamp | None:
    """A scan's signed report of release 0.2 says what its cases do on their own."""
    stamp = recognise_report(file, path)
    if stamp is None or stamp.says or not stamp.is_signed or report.examination:
        return stamp
    alone = Stamp.of(Report.of(*report.cases))
    return alone if alone.is_signed and alone.decisions == stamp.decisions else stamp


def recognise_report(file: ReportFile, path: Path) -> Stamp | None:
    """What a report says that no ledger knows. None if it isn't ours.

    A PDF or a SEG of release 0.2 names no cases, but the SR or the cases beside it are its own.
    """
    stamp = _stamp_in(file, path)
    if stamp is None or stamp.decisions or not stamp.is_signed:
        return stamp
    stem = path.name.removesuffix(file.ending)
    for other in scan_reports():
        beside = _stamp_in(other, path.with_name(stem + other.ending))
        if beside and beside.is_signed and beside.decisions and not beside.says:
            return replace(stamp, decisions=beside.decisions, images=0)
    decisions = _unrevised_approvals(path.parent, stem)
    if stem.startswith("examination-") and not decisions:
        return stamp
    return replace(stamp, decisions=decisions, images=0)


def scan_reports() -> list[ReportFile]:
    """The kinds of report that a scan can have."""
    exporters: Collection[Exporter] = EXPORTERS.values()
    return [exporter.scan_report for exporter in exporters if exporter.scan_report]


def _stamp_in(file: ReportFile, path: Path) -> Stamp | None:
    try:
        return file.recognise(path) if file.recognise and path.is_file() else None
    except _UNREADABLE:
        return None


def _unrevised_approvals(folder: Path, stem: str) -> dict[str, str]:
    decisions = {}
    for task in TASKS:
        try:
            stored = StoredCase.read(folder / case_name(stem, task))
            case = restore(stored)
        except ObGynError:
            continue
        is_named = not case.source.is_known_by_first_frame_only
        if case.state == "approved" and not stored.ancestors and is_named:
            decisions[slot_of(case)] = decision_of(case, is_approved=True)
    return decisions
