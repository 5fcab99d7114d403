"""The rows of measurements.csv."""

from __future__ import annotations

from obgyn.cases.case import Case
from obgyn.exports.summary import Summary

COLUMNS = (
    "file",
    "task",
    "name",
    "value",
    "unit",
    "status",
    "note",
    "finding",
    "frame",
    "scale",
    "method",
    "output",
    "reader",
)

Row = dict[str, str]


def number(value: float | None) -> str:
    return "" if value is None else f"{round(value, 3) + 0.0:.3f}"


def case_rows(case: Case, summary: Summary) -> list[Row]:
    shared = {
        "status": summary.status,
        "scale": case.calibration.describe(),
        "method": summary.method,
        "reader": case.reader,
    }
    remarks = [summary.review, *summary.remarks]
    return [
        {
            **shared,
            "name": each.name,
            "value": number(each.value),
            "unit": each.unit,
            "note": " ".join(filter(None, [each.finding, each.note, *remarks])),
            "finding": each.finding,
            "frame": "" if each.frame is None else str(each.frame),
        }
        for each in summary.measurements
    ] or [{**shared, "note": " ".join(remarks)}]
