"""What a report says of its methods, scales and notes, with nothing said twice."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from obgyn.results.result import Result, Role
from obgyn.study.summary import Summary


def methods(summaries: Sequence[Summary]) -> list[str]:
    """Each method with its evidence, after what was measured by it."""
    by_method: dict[str, list[Summary]] = {}
    method: str
    for summary in summaries:
        proposal = summary.case.proposal
        is_proposed = proposal is not None and not summary.case.rivals
        method = proposal.method.describe() if proposal and is_proposed else summary.method
        by_method.setdefault(method, []).append(summary)
    lines = []
    for method, own in by_method.items():
        corrected = [summary for summary in own if summary.method != method]
        said = corrected[0].method if corrected else method
        if 0 < len(corrected) < len(own):
            said = f"{said} on {len(corrected)} of {len(own)} images"
        lines.append(f"{_measured_by(own)}: {said}.")
    return lines


def scales(summaries: Sequence[Summary]) -> str:
    """Each scale with its origin. If they differ, each follows the values that it holds for."""
    by_scale: dict[str, list[Summary]] = {}
    for summary in summaries:
        by_scale.setdefault(summary.case.calibration.describe(), []).append(summary)
    if len(by_scale) == 1:
        return f"Scale: {next(iter(by_scale))}"
    return " ".join(f"Scale of {_measured_by(own)}: {scale}" for scale, own in by_scale.items())


def _measured_by(summaries: Iterable[Summary]) -> str:
    """An obstetric task goes by its first quantity, as a report holds several such tasks."""
    names = []
    for summary in summaries:
        task = summary.task
        names.append(task.quantities[0].title if task.is_obstetric else task.title)
    return ", ".join(dict.fromkeys(names))


def titled_notes(results: Iterable[Result]) -> list[str]:
    """Each note once, after the titles of the values that it is about."""
    titles_by_note: dict[str, list[str]] = {}
    for result in results:
        for note in result.notes:
            titles_by_note.setdefault(note.text, []).append(_title(result))
    notes_by_titles: dict[str, list[str]] = {}
    for text, titles in titles_by_note.items():
        notes_by_titles.setdefault(", ".join(dict.fromkeys(titles)), []).append(text)
    return [f"{titles}: {' '.join(texts)}" for titles, texts in notes_by_titles.items()]


def _title(result: Result) -> str:
    """A z-score goes with its centile, and the ends of a range go together."""
    if result.role is Role.Z_SCORE:
        return replace(result, role=Role.CENTILE).title
    if result.role in (Role.LOW, Role.HIGH):
        return f"{result.quantity.title} range"
    return result.title
