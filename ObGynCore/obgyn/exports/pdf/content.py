"""The PDF's words, apart from their layout: the patient, and the table of values."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from obgyn.exports.dicom.sources import instances_of
from obgyn.results.findings import Phase
from obgyn.results.quantity import Quantity
from obgyn.results.result import Result, Role
from obgyn.study.report import Report

UNAPPROVED_MARK = "*"
_NO_NAME = "Not named in the scan"
_VALUE = "Value"
_ROLE_COLUMNS = {Role.AGE: "Age", Role.CENTILE: "Centile", Role.Z_SCORE: "z-score"}
"""These stand beside their size. Any other role has a row of its own."""
_COLUMNS = (_VALUE, *_ROLE_COLUMNS.values(), *(phase.caption for phase in Phase))
_TYPOGRAPHY = {" deg": "°", "mm2": "mm²", "px2": "px²"}


@dataclass(frozen=True)
class Patient:
    """Whom the report is about."""

    name: str
    particulars: dict[str, str]
    """By their captions, the most telling first. Some may be empty."""


def patient_of(report: Report) -> Patient:
    """From the first image's DICOM header. A picture gives only its file's name."""
    case = report.cases[0]
    if not case.source.instance_uid:
        files = dict.fromkeys(Path(each.source.file).name for each in report.cases)
        scan_date = (report.examination or case).facts.scan_date or ""
        return Patient(_NO_NAME, {"Scan": ", ".join(files), "Date": scan_date})
    header = instances_of(case)[0].header
    particulars = {
        "ID": str(header.PatientID or ""),
        "Born": _with_hyphens(header.PatientBirthDate),
        "Study date": _with_hyphens(header.StudyDate),
        "Accession": str(header.AccessionNumber or ""),
        "Institution": str(header.get("InstitutionName") or ""),
    }
    return Patient(_readable_name(str(header.PatientName or "")), particulars)


def _readable_name(dicom_name: str) -> str:
    """DICOM may give a name in several scripts."""
    scripts = []
    for script in dicom_name.split("="):
        scripts.append(" ".join(filter(None, script.split("^"))))
    return " / ".join(filter(None, scripts)) or _NO_NAME


def _with_hyphens(dicom_date: object) -> str:
    return re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", str(dicom_date or ""))


@dataclass
class _Line:
    title: str
    cells: dict[str, str] = field(default_factory=dict)


def table(results: Iterable[Result], mark_approval: bool) -> list[list[str]]:
    """A row for each size, with its age and centile, or its two phases, beside it."""
    lines: list[_Line] = []
    line_of: dict[Quantity, _Line] = {}
    for result in results:
        column = _VALUE
        if result.phase:
            column = result.phase.caption
        column = _ROLE_COLUMNS.get(result.role, column)
        if result.role is not Role.VALUE and result.role not in _ROLE_COLUMNS:
            line = _Line(replace(result, is_twin=False).title)
            lines.append(line)
        elif result.quantity in line_of:
            line = line_of[result.quantity]
        else:
            line = line_of[result.quantity] = _Line(result.quantity.title)
            lines.append(line)
        line.cells[column] = _typeset(result, mark_approval)

    columns = [name for name in _COLUMNS if any(name in line.cells for line in lines)]
    rows = [["", *columns]]
    for line in lines:
        rows.append([line.title, *(line.cells.get(column, "") for column in columns)])
    return rows


def _typeset(result: Result, mark_approval: bool) -> str:
    text = result.text()
    for plain, typeset in _TYPOGRAPHY.items():
        text = text.replace(plain, typeset)
    if mark_approval and not result.approved and result.value is not None:
        return f"{text} {UNAPPROVED_MARK}"
    return text
