"""Where the hints of a folder's cases lead, found without opening a scan."""

from __future__ import annotations

import os
from collections.abc import Collection
from pathlib import Path

from obgyn.record.matching import places_of

# Paths are strings here, as a list of 10,000 can't wait for pathlib.
# ruff: noqa: PTH110, PTH117, PTH118, PTH202, PTH206


class Places:
    """A place is only a guess, until the scan there has been opened."""

    def __init__(self, own_scans: Collection[str]) -> None:
        """`own_scans` are those in and below the folder, which come before copies elsewhere."""
        self.searched: set[str] = set()
        """The folders that should have held a scan and don't, where it may have another name."""
        self._own_scans = own_scans
        self._own_names = set(map(os.path.basename, own_scans))
        self._folders: dict[tuple[str, str, str], list[str]] = {}
        self._moved_from = ""
        self._moved_to = ""

    def of(self, file: str, near: str, holder: str) -> str | None:
        """The likeliest file for a case that lies in the folder `holder`, if any exists."""
        written = file.replace("\\", "/")
        name = written.rpartition("/")[2]
        for guess in self._first_guesses(file, written, near, holder):
            if guess in self._own_scans or (name not in self._own_names and os.path.exists(guess)):
                return guess

        folders = self._folders_for(written, near, holder)
        paths = [os.path.join(folder, name) for folder in folders]
        paths = list(filter(os.path.exists, paths))
        if not paths:
            self.searched.update(folders[:1])
            return None
        found = paths[0]
        for path in paths:
            if path in self._own_scans and _have_one_size(path, found):
                found = path
                break
        self._note_move(written, found)
        return found

    def _first_guesses(self, file: str, written: str, near: str, holder: str) -> list[str]:
        """Its first hint, and where the last scan that had moved has gone."""
        guesses = []
        if near:
            guesses.append(os.path.normpath(os.path.join(holder, near)))
        elif os.path.isabs(file):
            guesses.append(file)
        if self._moved_to and written.startswith(self._moved_from):
            rest = written.removeprefix(self._moved_from)
            guesses.append(os.path.normpath(self._moved_to + rest))
        return guesses

    def _note_move(self, written: str, found: str) -> None:
        """Scans mostly move together, so the next is looked for in the same way."""
        before = written.split("/")
        after = found.split(os.sep)
        while len(before) > 1 and len(after) > 1 and before[-1] == after[-1]:
            before.pop()
            after.pop()
        self._moved_from = "/".join([*before, ""])
        self._moved_to = os.sep.join([*after, ""])

    def _folders_for(self, written: str, near: str, holder: str) -> list[str]:
        """The existing folders of `places_of`, which are the same for all scans of one folder."""
        file = f"{written.rpartition('/')[0]}/scan"
        if near:
            near = f"{near.rpartition('/')[0] or '.'}/scan"
        if (file, near, holder) not in self._folders:
            folders = dict.fromkeys(map(os.path.dirname, places_of(file, near, Path(holder))))
            self._folders[file, near, holder] = list(filter(os.path.isdir, folders))
        return self._folders[file, near, holder]


def _have_one_size(one: str, other: str) -> bool:
    try:
        return os.path.getsize(one) == os.path.getsize(other)
    except OSError:
        return False
