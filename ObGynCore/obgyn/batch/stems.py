"""The names under which scans' files go in an output folder: `name`, `name-2` and so on."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple, TypeAlias

from obgyn.cases.stored import Listing, StoredCase
from obgyn.files import printable
from obgyn.scans.folders import stem_of
from obgyn.scans.scan import Source

Owner: TypeAlias = str | Path
"""Whose a stem is: the scan that the table names, or the path of the case that says so."""
ReadSource: TypeAlias = Callable[[], Source | None]
"""Reads a scan. It is called only when a stored case might be another scan's."""


class Stems:
    """Gives each scan the stem that it had, or else a free one. Letter case doesn't count."""

    def __init__(self, owners: Mapping[str, Owner]) -> None:
        self._taken = {stem.casefold() for stem in owners}
        self._claimed: set[str] = set()
        self._numbers: Counter[str] = Counter()
        self._owners_by_name: dict[str, dict[str, Owner]] = defaultdict(dict)
        for stem, owner in owners.items():
            self._owners_by_name[stem.casefold()][stem] = owner
            self._owners_by_name[re.sub(r"-\d+$", "", stem).casefold()][stem] = owner
        self._namesakes: dict[str, _Namesakes] = {}

    def claim(self, file: str, read_source: ReadSource) -> str:
        """The stem of a scan's files. No stem is given out twice."""
        name = re.sub("[\\ud800-\\udfff]", "_", stem_of(file))
        stem = self._earlier_stem(name.casefold(), file, read_source)
        if stem is None or stem.casefold() in self._claimed:
            stem = self._free_stem(name)
        self._claimed.add(stem.casefold())
        return stem

    def _earlier_stem(self, name: str, file: str, read_source: ReadSource) -> str | None:
        owners = self._owners_by_name.get(name)
        if not owners:
            return None
        namesakes = self._namesakes.get(name) or _Namesakes(owners)
        if len(owners) > 1:  # A lone one is asked for once, and keeping each would fill memory.
            self._namesakes[name] = namesakes
        return namesakes.find(file, read_source)

    def _free_stem(self, name: str) -> str:
        while True:
            self._numbers[name.casefold()] += 1
            number = self._numbers[name.casefold()]
            stem = name if number == 1 else f"{name}-{number}"
            if stem.casefold() not in self._taken and stem.casefold() not in self._claimed:
                return stem


class _Held(NamedTuple):
    stem: str
    has_work: bool


class _Namesakes:
    """The stems that scans of one name already have. On DICOM media, thousands are named alike."""

    def __init__(self, owners: Mapping[str, Owner]) -> None:
        self._cases: dict[str, Path] = {}
        self._by_file: dict[str, _Held] = {}
        self._by_scan: dict[object, str] | None = None
        for stem, owner in owners.items():
            if isinstance(owner, Path):
                self._cases[stem] = owner
            else:
                self._by_file[printable(owner)] = _Held(stem, has_work=False)
        for stem, path in self._cases.items():
            listing = Listing.read(path)
            held = _Held(stem, has_work=listing.state != "proposed")
            if not held.has_work or printable(listing.file) not in self._by_file:
                self._by_file[printable(listing.file)] = held

    def find(self, file: str, read_source: ReadSource) -> str | None:
        """The stem of this file, or of this scan wherever it lay. Never another scan's work."""
        held = self._by_file.get(printable(file))
        if held and not held.has_work:
            return held.stem
        source = read_source() if self._cases else None
        if source is None:
            return None
        if held and self._holds(held.stem, source):
            return held.stem
        stem = self._stems_by_scan().get(source.identity)
        return stem if stem and self._holds(stem, source) else None

    def _holds(self, stem: str, source: Source) -> bool:
        return StoredCase.read(self._cases[stem]).source.same_scan(source)

    def _stems_by_scan(self) -> dict[object, str]:
        if self._by_scan is None:
            self._by_scan = {}
            for stem, path in self._cases.items():
                self._by_scan.setdefault(StoredCase.read(path).source.identity, stem)
        return self._by_scan
