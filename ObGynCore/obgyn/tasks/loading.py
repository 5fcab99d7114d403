"""Read the cases of any task."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from obgyn.cases.case import Case
from obgyn.cases.readers import work_files
from obgyn.cases.stored import StoredCase
from obgyn.errors import DocumentError
from obgyn.messages import Message
from obgyn.scans.scan import Source
from obgyn.tasks.registry import TASKS
from obgyn.tasks.task import Task


def restore(stored: StoredCase) -> Case:
    """A stored case, checked by its own task."""
    if stored.task not in TASKS:
        raise DocumentError(
            Message(
                "This case is for the task {task}, which this release doesn't have.",
                task=stored.task,
            )
        )
    return TASKS[stored.task].restore(stored)


def load_case(path: Path) -> Case:
    """Read a case file, or raise `DocumentError`."""
    return restore(StoredCase.read(path))


def case_from_json(text: str | bytes) -> Case:
    """Read a case file's text, or raise `DocumentError`."""
    return restore(StoredCase.from_json(text))


def latest_work(folder: Path, readers: Sequence[Path], task: Task, source: Source) -> Case | None:
    """The latest decision that a reader made on a scan, or else the latest edit."""
    worked_on = []
    for path in work_files(folder, readers, task.name, source.file):
        case = task.load(path)
        if case.has_user_work and case.source.same_scan(source):
            worked_on.append(case)
    for case in worked_on:
        if case.is_decided:
            return case
    return worked_on[0] if worked_on else None
