"""The names under which scans' files go in an output folder: `name`, `name-2` and so on."""

from __future__ import annotations

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import TypeAlias

from obgyn.batch.table import is_worked_on
from obgyn.batch.worked import Worked
from obgyn.cases.readers import case_name
from obgyn.cases.stored import Listing, StoredCase
from obgyn.errors import DocumentError
from obgyn.exports.ledger import Ledger, stems_with_ledgers
from obgyn.exports.stamps import Stamp, key_in, scan_in, scan_name
from obgyn.exports.tables import Cells
from obgyn.exports.wanted import recognise_report, scan_reports
from obgyn.files import names_in, printable, relative_path
from obgyn.record.folder import is_examination_stem
from obgyn.record.locking import locked
from obgyn.record.matching import Match, match
from obgyn.scans.folders import stem_of
from obgyn.scans.scan import Scan, Source
from obgyn.tasks.registry import TASKS

ReadScan: TypeAlias = Callable[[], Scan | Source | None]
"""Reads a scan. It is called only when a path isn't enough to tell whose a stem is."""
_NUMBER = re.compile(r"-\d+$")
_CASE_FILE = re.compile(r"([^.].*)\.([^.]+)\.case\.json", re.DOTALL)


@dataclass(frozen=True, slots=True)
class _Holder:
    """What a folder knows of the scan that has a stem."""

    stem: str
    claimed_by: str
    """The path in its ledger."""
    places: tuple[str, ...]
    """Where the scan lay, and where it lies if it was moved together with the folder."""
    keys: tuple[str, ...]
    scans: tuple[str, ...]
    """The `scan_name`s in its ledger and its signed reports."""
    cases: tuple[Path, ...]
    """The files that say most surely which scan it is."""
    has_work: bool

    @property
    def has_left(self) -> bool:
        """Whether the scan's file has been moved, renamed or deleted."""
        return not any(map(os.path.exists, self.places))

    def is_of(self, scan: Scan | Source) -> bool:
        """Whether it is this scan, by content."""
        source = scan.source if isinstance(scan, Scan) else scan
        if not self.cases:
            return set(self.scans) == {scan_name(source)}
        return all(_is_same(StoredCase.read(path).source, scan) for path in self.cases)


def _is_same(stored: Source, scan: Scan | Source) -> bool:
    if isinstance(scan, Scan):
        return match(stored, scan) is Match.SAME
    return stored.same_scan(scan) and not stored.is_known_by_first_frame_only


class Stems:
    """Gives each scan the stem that it had, or else a free one. Letter case doesn't count."""

    def __init__(
        self, folder: Path, rows: Iterable[Cells], worked: Worked, shares_with_copies: bool = False
    ) -> None:
        """With `shares_with_copies`, a copy of a scan gets its stem even if that has no work."""
        self._shares_with_copies = shares_with_copies
        self._folder = folder
        self._worked = worked
        self._taken: dict[str, str] = {stem: stem for stem in stems_with_ledgers(folder)}
        """Each stem as it is spelt, by its lower case."""
        self._listed: dict[str, str] = {}
        """The table's file of each stem that has no ledger."""
        self._worked_rows: set[str] = set()
        for row in rows:
            stem = row["output"].casefold()
            if stem not in self._taken:
                self._listed[stem] = row["file"]
            if is_worked_on(row):
                self._worked_rows.add(stem)
            self._taken[stem] = row["output"]
        for name in names_in(folder):
            case_file = _CASE_FILE.fullmatch(name)
            if case_file:
                self._taken[case_file[1].casefold()] = case_file[1]
        self._numbered: dict[str, list[str]] = defaultdict(list)
        for stem in self._taken:
            if _NUMBER.search(stem):
                self._numbered[_NUMBER.sub("", stem)].append(stem)
        self._by_place: dict[str, dict[str, list[_Holder]]] = {}
        self._claimed: set[str] = set()
        self._numbers: Counter[str] = Counter()

    def claim(self, file: str, read_scan: ReadScan) -> str:
        """The stem of a scan's files. No stem is given out twice, by this process or another."""
        name = re.sub("[\\ud800-\\udfff]", "_", stem_of(file))
        read_once = cache(read_scan)
        for holder in self._earlier(name.casefold(), file, read_once):
            if self._take(holder.stem, file, holder.claimed_by):
                return holder.stem
        while True:
            self._numbers[name.casefold()] += 1
            number = self._numbers[name.casefold()]
            stem = name if number == 1 else f"{name}-{number}"
            if self._is_free(stem, read_once) and self._take_free(stem, file):
                return stem

    def _earlier(self, name: str, file: str, read_scan: ReadScan) -> Iterable[_Holder]:
        """The stems that may be this scan's, the surest first. Never one with another's work."""
        here = self._namesakes(name).get(printable(file), [])
        for holder in here:
            scan = read_scan() if holder.has_work else None
            if scan and holder.is_of(scan):
                yield holder
        for holder in here:
            if not holder.has_work:
                yield holder
        scan = read_scan() if self._movable else None
        if scan is None:
            return
        source = scan.source if isinstance(scan, Scan) else scan
        for holder in self._movable.get(source.key, ()):
            is_namesake = name in (holder.stem.casefold(), _NUMBER.sub("", holder.stem).casefold())
            is_available = is_namesake or holder.has_left or printable(file) in holder.places
            if is_available and holder.is_of(scan):
                yield holder

    def _namesakes(self, name: str) -> dict[str, list[_Holder]]:
        """By their scans' places. On DICOM media, thousands are named alike."""
        if name in self._by_place:
            return self._by_place[name]
        stems = [stem for stem in (name, *self._numbered.get(name, ())) if stem in self._taken]
        by_place: dict[str, list[_Holder]] = defaultdict(list)
        for stem in stems:
            try:
                holder = self._holder(stem)
            except DocumentError:
                if len(stems) == 1:
                    raise
                continue
            for place in holder.places:
                by_place[place].append(holder)
        if len(stems) > 1:  # A lone one is asked for once, and keeping each would fill memory.
            self._by_place[name] = by_place
        return by_place

    @cached_property
    def _movable(self) -> dict[str, list[_Holder]]:
        """By their scans' keys, the stems that follow a scan to another path."""
        by_key: dict[str, list[_Holder]] = defaultdict(list)
        for stem in self._taken.keys() - self._claimed:
            if is_examination_stem(stem):
                continue
            try:
                holder = self._holder(stem)
            except DocumentError:
                continue
            names = {stem_of(place).casefold() for place in holder.places}
            was_renamed = names.isdisjoint({stem, _NUMBER.sub("", stem)})
            if self._shares_with_copies or holder.has_work or was_renamed or holder.has_left:
                for key in holder.keys:
                    by_key[key].append(holder)
        for holders in by_key.values():
            holders.sort(key=_work_first)
        return by_key

    def _holder(self, folded: str) -> _Holder:
        ledger = Ledger.read(self._folder, self._taken[folded])
        places = [str(place) for place in ledger.places(self._folder)]
        keys = []
        proposals = []
        work = []
        for task in TASKS:
            path = self._folder / case_name(ledger.stem, task)
            if not path.exists():
                continue
            listing = Listing.read(path)
            listed = listing.keys or StoredCase.read(path).listing.keys
            assert listed is not None
            keys.append(listed.scan)
            if not ledger.file:
                places.append(listing.file)
            if not ledger.file and listed.near:
                places.append(os.path.normpath(self._folder / listed.near))
            if listing.state == "proposed":
                proposals.append(path)
            else:
                work.append(path)
        if folded in self._listed:
            places.append(self._listed[folded])
        places = list(dict.fromkeys(map(printable, places)))

        signed = self._signed(ledger)
        scans = _scans_in(signed)
        if ledger.scan:
            scans.append(ledger.scan)
        keys += map(key_in, scans)
        if not keys:
            work += filter(None, map(self._worked.by_file.get, places))
        has_work = bool(work or signed) or folded in self._worked_rows
        has_work = has_work or not self._worked.scans.isdisjoint(keys)
        cases = work or proposals
        if scans and not work:
            cases = []
        return _Holder(
            ledger.stem,
            ledger.file,
            tuple(places),
            tuple(dict.fromkeys(keys)),
            tuple(scans),
            tuple(cases),
            has_work,
        )

    def _signed(self, ledger: Ledger) -> list[Stamp]:
        stamps = [entry.stamp for entry in ledger.entries]
        known = {entry.name for entry in ledger.entries}
        for file in scan_reports():
            name = f"{ledger.stem}{file.ending}"
            stamp = None if name in known else recognise_report(file, self._folder / name)
            if stamp:
                stamps.append(stamp)
        return [stamp for stamp in stamps if stamp.is_signed]

    def _is_free(self, stem: str, read_scan: ReadScan) -> bool:
        """A signed report may be all that is left of another scan."""
        if stem.casefold() in self._taken:
            return False
        signed = self._signed(Ledger(stem))
        if not signed:
            return True
        scan = read_scan()
        if scan is None:
            return False
        source = scan.source if isinstance(scan, Scan) else scan
        return set(_scans_in(signed)) == {scan_name(source)}

    def _take_free(self, stem: str, file: str) -> bool:
        """Of several processes, the one that creates its ledger gets it."""
        if stem.casefold() in self._claimed:
            return False
        is_created = Ledger(stem, file, relative_path(file, self._folder)).create(self._folder)
        if not is_created and Ledger.read(self._folder, stem).file != file:
            return False
        self._claimed.add(stem.casefold())
        return True

    def _take(self, stem: str, file: str, claimed_by: str) -> bool:
        """Put the file in the stem's ledger, unless another process has put another there."""
        if stem.casefold() in self._claimed:
            return False
        if claimed_by != file:
            with locked(self._folder):
                ledger = Ledger.read(self._folder, stem)
                if ledger.file not in (claimed_by, file):
                    return False
                near = relative_path(file, self._folder)
                Ledger(stem, file, near, ledger.scan, ledger.entries).write(self._folder)
        self._claimed.add(stem.casefold())
        return True


def _scans_in(stamps: Iterable[Stamp]) -> list[str]:
    scans: list[str] = []
    for stamp in stamps:
        scans += map(scan_in, stamp.decisions)
    return scans


def _work_first(holder: _Holder) -> tuple[bool, str]:
    return not holder.has_work, holder.stem
