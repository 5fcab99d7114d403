"""What is said about a case, in the same words in the panel and in every export."""

from __future__ import annotations

from dataclasses import dataclass

from obgyn.cases.case import Case
from obgyn.tasks.lengths import CHECK_SCALE
from obgyn.tasks.task import Measurement, Task

REVIEW_WORDS = {
    "proposed": "Not reviewed: an automatic proposal.",
    "needs-review": "Not reviewed: an automatic proposal that needs a close look.",
    "corrected": "Not approved: edited by hand.",
    "approved": "Approved.",
    "rejected": "Rejected: no values are reported.",
}


@dataclass(frozen=True)
class Summary:
    measurements: list[Measurement]
    status: str
    review: str
    method: str
    remarks: tuple[str, ...]


def summarise(task: Task, case: Case) -> Summary:
    measurements = [] if case.state == "rejected" else task.measure(case)
    proposal = case.proposal
    doubts = proposal.doubts if proposal and case.state == "proposed" else ()
    doubtful = doubts or any(CHECK_SCALE in measurement.note for measurement in measurements)
    status = "needs-review" if case.state == "proposed" and doubtful else case.state
    method = "Drawn by hand"
    if proposal:
        method = proposal.method.describe() + (
            "; corrected by hand" if case.shapes != proposal.shapes else ""
        )
    remarks = (
        *doubts,
        *(proposal.checks if proposal else ()),
        *task.checks(case),
        case.source.note,
        task.caveat,
    )
    return Summary(measurements, status, REVIEW_WORDS[status], method, tuple(filter(None, remarks)))
