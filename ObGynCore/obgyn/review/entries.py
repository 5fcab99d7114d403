"""What a folder holds to review: a batch run's cases and refusals, and unmeasured scans."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias

from obgyn.cases.readers import case_name, key_of
from obgyn.cases.stored import Listing
from obgyn.errors import DocumentError
from obgyn.files import names_in
from obgyn.scans.folders import REVIEW_FOLDER, stem_of
from obgyn.tables import read_table
from obgyn.tasks.task import Task

Status: TypeAlias = Literal["waiting", "corrected", "approved", "rejected", "skipped"]
UNDECIDED: tuple[Status, ...] = ("waiting", "corrected")


@dataclass
class Entry:
    """One scan's line in a worklist."""

    key: str
    file: str
    partner: Path | None = None
    stored: Path | None = None
    """The case that a batch run, an export or the worklist itself left for it."""
    listing: Listing | None = None
    """Of `stored`, unless that is damaged."""
    refused: bool = False
    status: Status = "waiting"

    @property
    def name(self) -> str:
        """The scan's name, as the list shows it."""
        return stem_of(self.file)

    @property
    def certainty(self) -> float | None:
        """How sure the model was, from 0 for a refusal to 1. None until it has been asked."""
        if self.refused:
            return 0.0
        if self.listing:
            return self.listing.certainty
        return None


def listing_of(path: Path) -> Listing | None:
    """A case's listing, or None if it is damaged. It then gets its message when it is opened."""
    try:
        return Listing.read(path)
    except DocumentError:
        return None


def entries_in(folder: Path, task: Task) -> list[Entry]:
    """An entry for each scan that a folder holds, or has a result of. `folder` is resolved."""
    by_file: dict[str, Entry] = {}

    def entry_for(file: str) -> Entry:
        if file not in by_file:
            by_file[file] = Entry(key_of(folder, file), file)
        return by_file[file]

    for given in task.inputs.find([folder]):
        entry_for(str(given.path)).partner = given.partner
    for path in case_files(folder, task.name):
        listing = listing_of(path)
        entry = entry_for(listing.file if listing else str(path))
        # Of two cases of one scan, one that somebody has worked on stands.
        if entry.listing is None or entry.listing.state == "proposed":
            entry.stored = path
            entry.listing = listing
    for file in _refused_files(folder, task):
        entry_for(file).refused = True
    entries = list(by_file.values())
    _add_own_proposals(entries, folder / REVIEW_FOLDER, task)
    return entries


def case_files(folder: Path, task: str) -> list[Path]:
    """The cases of a task that lie directly in a folder."""
    ending = case_name("", task)
    files = []
    for name in names_in(folder):
        if name.endswith(ending) and not name.startswith("."):
            files.append(folder / name)
    return files


def _refused_files(folder: Path, task: Task) -> list[str]:
    table = folder / "measurements.csv"
    if not table.exists():
        return []
    files = []
    for row in read_table(table, "file", having="refused").values():
        if row.get("task") == task.name and row.get("status") == "refused":
            files.append(row["file"])
    return files


def _add_own_proposals(entries: list[Entry], review_folder: Path, task: Task) -> None:
    """Give the entries that have no case the one that a worklist has proposed, if any."""
    names = set(names_in(review_folder))
    for entry in entries:
        name = case_name(entry.key, task.name)
        if entry.stored is None and name in names:
            entry.stored = review_folder / name
            entry.listing = listing_of(entry.stored)
