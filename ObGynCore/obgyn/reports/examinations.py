"""The files of a whole examination, and the examinations that a folder of cases holds."""

from __future__ import annotations

import hashlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from pathlib import Path

from obgyn.cases.case import Case, Listing
from obgyn.cases.readers import case_name, latest_work, reader_folders
from obgyn.errors import DocumentError, NoReport
from obgyn.exports.examination import write_examination
from obgyn.pregnancy.examination import Examination
from obgyn.pregnancy.gathering import examination_key
from obgyn.reports.report import Report
from obgyn.scans.scan import Scan
from obgyn.tasks.registry import TASKS

_ENDINGS = {"csv": ".csv", "sr": ".sr.dcm", "pdf": ".pdf"}
SHARED = ("lmp", "scan_date", "ga_days", "transvaginal", "chart", "sac_rule")
"""The details that hold for all of an examination."""


def write_report(report: Report, kind: str, path: Path, scan_of: Callable[[Case], Scan]) -> None:
    """`kind` is sr, seg or pdf. Their libraries are slow to import, and Slicer lacks those of the PDF."""
    if kind == "pdf":
        from obgyn.reports.pdf import write_pdf

        write_pdf(report, scan_of, path)
    elif kind == "sr":
        from obgyn.reports.sr.document import write_sr

        write_sr(report, path)
    else:
        from obgyn.exports.dicom.segmentation import write_seg

        write_seg(report.cases[0], path)


def export_examination(
    examination: Examination,
    folder: Path,
    formats: Collection[str],
    scan_of: Callable[[Case], Scan],
) -> list[str]:
    """Returns why a file couldn't be made. An earlier one that isn't made again is out of date, and is removed."""
    name = hashlib.sha256(examination_key(examination.cases[0]).encode()).hexdigest()[:10]
    problems = []
    for kind, ending in _ENDINGS.items():
        path = folder / f"examination-{name}{ending}"
        try:
            if kind == "csv" and kind in formats:
                write_examination(examination, path)
                continue
            if kind in formats:
                write_report(Report.of_examination(examination), kind, path, scan_of)
                continue
        except NoReport as error:
            problems.append(f"No {kind.upper()}: {error}")
        with suppress(OSError):
            path.unlink()
    return problems


def examinations_in(folder: Path) -> Iterator[Examination]:
    """By patient and study, with the readers' work in place of the proposals."""
    readers, files = reader_folders(folder), dict[tuple[str, str], Path]()
    for task in (name for name, task in TASKS.items() if "fetus" in task.detail_types):
        for path in (
            path
            for each in (*readers, folder)
            for path in sorted(each.glob(f"[!.]*{case_name('', task)}"))
        ):
            files[task, Listing.read(path).file] = path
    patients: dict[str, dict[str, list[Case]]] = defaultdict(lambda: defaultdict(list))
    for (task, _), path in files.items():
        case = TASKS[task].check(Case.load(path))
        case = latest_work(folder, readers, task, case.source) or case
        patients[case.source.patient or examination_key(case)][examination_key(case)].append(case)
    for studies in patients.values():
        own = [Examination(cases, _details(cases)) for cases in studies.values()]
        for each in own:
            yield Examination(
                each.cases, each.details, [other for other in own if other is not each]
            )


def _details(cases: list[Case]) -> dict[str, str | int | float | bool]:
    found: dict[str, str | int | float | bool] = {}
    for case in cases:
        for name in case.details.keys() & SHARED:
            if found.setdefault(name, case.details[name]) != case.details[name]:
                raise DocumentError(
                    f"{Path(case.source.file).name} has another {name} than the rest of its examination."
                )
    return found
