"""The PDF's declaration. Its libraries are slow to import and Slicer lacks them, so they wait."""

from __future__ import annotations

from pathlib import Path

from obgyn.exports.exporter import Exporter, ReportFile, ScanOf
from obgyn.exports.pdf.stamping import stamp_in
from obgyn.messages import Message
from obgyn.study.report import Report


def _write(report: Report, scan_of: ScanOf, path: Path) -> None:
    from obgyn.exports.pdf.document import write_pdf

    write_pdf(report, scan_of, path)


_FILE = ReportFile(".pdf", _write, packages=("pdf", "plots"), recognise=stamp_in)
EXPORTER = Exporter("pdf", Message("PDF"), scan_report=_FILE, examination_report=_FILE)
