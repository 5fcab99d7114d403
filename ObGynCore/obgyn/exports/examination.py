"""An examination's table as CSV."""

from __future__ import annotations

from pathlib import Path

from obgyn.exports.measurements import number
from obgyn.exports.summary import summarise
from obgyn.pregnancy.examination import Examination
from obgyn.tables import write_table
from obgyn.tasks.registry import TASKS

COLUMNS = ("fetus", "name", "value", "unit", "status", "note", "finding")


def write_examination(examination: Examination, path: Path) -> None:
    rows = [
        {
            "fetus": entry.fetus,
            "name": each.name,
            "value": each.text() if each.unit == "date" else number(each.value),
            "unit": each.unit,
            "status": "approved" if entry.approved else "not approved",
            "note": each.note,
            "finding": each.finding,
        }
        for entry in examination.table()
        for each in [entry.measurement]
    ]
    for case in examination.cases:
        if case.shapes:
            summary = summarise(TASKS[case.task], case)
            note = f"{case.task} on {case.source.file}. {summary.method}."
            rows.append(
                {
                    "fetus": str(case.details.get("fetus", "A")),
                    "name": "source",
                    "status": summary.status,
                    "note": note,
                }
            )
    write_table(path, COLUMNS, rows)
