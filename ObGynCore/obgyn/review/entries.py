"""What a folder holds to review: a batch run's cases and refusals, and unmeasured scans."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple, TypeAlias

from obgyn.cases.readers import case_name, key_of, plain_name
from obgyn.cases.stored import UNHASHED, Listing
from obgyn.errors import DocumentError
from obgyn.record.folder import CaseFile, FolderRecord
from obgyn.review.places import Places
from obgyn.scans.folders import REVIEW_FOLDER, stem_of
from obgyn.scans.scan import Input, Source
from obgyn.tables import read_table
from obgyn.tasks.task import Task

Status: TypeAlias = Literal["waiting", "corrected", "lapsed", "approved", "rejected", "skipped"]
UNDECIDED: tuple[Status, ...] = ("waiting", "corrected", "lapsed")


class ScanId(NamedTuple):
    """A scan's content, as far as it is known."""

    key: str
    content: str
    """Empty for a still, and for a clip of which only the first frame is known."""

    @staticmethod
    def of(source: Source) -> ScanId:
        """That of a scan, or of a case."""
        return ScanId(source.key, source.content)

    @staticmethod
    def listed(listing: Listing) -> ScanId | None:
        """That of a case's file, if its start tells."""
        keys = listing.keys
        if keys is None:
            return None
        return ScanId(keys.scan, "" if keys.content == UNHASHED else keys.content)

    def may_be(self, other: ScanId) -> bool:
        """Whether nothing that is known of both tells them apart."""
        are_both_known = self.content and other.content
        return self.key == other.key and (self.content == other.content or not are_both_known)


@dataclass(eq=False)
class Entry:
    """One scan's line in a worklist."""

    folder: Path
    file: str
    partner: Path | None = None
    scan: ScanId | None = None
    """What the file holds. Until it has been opened, that is what its cases say."""
    stored: CaseFile | None = None
    """The case that a batch run, an export or the worklist itself left for it."""
    own: list[CaseFile] = field(default_factory=list)
    """The reader's work that names it."""
    damage: DocumentError | None = None
    """Of a case's file, if the entry stands for one that can't be read."""
    is_missing: bool = False
    """No hint leads to a file, so `file` is only where the scan once was."""
    refused: bool = False
    status: Status = "waiting"

    @cached_property
    def key(self) -> str:
        """Its own in the list, by its path."""
        return key_of(self.folder, self.file)

    @property
    def name(self) -> str:
        """The scan's name, as the list shows it."""
        return stem_of(self.file)

    @property
    def certainty(self) -> float | None:
        """How sure the model was, from 0 for a refusal to 1. None until it has been asked."""
        if self.refused:
            return 0.0
        if self.stored:
            return self.stored.listing.certainty
        return None


class Listed(NamedTuple):
    """A folder's entries, and the work that has none."""

    entries: list[Entry]
    displaced: list[CaseFile]
    """The reader's work on scans whose paths now hold others."""
    searched: list[Path]
    """The folders that should have held a scan and don't."""


def is_visible_work(listing: Listing, reader: str) -> bool:
    """Whether a case is a reader's own, or is work that bears no name."""
    if listing.reader:
        return listing.reader == reader or plain_name(listing.reader) == plain_name(reader)
    return listing.state != "proposed"


def list_entries(
    record: FolderRecord,
    task: Task,
    reader: str,
    scans: Sequence[Input],
    opened: Mapping[str, ScanId],
) -> Listed:
    """An entry for each of a folder's scans, and for each that it has a result of.

    Cases are matched to scans by their hints, unless the scans that were `opened` show otherwise.
    """
    lister = _Lister(record.path, reader, scans, opened)
    files = [file for file in list(record.files.values()) if file.task == task.name]
    astray = [file for file in files if not lister.place(file)]
    for file in astray:
        lister.place_by_content(file)
    for refused in _refused_files(record.path, task):
        lister.refuse(refused)
    entries = list(lister.by_file.values())
    for path, error in list(record.damaged.items()):
        if path.parent == record.path and path.name.endswith(case_name("", task.name)):
            entries.append(Entry(record.path, str(path), damage=error))
    return Listed(entries, lister.displaced, sorted(map(Path, lister.places.searched)))


class _Lister:
    """Gives each case to one entry."""

    def __init__(
        self, folder: Path, reader: str, scans: Sequence[Input], opened: Mapping[str, ScanId]
    ) -> None:
        self.by_file: dict[str, Entry] = {}
        self.displaced: list[CaseFile] = []
        self._folder = folder
        self._top = str(folder)
        self._review = str(folder / REVIEW_FOLDER)
        self._reader = reader
        self._opened = opened
        self._by_scan: dict[str, list[Entry]] = {}
        self._opened_by_scan: dict[str, list[str]] = {}
        for file, scan in opened.items():
            self._opened_by_scan.setdefault(scan.key, []).append(file)
        for given in scans:
            self._entry_at(str(given.path)).partner = given.partner
        self._own_scans = {key: list(entries) for key, entries in self._by_scan.items()}
        """Of the scans that lie in the folder, those that have been opened."""
        self.places = Places(set(self.by_file))

    def place(self, file: CaseFile) -> bool:
        """Give a case to the scan that its hints lead to. False if they lead to none that fits."""
        holder = _holder(file)
        is_own = is_visible_work(file.listing, self._reader)
        if not is_own and holder not in (self._top, self._review):
            return True  # Another reader's work isn't listed.
        place = self._place_of(file)
        if place is None:
            return False
        scan = ScanId.listed(file.listing)
        if scan and place in self._opened and not scan.may_be(self._opened[place]):
            return False
        # A second copy of a listed scan, outside the folder, isn't listed again.
        if place not in self.by_file:
            listed = self._own_scans if holder == self._top else self._by_scan
            if _entry_among(listed, scan):
                return False
        if place in self.by_file or holder != self._review:
            self._give(self._entry_at(place), file)
        return True

    def place_by_content(self, file: CaseFile) -> None:
        """Give a case to a scan with its content, or else list its scan as missing."""
        scan = ScanId.listed(file.listing)
        entry = _entry_among(self._by_scan, scan) or self._opened_with(scan)
        if entry:
            self._give(entry, file)
        elif place := self._place_of(file):
            self.places.searched.add(str(Path(place).parent))
            if is_visible_work(file.listing, self._reader):
                self.displaced.append(file)
        elif _holder(file) != self._review:
            self._give(self._missing(file.listing.file), file)

    def refuse(self, written: str) -> None:
        """List a scan that a batch run refused."""
        place = self.places.of(written, "", self._top)
        entry = self._entry_at(place) if place else self._missing(written)
        entry.refused = True

    def _place_of(self, file: CaseFile) -> str | None:
        listing = file.listing
        near = listing.keys.near if listing.keys else ""
        return self.places.of(listing.file, near, _holder(file))

    def _entry_at(self, file: str) -> Entry:
        if file not in self.by_file:
            self.by_file[file] = Entry(self._folder, file)
            self._identify(self.by_file[file], self._opened.get(file))
        return self.by_file[file]

    def _missing(self, written: str) -> Entry:
        entry = self._entry_at(written.replace("\\", "/"))
        entry.is_missing = True
        return entry

    def _opened_with(self, scan: ScanId | None) -> Entry | None:
        if scan is None:
            return None
        for file in self._opened_by_scan.get(scan.key, ()):
            if self._opened[file].may_be(scan):
                return self._entry_at(file)
        return None

    def _identify(self, entry: Entry, scan: ScanId | None) -> None:
        if scan and entry.scan is None:
            entry.scan = scan
            self._by_scan.setdefault(scan.key, []).append(entry)

    def _give(self, entry: Entry, file: CaseFile) -> None:
        self._identify(entry, ScanId.listed(file.listing))
        if is_visible_work(file.listing, self._reader):
            entry.own.append(file)
        if entry.stored is None and _holder(file) in (self._top, self._review):
            entry.stored = file


def _entry_among(by_scan: Mapping[str, Sequence[Entry]], scan: ScanId | None) -> Entry | None:
    if scan is None:
        return None
    for entry in by_scan.get(scan.key, ()):
        if entry.scan and entry.scan.may_be(scan):
            return entry
    return None


def _holder(file: CaseFile) -> str:
    """The folder that a case lies in. A list of 10,000 can't wait for pathlib."""
    return str(file.path).rpartition(os.sep)[0]


def _refused_files(folder: Path, task: Task) -> list[str]:
    table = folder / "measurements.csv"
    try:
        rows = read_table(table, "file", having="refused")
    except DocumentError:  # There is none, or the user has made it her own.
        return []
    files = []
    for row in rows.values():
        if row.get("task") == task.name and row.get("status") == "refused":
            files.append(row["file"])
    return files
