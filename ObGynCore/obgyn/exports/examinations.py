"""The files of a whole examination."""

from __future__ import annotations

import hashlib
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from obgyn.errors import NoReport
from obgyn.exports.exporter import Exporter, ReportFile, ScanOf
from obgyn.exports.registry import EXPORTERS
from obgyn.messages import Message
from obgyn.study.examination import Examination, examination_key
from obgyn.study.report import Report

_ID_DIGITS = 10


def examination_formats() -> list[str]:
    """The formats in which a whole examination is written."""
    return [name for name, exporter in EXPORTERS.items() if exporter.examination_report]


def write_report(
    exporter: Exporter, file: ReportFile, report: Report, scan_of: ScanOf, path: Path
) -> str:
    """Write one report, or remove its outdated file and return why there can't be a new one."""
    try:
        file.write(report, scan_of, path)
    except NoReport as error:
        with suppress(OSError):
            path.unlink()
        return Message("No {format}: {reason}", format=exporter.name.upper(), reason=error)
    return ""


def export_examination(
    examination: Examination, folder: Path, formats: Collection[str], scan_of: ScanOf
) -> list[str]:
    """Write an examination's files, and return why any couldn't be made.

    An earlier file that isn't made again is out of date, and is removed.
    """
    key = examination_key(examination.cases[0])
    stem = f"examination-{hashlib.sha256(key.encode()).hexdigest()[:_ID_DIGITS]}"
    report = Report.of_examination(examination)
    problems = []
    for exporter in EXPORTERS.values():
        file = exporter.examination_report
        if file is None:
            continue
        path = folder / f"{stem}{file.ending}"
        if exporter.name in formats:
            problems.append(write_report(exporter, file, report, scan_of, path))
        else:
            with suppress(OSError):
                path.unlink()
    return list(filter(None, problems))
