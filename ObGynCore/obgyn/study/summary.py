"""What is said about one case, in the same words in the panel and in every export."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum

from obgyn.cases.case import Case
from obgyn.messages import Message
from obgyn.results.result import Result
from obgyn.tasks.context import Context
from obgyn.tasks.registry import TASKS
from obgyn.tasks.task import Task


class Status(StrEnum):
    """A case's review state. Each member's value is its spelling in the tables."""

    PROPOSED = "proposed"
    NEEDS_REVIEW = "needs-review"
    """A proposal that is doubted."""
    CORRECTED = "corrected"
    APPROVED = "approved"
    REJECTED = "rejected"


_REVIEW_WORDS = {
    Status.PROPOSED: Message("Not reviewed: an automatic proposal."),
    Status.NEEDS_REVIEW: Message("Not reviewed: an automatic proposal that needs a close look."),
    Status.CORRECTED: Message("Not approved: edited by hand."),
    Status.APPROVED: Message("Approved."),
    Status.REJECTED: Message("Rejected: no values are reported."),
}


@dataclass(frozen=True)
class Summary:
    """One image's part of a report."""

    case: Case
    measurements: tuple[Result, ...]
    doubts: tuple[str, ...]
    """Reasons to look closely. They go once somebody has."""
    checks: tuple[str, ...]
    """All else that must be read with every value."""

    @property
    def task(self) -> Task:
        """The case's task."""
        return TASKS[self.case.task]

    @property
    def status(self) -> Status:
        """The review state."""
        is_doubted = self.doubts or any(result.is_doubted for result in self.measurements)
        if self.case.state == "proposed" and is_doubted:
            return Status.NEEDS_REVIEW
        return Status(self.case.state)

    @property
    def review(self) -> Message:
        """The review state as a sentence."""
        return _REVIEW_WORDS[self.status]

    @property
    def method(self) -> Message:
        """What made the shapes, with its evidence."""
        proposal = self.case.proposal
        if proposal is None:
            return Message("Drawn by hand")
        if self.case.shapes == proposal.shapes:
            return proposal.method.describe()
        return Message("{method}; corrected by hand", method=proposal.method.describe())

    @property
    def remarks(self) -> tuple[str, ...]:
        """The doubts and the checks."""
        return self.doubts + self.checks

    @property
    def findings(self) -> list[Message]:
        """Those of all its results."""
        return [result.finding for result in self.measurements if result.findings]

    @property
    def is_clip(self) -> bool:
        """Whether its shapes follow several frames."""
        return self.task.whole_clip and self.case.source.frames > 1


def summarise(case: Case, context: Context | None = None) -> Summary:
    """Measure a case. Without a context, its ages and centiles go by its own facts."""
    task = TASKS[case.task]
    measurements = [] if case.state == "rejected" else task.measure(case, context)
    doubts: tuple[str, ...] = ()
    checks: list[str] = []
    if case.proposal:
        checks += case.proposal.checks
        if case.state == "proposed":
            doubts = case.proposal.doubts
    checks += [*task.display.checks(case), case.source.note, task.caveat]
    return Summary(case, tuple(measurements), doubts, tuple(filter(None, checks)))
