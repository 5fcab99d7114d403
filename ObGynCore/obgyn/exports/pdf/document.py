"""The order of a PDF: patient, values and findings, images, charts, methods, signature."""

from __future__ import annotations

from pathlib import Path

from obgyn.exports.exporter import ScanOf
from obgyn.exports.pdf import content, figures
from obgyn.exports.pdf.content import Patient
from obgyn.exports.pdf.page import Pages
from obgyn.exports.pdf.stamping import GREEN, keywords_of
from obgyn.files import replacing
from obgyn.study.report import Report
from obgyn.tasks.part import Colour

_AMBER: Colour = (255, 225, 160)
_LONGEST_RUNNING_LINE = 200
_PARTICULARS_IN_RUNNING_LINE = 2
_SIGNATURE_LINE = f"Name {'_' * 30}    Signed {'_' * 30}    Date {'_' * 14}"


def write_pdf(report: Report, scan_of: ScanOf, path: Path) -> None:
    """Render a report."""
    report.require_results()
    patient = content.patient_of(report)
    users_text = [patient.name, *patient.particulars.values(), report.review, *report.remarks()]
    pages = Pages(_running_line(report, patient), "".join(users_text))
    _head(pages, report, patient)
    _values(pages, report)
    _images(pages, report, scan_of)
    pages.pictures(figures.charts(report), columns=2, height_mm=54)
    _methods(pages, report)
    pages.heading("Signature")
    pages.ln(4)
    pages.say(_SIGNATURE_LINE)
    with replacing(path) as draft:
        draft.write_bytes(pages.output())


def _running_line(report: Report, patient: Patient) -> str:
    particulars = list(patient.particulars.values())[:_PARTICULARS_IN_RUNNING_LINE]
    line = " · ".join(filter(None, [patient.name, *particulars, report.review]))
    return line[:_LONGEST_RUNNING_LINE]


def _head(pages: Pages, report: Report, patient: Patient) -> None:
    pages.set_title(report.subject.title)
    pages.set_keywords(keywords_of(report))
    pages.say(report.subject.title, 16, bold=True)
    pages.say(patient.name, 12)
    particulars = [f"{name}: {value}" for name, value in patient.particulars.items() if value]
    pages.say("     ".join(particulars))
    pages.ln(1)
    pages.banner(report.review, GREEN if report.approved else _AMBER, bold=True)


def _values(pages: Pages, report: Report) -> None:
    approvals = {result.approved for result in report.results if result.value is not None}
    partly_approved = len(approvals) > 1
    for fetus in report.fetuses:
        pages.heading(f"Fetus {fetus}" if report.names_fetuses else "Measurements")
        results = [row.result for row in report.rows_of(fetus)]
        pages.grid(content.table(results, partly_approved))
        for finding in report.findings(fetus):
            pages.banner(finding, _AMBER)
    if partly_approved:
        pages.say(f"{content.UNAPPROVED_MARK} Rests on a measurement that is not approved.", 8)


def _images(pages: Pages, report: Report, scan_of: ScanOf) -> None:
    images = figures.images(report, scan_of)
    columns, height_mm = 3, 44
    if len(images) in (1, 2, 4):  # These fill rows of two.
        columns, height_mm = 2, 62
    pages.heading("Images", room_mm=height_mm + 14)
    pages.pictures(images, columns, height_mm)


def _methods(pages: Pages, report: Report) -> None:
    pages.heading("Methods and evidence")
    lines = report.remarks()
    notes = {fetus: report.notes(fetus) for fetus in report.fetuses}
    for fetus, own in notes.items():
        for note in own:
            holds_for_all = all(note in others for others in notes.values())
            lines.append(note if holds_for_all else f"Fetus {fetus}. {note}")
    for line in dict.fromkeys(lines):
        pages.say(line, 7.5)
