"""After a change, bring up to date all else in a folder that rests on it."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from obgyn.batch.showing import Scans, shown_again, standing_in, stems_of
from obgyn.batch.table import Table
from obgyn.cases.case import Case
from obgyn.cases.readers import case_name
from obgyn.errors import ObGynError, WriteError
from obgyn.exports.examinations import export_examination, has_files
from obgyn.exports.exporter import ScanOf
from obgyn.record.folder import FolderRecord
from obgyn.study.examination import Examination
from obgyn.tasks.loading import load_case
from obgyn.tasks.registry import TASKS


def refresh_cases(
    record: FolderRecord,
    table: Table,
    cases: Iterable[Case],
    examination: Examination | None,
    scans: Scans,
    done: Collection[Path],
) -> list[str]:
    """Write cases' rows and outdated files again, but for the case files that are `done`."""
    messages = []
    for case in cases:
        for outputs, file, written in shown_again(record, case, examination, scans, done):
            table.record(case.task, outputs.stem, file, written.rows)
            messages += written.messages
    return messages


def refresh_without_examination(
    record: FolderRecord, table: Table, also_under: Sequence[Path] = ()
) -> list[str]:
    """The same for every case that belongs to no examination, such as a uterus's.

    Each message names its file. A case that fails doesn't stop the others.
    """
    messages = []
    done: set[Path] = set()
    for file in list(record.files.values()):
        if TASKS[file.task].is_obstetric or file.path.parent != record.path or file.path in done:
            continue
        try:
            case = standing_in(record, load_case(file.path))
            told = refresh_cases(record, table, [case], None, Scans(record, None, also_under), done)
            for stem in stems_of(record, case):
                done.add(record.path / case_name(stem, case.task))
        except WriteError:
            raise
        except ObGynError as error:
            told = [str(error)]
        messages += [f"{file.path.name}: {message}" for message in dict.fromkeys(told)]
    return messages


def refresh_examination(
    record: FolderRecord,
    table: Table,
    examination: Examination,
    done: Collection[Path],
    formats: Collection[str] = (),
    at_hand: ScanOf | None = None,
) -> list[str]:
    """The same for all of an examination, and for its reports. Those in `formats` are made."""
    if not examination.cases:
        return []
    scans = Scans(record, at_hand)
    messages = refresh_cases(record, table, examination.cases, examination, scans, done)
    if formats or has_files(record.path, examination.key):
        located = scans.with_paths(examination)
        messages += export_examination(located, record.path, formats, scans.scan_of)
    return messages
