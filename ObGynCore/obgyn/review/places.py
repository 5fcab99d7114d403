"""Where the hints of a folder's cases lead, found without opening a scan."""

from __future__ import annotations

import os
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from obgyn.record.matching import places_of

# Paths are strings here, as a list of 10,000 can't wait for pathlib.
# ruff: noqa: PTH118, PTH202, PTH208


class Places:
    """A place is only a guess, until the scan there has been opened."""

    def __init__(self, own_scans: Collection[str]) -> None:
        """`own_scans` are those in and below the folder, which come before copies elsewhere."""
        self._own_scans = own_scans
        self._names: dict[str, set[str]] = {}
        self._folders: dict[tuple[str, str, str], list[str]] = {}

    def of(self, file: str, near: str, holder: str) -> str | None:
        """The likeliest file for a case that lies in the folder `holder`, if any exists."""
        written, _, name = file.replace("\\", "/").rpartition("/")
        found = None
        for folder in self._folders_for(written, near.rpartition("/")[0], holder, bool(near)):
            if name not in self._names[folder]:
                continue
            path = f"{folder}{name}"
            if found is None and (path in self._own_scans or not self._own_scans):
                return path
            if found and path in self._own_scans and _have_one_size(path, found):
                return path
            found = found or path
        return found

    def folders(self) -> list[Path]:
        """The folders that cases name first and that exist, where a renamed scan may be."""
        firsts = {folders[0] for folders in self._folders.values() if folders}
        return sorted(map(Path, firsts))

    def _folders_for(self, written: str, near: str, holder: str, has_near: bool) -> list[str]:
        """The existing folders of `places_of`, each with a separator at its end."""
        if has_near:
            near = f"{near or '.'}/scan"
        if (written, near, holder) not in self._folders:
            folders = []
            for place in places_of(f"{written}/scan", near, Path(holder)):
                folder = os.path.join(place.parent, "")
                if folder not in folders and self._names_in(folder):
                    folders.append(folder)
            self._folders[written, near, holder] = folders
        return self._folders[written, near, holder]

    def _names_in(self, folder: str) -> set[str]:
        if folder not in self._names:
            self._names[folder] = set()
            with suppress(OSError, ValueError):
                self._names[folder] = set(os.listdir(folder))
        return self._names[folder]


def _have_one_size(one: str, other: str) -> bool:
    try:
        return os.path.getsize(one) == os.path.getsize(other)
    except OSError:
        return False
