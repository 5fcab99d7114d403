"""What the readers decided on each scan, gathered from the folders that hold their work."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from obgyn.cases.readers import case_name, key_of, plain_name, reader_folders
from obgyn.cases.stored import Listing, State
from obgyn.errors import DocumentError
from obgyn.messages import Message
from obgyn.review.entries import case_files
from obgyn.tasks.registry import TASKS
from obgyn.tasks.task import Task


class Decision(NamedTuple):
    """One reader's case of a scan. Decisions sort by their time."""

    saved_at: float
    path: Path
    state: State


@dataclass
class ReviewedScan:
    """A scan that someone has worked on."""

    file: str
    subfolder: str
    """The worklist's subfolder that holds it, which stands for the patient of a plain picture."""
    decisions: dict[str, Decision] = field(default_factory=dict)
    """Each reader's latest."""

    def cases_in(self, state: State) -> list[Path]:
        """The files of the readers' cases that are in a state, the oldest first."""
        return [each.path for each in sorted(self.decisions.values()) if each.state == state]


def only_task(folders: Sequence[Path]) -> str:
    """The name of the task that the folders have cases of. None, or several, is an error."""
    found = []
    for name in TASKS:
        if any(_all_case_files(folder, name) for folder in folders):
            found.append(name)
    if len(found) > 1:
        raise DocumentError(
            Message("There are cases of {tasks}. Choose one with --task.", tasks=", ".join(found))
        )
    if not found:
        listed = ", ".join(map(str, folders))
        raise DocumentError(Message("There are no cases in {folders}.", folders=listed))
    return found[0]


def reviewed_scans(folders: Sequence[Path], task: Task) -> list[ReviewedScan]:
    """Each scan once, whichever folders hold work on it."""
    scans: dict[tuple[str, int, str], ReviewedScan] = {}
    for folder in folders:
        files_by_case_name = {}
        for given in task.inputs.find([folder]):
            files_by_case_name[case_name(key_of(folder, str(given.path)), task.name)] = given.path
        for path in _all_case_files(folder, task.name):
            if Listing.read(path).state == "proposed":
                continue
            case = task.load(path)
            # The folder may have moved since the case was saved.
            file = files_by_case_name.get(path.name, Path(case.source.file))
            subfolder = "" if file.parent == folder else str(file.parent)
            scan = scans.setdefault(case.source.identity, ReviewedScan(str(file), subfolder))
            reader = plain_name(case.reader)
            decision = Decision(path.stat().st_mtime, path, case.state)
            scan.decisions[reader] = max(decision, scan.decisions.get(reader, decision))

    found = list(scans.values())
    if len({scan.subfolder for scan in found}) == 1:
        # A folder that holds every scan isn't one patient's.
        for scan in found:
            scan.subfolder = ""
    return found


def _all_case_files(folder: Path, task: str) -> list[Path]:
    files = []
    for each in (folder, *reader_folders(folder)):
        files += case_files(each, task)
    return files
