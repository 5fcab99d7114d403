"""The order of a PDF.

Page one has the patient, dates, findings, conclusion, table and charts. Earlier visits, images
and methods follow.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from obgyn.exports.exporter import ScanOf
from obgyn.exports.pdf import charts, figures, grids, visits
from obgyn.exports.pdf.page import DARK_GREY, FINDING_TINT, LIGHT_GREY, Pages
from obgyn.exports.pdf.patient import Patient, patient_of
from obgyn.exports.pdf.stamping import keywords_of
from obgyn.files import replacing
from obgyn.results.chart import fetus_name
from obgyn.results.quantity import Section
from obgyn.results.result import Result
from obgyn.study import remarks
from obgyn.study.findings import HEARTBEAT
from obgyn.study.report import Report
from obgyn.tasks.part import Colour

_AMBER: Colour = (255, 225, 160)
"""Of what somebody must still look at."""
_LONGEST_RUNNING_LINE = 200
_PARTICULARS_IN_RUNNING_LINE = 2
_SIGNATURE_LINE = f"Name {'_' * 30} Signed {'_' * 30} Date {'_' * 14}"
_SMALL = 7.5
_AROUND_A_TABLE_MM = 13


def write_pdf(report: Report, scan_of: ScanOf, path: Path) -> None:
    """Render a report."""
    report.require_results()
    patient = patient_of(report)
    pages = Pages(_running_line(report, patient))
    _head(pages, report, patient)
    _dates(pages, report)
    _findings(pages, report)
    _conclusion(pages, report)
    _values(pages, report)
    charts.draw(pages, report.charts())
    _visits(pages, report)
    _images(pages, report, scan_of)
    _methods(pages, report)
    with replacing(path) as draft:
        draft.write_bytes(pages.output())


def _running_line(report: Report, patient: Patient) -> str:
    """It opens with a word of ours, which sets the line's direction whatever the name's."""
    particulars = list(patient.particulars.items())[:_PARTICULARS_IN_RUNNING_LINE]
    parts = [f"Patient {patient.name}"]
    parts += (f"{caption} {value}" for caption, value in particulars if value)
    return " · ".join([*parts, report.review])[:_LONGEST_RUNNING_LINE]


def _head(pages: Pages, report: Report, patient: Patient) -> None:
    pages.set_title(report.subject.title)
    pages.set_keywords(keywords_of(report))
    pages.say(report.subject.title, 14, bold=True)
    pages.say(patient.name, 12)
    particulars = [f"{name}: {value}" for name, value in patient.particulars.items() if value]
    pages.say(" · ".join(particulars))
    pages.banner(report.review, LIGHT_GREY if report.approved else _AMBER, bold=True)


def _dates(pages: Pages, report: Report) -> None:
    dates = report.dates
    known = [result for result in dates if result.value is not None]
    if known:
        pages.ln(1)
        pages.say(" · ".join(f"{each.title} {each.text()}" for each in known), 11, bold=True)
    said: list[str] = []
    for result in dates:
        said += (note.text for note in result.notes)
    if said:
        pages.say(" ".join(dict.fromkeys(said)))
    background = [f"{each.title}: {each.text()}" for each in report.background]
    background += (report.title_of(fetus) for fetus in report.fetuses if report.label_of(fetus))
    if background:
        pages.say(" · ".join(background))


def _findings(pages: Pages, report: Report) -> None:
    pages.heading("Findings")
    for fetus in report.fetuses:
        for finding in report.findings(fetus):
            pages.banner(_whose(report, fetus) + finding, FINDING_TINT)
    outcomes = {fetus: [report.outcome(fetus)] for fetus in report.fetuses}
    for line in _once_for_all(report, outcomes):
        pages.say(line)
    for caution in report.cautions():
        pages.banner(caution, _AMBER)


def _whose(report: Report, fetus: str) -> str:
    return f"{report.title_of(fetus)}: " if report.names_fetuses else ""


def _once_for_all(report: Report, by_fetus: Mapping[str, Sequence[str]]) -> list[str]:
    """Each line after its fetus's name, unless it holds for every fetus."""
    lines = []
    for fetus, own in by_fetus.items():
        for line in filter(None, own):
            holds_for_all = all(line in others for others in by_fetus.values())
            lines.append(line if holds_for_all else _whose(report, fetus) + line)
    return list(dict.fromkeys(lines))


def _conclusion(pages: Pages, report: Report) -> None:
    if report.conclusion:
        pages.heading("Conclusion")
        pages.say(report.conclusion)
    if report.signature is None:
        pages.ln(4)
        pages.say(_SIGNATURE_LINE, 8, colour=DARK_GREY)


def _values(pages: Pages, report: Report) -> None:
    shown = [result for result in report.results if result.value is not None]
    measured = [result for result in shown if result.unit.is_geometric]
    mark_approval = not report.approved and any(result.approved for result in measured)
    tables = []
    for fetus in report.fetuses:
        title = fetus_name(fetus) if report.names_fetuses else ""
        tables.append(grids.grid_of(title, report.lines_of(fetus), mark_approval))
    pages.heading("Measurements", room_mm=_room_mm(tables))
    grids.draw(pages, tables)
    keys = []
    if any(result.is_typed for result in shown):
        keys.append(f"{grids.TYPED_MARK} Typed, not measured here.")
    if mark_approval and not all(result.approved for result in shown):
        keys.append(f"{grids.UNAPPROVED_MARK} Rests on something that is not approved.")
    if keys:
        pages.say(" ".join(keys), _SMALL)
    for line in _notes(report, _limits_the_value):
        pages.say(line, _SMALL)


def _room_mm(tables: Sequence[grids.Grid]) -> float:
    """What the first row of tables needs, with its heading and its key."""
    return _AROUND_A_TABLE_MM + max((table.height_mm for table in tables[:2]), default=0)


def _limits_the_value(result: Result) -> bool:
    """Such a note stands under the table, and any other among the methods."""
    is_unsound = result.value is None or result.unit.is_pixels or result.is_doubted
    return is_unsound or result.quantity is HEARTBEAT


def _is_of_the_method(result: Result) -> bool:
    return not _limits_the_value(result)


def _notes(report: Report, is_wanted: Callable[[Result], bool]) -> list[str]:
    """The notes on some values. Those on the dates, and the questions, stand above."""
    cautions = [*report.cautions(), *(question.text for question in report.doubts)]
    by_fetus = {}
    for fetus in report.fetuses:
        results = []
        for row in report.rows_of(fetus):
            is_above = row.result.quantity.section is Section.DATES or row.result.note in cautions
            if is_wanted(row.result) and not is_above:
                results.append(row.result)
        by_fetus[fetus] = remarks.titled_notes(results)
    return _once_for_all(report, by_fetus)


def _visits(pages: Pages, report: Report) -> None:
    grid = visits.grid_of(report.examination, report.names_fetuses) if report.examination else None
    if grid:
        pages.heading("Visits of this pregnancy", room_mm=_room_mm([grid]))
        grids.draw(pages, [grid])
        pages.say(visits.KEY, _SMALL)


def _images(pages: Pages, report: Report, scan_of: ScanOf) -> None:
    images = figures.images(report, scan_of)
    if not images:
        return
    columns, height_mm = 3, 43
    if len(images) in (1, 2, 4):  # These fill rows of two.
        columns, height_mm = 2, 62
    pages.heading("Images", room_mm=height_mm + 20)
    pages.pictures(images, columns, height_mm)


def _methods(pages: Pages, report: Report) -> None:
    pages.heading("Methods and evidence")
    cautions = report.cautions()
    for line in [*report.remarks(), *_notes(report, _is_of_the_method)]:
        if line not in cautions:
            pages.say(line, _SMALL)
