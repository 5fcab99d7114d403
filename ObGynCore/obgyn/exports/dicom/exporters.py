"""The declarations of the SR and the SEG. highdicom is slow to import, so it waits."""

from __future__ import annotations

from pathlib import Path

from obgyn.exports.exporter import Exporter, ReportFile, ScanOf
from obgyn.exports.stamps import Stamp
from obgyn.messages import Message
from obgyn.study.report import Report
from obgyn.tasks.task import Task


def _write_sr(report: Report, scan_of: ScanOf, path: Path) -> None:
    from obgyn.exports.dicom.sr import write_sr

    write_sr(report, path)


def _write_seg(report: Report, scan_of: ScanOf, path: Path) -> None:
    from obgyn.exports.dicom.segmentation import write_seg

    report.require_results()
    write_seg(report.cases[0], path, Stamp.of(report))


def _recognise(path: Path) -> Stamp | None:
    from obgyn.exports.dicom.stamping import stamp_in

    return stamp_in(path)


def _has_segmentation(task: Task) -> bool:
    return task.has_segmentation


_SR_FILE = ReportFile(".sr.dcm", _write_sr, recognise=_recognise, names_predecessor=True)
SR = Exporter(
    "sr", Message("DICOM SR"), scan_report=_SR_FILE, examination_report=_SR_FILE, is_dicom=True
)
SEG = Exporter(
    "seg",
    Message("DICOM SEG"),
    scan_report=ReportFile(".seg.dcm", _write_seg, recognise=_recognise),
    applies_to=_has_segmentation,
    is_dicom=True,
)
