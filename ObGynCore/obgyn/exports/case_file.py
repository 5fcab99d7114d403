"""The case itself. An output folder guards this file, so it is none of the exporter's own."""

from __future__ import annotations

from pathlib import Path

from obgyn.exports.exporter import Exporter
from obgyn.messages import Message
from obgyn.study.summary import Summary

EXPORTER = Exporter("case", Message("Case"), is_default=True)


def write_case(summary: Summary, path: Path) -> None:
    """Save a case, with its results for other programs to read."""
    measurements = []
    for result in summary.measurements:
        measurements.append(
            {
                "name": result.name,
                "value": result.number,
                "unit": result.unit,
                "note": result.note,
                "finding": result.finding,
                "frame": result.frame,
                "decimals": result.decimals,
            }
        )
    results = {
        "measurements": measurements,
        "status": summary.status,
        "review": summary.review,
        "method": summary.method,
        "remarks": summary.remarks,
    }
    summary.case.save(path, results)
