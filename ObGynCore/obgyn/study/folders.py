"""The examinations that a folder of cases holds."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from obgyn.cases.case import Case
from obgyn.cases.readers import case_name, reader_folders
from obgyn.cases.stored import Listing
from obgyn.study.examination import Examination, examination_key
from obgyn.tasks.loading import latest_work
from obgyn.tasks.registry import TASKS
from obgyn.tasks.task import Task


def examinations_in(folder: Path) -> Iterator[Examination]:
    """By patient and study, with the readers' work in place of the proposals."""
    by_patient: dict[str, dict[str, list[Case]]] = defaultdict(dict)
    for task in TASKS.values():
        if not task.is_obstetric:
            continue
        for case in _cases_in(folder, task):
            key = examination_key(case)
            by_patient[case.source.patient or key].setdefault(key, []).append(case)
    for studies in by_patient.values():
        visits = [Examination(cases) for cases in studies.values()]
        for visit in visits:
            yield replace(visit, earlier=[other for other in visits if other is not visit])


def _cases_in(folder: Path, task: Task) -> Iterator[Case]:
    readers = reader_folders(folder)
    by_scan = {}
    for place in (*readers, folder):
        for path in sorted(place.glob(f"[!.]*{case_name('', task.name)}")):
            by_scan[Listing.read(path).file] = path
    for path in by_scan.values():
        case = task.load(path)
        yield latest_work(folder, readers, task, case.source) or case
