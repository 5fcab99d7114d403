"""What an exported file says, and which decisions it rests on."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from obgyn import documents
from obgyn.cases.case import Case
from obgyn.cases.lineage import fingerprint
from obgyn.results.result import Result
from obgyn.scans.scan import Source
from obgyn.study.examination import Examination
from obgyn.study.report import Report
from obgyn.study.summary import Status, Summary
from obgyn.tasks.context import Context

Decisions: TypeAlias = Mapping[str, str]
"""The state of each of some cases, by `slot_of`."""
_KIND = "stamp"
_FORMAT_VERSION = 1
_APPROVED = "approved "
_ENTRIES = "entries"
"""Among an examination's decisions, this stands for all that only a signature approves."""


def scan_name(source: Source) -> str:
    """A scan's identity. A UID tells a clip, also where an older case has no hash of it."""
    if source.instance_uid or not source.content:
        return source.key
    return f"{source.key}-{fingerprint(source.content)}"


def slot_of(case: Case) -> str:
    """Equal for the copies of one task's case on one scan."""
    return f"{case.task} {scan_name(case.source)}"


def task_in(slot: str) -> str:
    """The task of a `slot_of`."""
    return slot.partition(" ")[0]


def scan_in(slot: str) -> str:
    """The `scan_name` of a `slot_of`."""
    return slot.partition(" ")[2]


def key_in(name: str) -> str:
    """The `Source.key` of a `scan_name`."""
    return name.partition("-")[0]


def decision_of(case: Case, is_approved: bool) -> str:
    """Changes with a case's shapes, scale and review state, and with the dates it rests on."""
    basis = case.approval.basis if case.approval else Context.of(case).basis
    state = fingerprint(case.verdict, basis)
    return f"{_APPROVED}{state}" if is_approved else state


def decisions_of(summaries: Iterable[Summary]) -> dict[str, str]:
    """The state of some images."""
    decisions = {}
    for summary in summaries:
        is_approved = summary.status is Status.APPROVED
        decisions[slot_of(summary.case)] = decision_of(summary.case, is_approved)
    return decisions


def decisions_in(examination: Examination) -> dict[str, str]:
    """The state of all of an examination's cases, as far as its table goes."""
    decisions = decisions_of(map(examination.summary, examination.cases))
    for case in examination.cases if examination.conflict else examination.lapsed:
        decisions[slot_of(case)] = decision_of(case, is_approved=False)
    return decisions | {_ENTRIES: _entries_of(examination)}


def decisions_shown(report: Report) -> dict[str, str]:
    """The state of what a report shows."""
    return decisions_of(report.summaries) | {_ENTRIES: _entries_of(report.examination)}


def _entries_of(examination: Examination | None) -> str:
    if examination and (examination.signature or examination.awaits_signature):
        return examination.signing_basis
    return ""


@dataclass(frozen=True)
class Stamp:
    """Kept in the folder's ledger, and within a PDF, an SR or a SEG."""

    says: str = ""
    """A fingerprint of its values and words, wherever its scans lie. Empty if it isn't known."""
    is_signed: bool = False
    decisions: Decisions = field(default_factory=dict)
    images: int = 0
    """How many cases it rests on, which is all that a PDF of release 0.2 tells of them."""
    entries: str = ""
    """A fingerprint of what a signature covers, if the report has one or needs one."""

    @staticmethod
    def of(report: Report) -> Stamp:
        """That of a report."""
        if report.is_empty:
            return Stamp(fingerprint())
        decisions = decisions_of(report.summaries)
        words = [report.review, *report.remarks(), *report.open_questions()]
        if report.examination:
            if not decisions:
                decisions = decisions_of(map(report.examination.summary, report.sources))
            words += report.conclusion, *map(report.title_of, report.fetuses)
            words += (report.examination.context(fetus).basis for fetus in report.fetuses)
        says = _says(decisions, [*report.results, *report.background], words)
        return Stamp(says, report.approved, decisions, entries=_entries_of(report.examination))

    @staticmethod
    def of_image(summary: Summary) -> Stamp:
        """That of a picture or a table of one case, which nobody signs."""
        decisions = decisions_of([summary])
        words = [summary.review, summary.method, *summary.remarks]
        return Stamp(_says(decisions, summary.measurements, words), False, decisions)

    def holds(self, today: Decisions) -> bool:
        """Whether nothing that is known today contradicts it."""
        if today.get(_ENTRIES, self.entries) != self.entries:
            return False
        if not self.decisions:
            approved = [state for state in today.values() if state.startswith(_APPROVED)]
            return bool(approved) or _count(today) < self.images
        return all(today.get(slot, state) == state for slot, state in self.decisions.items())

    def is_within(self, today: Decisions) -> bool:
        """Whether all of its cases are known today, so that a new report is no poorer."""
        return self.decisions.keys() <= today.keys() and self.images <= _count(today)

    def to_json(self) -> str:
        """As a report carries it."""
        return documents.dumps(self, _KIND, _FORMAT_VERSION)

    @staticmethod
    def from_json(text: str | bytes) -> Stamp:
        """Read that form, or raise `DocumentError`."""
        return documents.loads(text, Stamp, _KIND, _FORMAT_VERSION)


def _count(today: Decisions) -> int:
    """Of the cases."""
    return len(today.keys() - {_ENTRIES})


def _says(decisions: Decisions, results: Sequence[Result], words: Sequence[str]) -> str:
    rows = []
    for result in results:
        rows.append(f"{result.fetus} {result.name} {result.text()} {result.note} {result.finding}")
    return fingerprint(sorted(decisions.items()), *rows, *words)
