"""The case itself. An output folder guards this file, so it is none of the exporter's own."""

from __future__ import annotations

from obgyn.exports.exporter import Exporter
from obgyn.messages import Message
from obgyn.study.summary import Summary

EXPORTER = Exporter("case", Message("Case"), is_default=True)


def results_of(summary: Summary) -> dict[str, object]:
    """What a case's file carries for other programs to read."""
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
    return {
        "measurements": measurements,
        "status": summary.status,
        "review": summary.review,
        "method": summary.method,
        "remarks": list(summary.remarks),
    }
