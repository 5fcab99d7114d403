"""What a folder remembers of a stem: whose it is, and which of its files we wrote."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from itertools import count
from pathlib import Path

from obgyn import documents
from obgyn.errors import DocumentError
from obgyn.exports.stamps import Stamp
from obgyn.files import names_in, write_text, writing
from obgyn.record.locking import OWN_FOLDER

_LEDGERS = "stems"
_KIND = "ledger"
_FORMAT_VERSION = 1


class Mark(StrEnum):
    """A word in a file's name which says that it isn't the one that counts."""

    DRAFT = "draft"
    """It stands beside a signed report that still holds."""
    SUPERSEDED = "superseded"
    """It is signed, and so is a later one."""
    OUTDATED = "outdated"
    """What it shows has changed since."""


_MARKED = re.compile(rf"\.({'|'.join(Mark)})-\d+\.")


def mark_of(name: str) -> str:
    """The mark in a file's name, or nothing."""
    marks = _MARKED.findall(name)
    return str(marks[-1]) if marks else ""


def marked_names(stem: str, mark: str, ending: str) -> Iterator[str]:
    """`a.outdated-1.pdf` and so on. Each keeps the ending, so that none is taken for a scan."""
    for number in count(1):
        yield f"{stem}.{mark}-{number}{ending}"


def digest_of(path: Path, inner_files: str = "") -> str:
    """A hash of a file, or of our files in a folder. Empty if it can't be read."""
    digest = hashlib.sha256()
    try:
        for each in sorted(path.glob(inner_files)) if inner_files else [path]:
            with each.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
    except OSError:
        return ""
    return digest.hexdigest()


@dataclass(frozen=True)
class Entry:
    """One file that we wrote."""

    name: str
    digest: str
    ending: str
    owner: str
    """Its task. Empty for a report that all the tasks of a pregnancy share."""
    stamp: Stamp
    mark: str = ""
    inner_files: str = ""


@dataclass(frozen=True)
class Ledger:
    """One small file for each stem, so that no process needs to read the others'."""

    stem: str
    file: str = ""
    """Where its scan lay when it was last read. For an examination, the folder of its cases."""
    near: str = ""
    """The same, from the output folder."""
    scan: str = ""
    """The scan's `scan_name`, once it has been read."""
    entries: tuple[Entry, ...] = ()

    @staticmethod
    def read(folder: Path, stem: str) -> Ledger:
        """An empty one if it is lost or damaged. Files are then known by their content."""
        path = _path(folder, stem)
        try:
            if path.exists():
                return documents.read(path, Ledger, _KIND, _FORMAT_VERSION)
        except (DocumentError, OSError):
            pass
        return Ledger(stem)

    def write(self, folder: Path) -> None:
        """Call this only while the folder is locked."""
        write_text(_path(folder, self.stem), documents.dumps(self, _KIND, _FORMAT_VERSION))

    def create(self, folder: Path) -> bool:
        """Write it unless there is one, which needs no lock. Returns whether it was written."""
        path = _path(folder, self.stem)
        with writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            try:
                with path.open("x", encoding="utf-8") as file:
                    file.write(documents.dumps(self, _KIND, _FORMAT_VERSION))
            except FileExistsError:
                return False
        return True

    def places(self, folder: Path) -> list[Path]:
        """Where its `file` may lie today, the likeliest first."""
        places = []
        if self.near:
            places.append(Path(os.path.normpath(folder / self.near)))
        if self.file:
            places.append(Path(self.file))
        return places


def stems_with_ledgers(folder: Path) -> list[str]:
    """In lower case, as two stems never differ only in that."""
    names = names_in(folder / OWN_FOLDER / _LEDGERS)
    return [name.removesuffix(".json") for name in names if not name.startswith(".")]


def _path(folder: Path, stem: str) -> Path:
    return folder / OWN_FOLDER / _LEDGERS / f"{stem.casefold()}.json"
