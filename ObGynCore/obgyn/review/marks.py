"""What a reader notes beside her work: where she is in a list, and what she has skipped."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from obgyn import documents
from obgyn.errors import DocumentError
from obgyn.files import names_in, write_text
from obgyn.review.entries import Entry, ScanId

_BOOKMARK_VERSION = 1


@dataclass(frozen=True)
class Bookmark:
    """Where a reader is in a list, and how she reads it."""

    key: str = ""
    least_certain_first: bool = False
    blind: bool = False
    """She is shown no proposals."""


class Marks:
    """One reader's, for one task. A skipped entry has a file, which holds its scan's ID if any."""

    def __init__(self, own: Path, task: str) -> None:
        self._own = own
        self._bookmark_path = own / f"{task}.bookmark.json"
        self._ending = f".{task}.skipped"
        self.bookmark = Bookmark()
        with suppress(DocumentError):
            self.bookmark = documents.read(
                self._bookmark_path, Bookmark, "bookmark", _BOOKMARK_VERSION
            )
        self._skipped: dict[str, str] = {}
        """The keys of skipped entries, each by its scan's ID, or else by itself."""
        for name in names_in(own):
            if name.endswith(self._ending):
                key = name.removesuffix(self._ending)
                with suppress(OSError, ValueError):
                    self._skipped[(own / name).read_text(encoding="utf-8") or key] = key
        self._keys = set(self._skipped.values())

    def remember(self, bookmark: Bookmark) -> None:
        """Keep a bookmark for the next time."""
        write_text(self._bookmark_path, documents.dumps(bookmark, "bookmark", _BOOKMARK_VERSION))
        self.bookmark = bookmark

    @property
    def has_skipped(self) -> bool:
        """Whether any entry is skipped."""
        return bool(self._skipped)

    def is_skipped(self, entry: Entry) -> bool:
        """Whether an entry's scan was skipped. Until that is known, its path tells."""
        if not self._skipped:
            return False
        if entry.scan is None:
            return entry.key in self._keys
        return _text_of(entry.scan) in self._skipped or entry.key in self._skipped

    def skip(self, entry: Entry) -> None:
        """Mark an entry as skipped."""
        text = _text_of(entry.scan) if entry.scan else ""
        write_text(self._own / f"{entry.key}{self._ending}", text)
        self._skipped[text or entry.key] = entry.key
        self._keys.add(entry.key)

    def take_up(self, entry: Entry) -> None:
        """Take the mark off an entry that is worked on again."""
        for mark in (entry.key, _text_of(entry.scan) if entry.scan else ""):
            if mark in self._skipped:
                key = self._skipped.pop(mark)
                self._keys.discard(key)
                with suppress(OSError):
                    (self._own / f"{key}{self._ending}").unlink()


def _text_of(scan: ScanId) -> str:
    return f"{scan.key} {scan.content}".strip()
