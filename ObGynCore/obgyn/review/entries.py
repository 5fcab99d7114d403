"""What a folder holds to review: a batch run's cases and refusals, and scans that nobody has measured."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias

from obgyn.cases.case import Listing
from obgyn.cases.readers import case_name, key_of
from obgyn.errors import DocumentError
from obgyn.files import names_in
from obgyn.scans.folders import REVIEW_FOLDER, stem_of
from obgyn.tables import read_table
from obgyn.tasks.task import Task

Status: TypeAlias = Literal["waiting", "corrected", "approved", "rejected", "skipped"]


@dataclass
class Entry:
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
        return stem_of(self.file)

    @property
    def certainty(self) -> float | None:
        return 0.0 if self.refused else self.listing.certainty if self.listing else None


def listing_of(path: Path) -> Listing | None:
    """A damaged case still gets its line in the list, and its message when it is opened."""
    try:
        return Listing.read(path)
    except DocumentError:
        return None


def entries_in(folder: Path, task: Task) -> list[Entry]:
    """`folder` is resolved."""
    found: dict[str, Entry] = {}

    def entry(file: str) -> Entry:
        return found.get(file) or found.setdefault(file, Entry(key_of(folder, file), file))

    for each in task.inputs([folder]):
        entry(str(each.path)).partner = each.partner
    ending = case_name("", task.name)
    for path in (
        folder / name for name in names_in(folder) if name.endswith(ending) and name[0] != "."
    ):
        listing = listing_of(path)
        own = entry(listing.file if listing else str(path))
        if own.listing is None or own.listing.state == "proposed":
            own.stored, own.listing = path, listing
    if (table := folder / "measurements.csv").exists():
        for row in read_table(table, "file", having="refused").values():
            if (row.get("task"), row.get("status")) == (task.name, "refused"):
                entry(row["file"]).refused = True
    made = set(names_in(folder / REVIEW_FOLDER))
    for own in found.values() if made else ():
        if own.stored is None and own.key + ending in made:
            own.stored = folder / REVIEW_FOLDER / (own.key + ending)
            own.listing = listing_of(own.stored)
    return list(found.values())
