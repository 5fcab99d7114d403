"""After a change, bring up to date all else in a folder that rests on it."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from pathlib import Path

from obgyn.batch.showing import Scans, shown_again
from obgyn.batch.table import Table
from obgyn.cases.case import Case
from obgyn.exports.examinations import export_examination, has_files
from obgyn.exports.exporter import ScanOf
from obgyn.record.folder import FolderRecord
from obgyn.study.examination import Examination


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
