"""Where a folder holds work, which no proposal may replace and which others may rest on."""

from __future__ import annotations

import threading
from functools import lru_cache
from pathlib import Path

from obgyn.cases.stored import Keys
from obgyn.exports.examinations import has_files
from obgyn.files import printable
from obgyn.record.folder import FolderRecord
from obgyn.study.entered import Entered

_opening = threading.Lock()


class Worked:
    """The scans, examinations and patients that anybody has worked on."""

    def __init__(self, record: FolderRecord) -> None:
        self.record = record
        self.scans: set[str] = set()
        self.by_file: dict[str, Path] = {}
        """A case file with work, by the path that it gives its scan."""
        self._examinations: set[str] = set()
        self._patients: set[str] = set()
        for file in record.files.values():
            keys = file.listing.keys
            if keys is None or file.listing.state == "proposed":
                continue
            self.scans.add(keys.scan)
            self.by_file[printable(file.listing.file)] = file.path
            self._examinations.add(keys.examination)
            if keys.patient:
                self._patients.add(keys.patient)

    def bears_on(self, keys: Keys) -> bool:
        """Whether work or an entry may change what is said of a case, or a report rests on it."""
        if keys.scan in self.scans or keys.examination in self._examinations:
            return True
        if keys.patient in self._patients or has_files(self.record.path, keys.examination):
            return True
        return self.record.index.entries(keys.examination) != Entered()


def worked_in(folder: Path, run: str, work_only: bool) -> Worked:
    """A folder as this process first saw it in one step of a run, which `run` names."""
    with _opening:
        return _read(folder, run, work_only)


def forget_folder() -> None:
    """Free the memory, once a run has ended."""
    _read.cache_clear()


@lru_cache(maxsize=1)
def _read(folder: Path, run: str, work_only: bool) -> Worked:
    record = FolderRecord(folder, work_only)
    if not work_only:
        record.index_proposals()
    return Worked(record)
