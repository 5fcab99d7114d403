"""One reader's way through a folder. All that it knows is on disk, so a crash loses at most the edit being saved."""

from __future__ import annotations

import uuid
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from obgyn import documents
from obgyn.cases.case import Case, Proposal
from obgyn.cases.readers import case_name, plain_name, reader_folder
from obgyn.errors import Cancelled, DocumentError, ObGynError, Refusal
from obgyn.files import names_in, write_text
from obgyn.models import library
from obgyn.progress import Progress, ignore_progress
from obgyn.review.entries import Entry, Status, entries_in, listing_of
from obgyn.scans.folders import REVIEW_FOLDER
from obgyn.scans.inputs import existing
from obgyn.scans.scan import Input, Scan
from obgyn.tasks.task import Task

_UNDECIDED = ("waiting", "corrected")


@dataclass(frozen=True)
class Bookmark:
    key: str = ""
    least_certain_first: bool = False
    blind: bool = False


@dataclass(frozen=True)
class Prepared:
    scan: Scan
    case: Case
    message: str = ""
    """Why there is no proposal."""
    saved: bytes = b""
    """The reader's file as it was read."""


class Worklist:
    def __init__(self, folder: Path, task: Task, reader: str) -> None:
        (self.folder,), self.task, self.reader = existing([folder]), task, " ".join(reader.split())
        self.own = reader_folder(self.folder, reader)
        self.entries = entries_in(self.folder, task) if self.folder.is_dir() else []
        if not self.entries:
            raise ObGynError(f"{folder} is no folder of scans, or of {task.name} cases.")
        self._by_name, self._session = list(self.entries), uuid.uuid4().hex[:6]
        self._read_statuses()
        self._bookmark_path, self.bookmark = self.own / f"{task.name}.bookmark.json", Bookmark()
        with suppress(DocumentError):  # Without it, the list starts at the first undecided case.
            self.bookmark = documents.read(self._bookmark_path, Bookmark, "bookmark", 1)
        self.position = 0
        key = self.bookmark.key or next(
            (each.key for each in self.entries if each.status in _UNDECIDED), ""
        )
        self._arrange(replace(self.bookmark, key=key))

    def _read_statuses(self) -> None:
        names = set(names_in(self.own))
        for entry in self.entries:
            listing = entry.listing if self._is_own(entry) else None
            if (name := case_name(entry.key, self.task.name)) in names:
                listing = listing_of(self.own / name)
            if listing and listing.state != "proposed":
                entry.status = listing.state
            if entry.status in _UNDECIDED and f"{entry.key}.{self.task.name}.skipped" in names:
                entry.status = "skipped"
        self.counts: Counter[Status] = Counter(entry.status for entry in self.entries)

    def _is_own(self, entry: Entry) -> bool:
        return entry.listing is not None and plain_name(entry.listing.reader) == plain_name(
            self.reader
        )

    def _path(self, entry: Entry) -> Path:
        return self.own / case_name(entry.key, self.task.name)

    def _skip_mark(self, entry: Entry) -> Path:
        return self.own / f"{entry.key}.{self.task.name}.skipped"

    @property
    def current(self) -> Entry:
        return self.entries[self.position]

    def following(self) -> int | None:
        """The next case that has had no decision, going round. None when the list is finished."""
        count = len(self.entries)
        ahead = ((self.position + step) % count for step in range(1, count))
        return next((index for index in ahead if self.entries[index].status in _UNDECIDED), None)

    @property
    def finished(self) -> bool:
        return not any(self.counts[status] for status in ("waiting", "corrected"))

    def go_to(self, position: int) -> None:
        if not 0 <= position < len(self.entries):
            raise ObGynError(f"This is the {'first' if position < 0 else 'last'} case.")
        self._remember(replace(self.bookmark, key=self.entries[position].key))
        self.position = position

    def set_blind(self, blind: bool) -> None:
        self._remember(replace(self.bookmark, blind=blind))

    def sort(self, least_certain_first: bool) -> None:
        """Scans that have no proposal yet come last. The list goes to its first undecided case."""
        self._arrange(Bookmark("", least_certain_first, self.bookmark.blind))
        self.go_to(
            next((n for n, entry in enumerate(self.entries) if entry.status in _UNDECIDED), 0)
        )

    def _arrange(self, bookmark: Bookmark) -> None:
        self._remember(bookmark)
        self.entries = list(self._by_name)
        if bookmark.least_certain_first:
            self.entries.sort(key=lambda entry: 2 if entry.certainty is None else entry.certainty)
        self.position = next(
            (n for n, entry in enumerate(self.entries) if entry.key == bookmark.key), 0
        )

    def _remember(self, bookmark: Bookmark) -> None:
        write_text(self._bookmark_path, documents.dumps(bookmark, "bookmark", 1))
        self.bookmark = bookmark

    def prepare(self, entry: Entry, progress: Progress = ignore_progress) -> Prepared:
        """The reader's own work, or else a proposal. Another reader's is never shown. Safe on any thread."""
        path, blind = self._path(entry), self.bookmark.blind
        own = self.task.check(Case.load(path)) if path.exists() else None
        saved = path.read_bytes() if own else b""
        scan, stored = self._scan(entry, own)
        if own is None and stored and stored.has_user_work and self._is_own(entry):
            own = stored
        if own and (own.has_user_work or not (blind and own.proposal)):
            return Prepared(scan, own.found_at(entry.file), saved=saved)
        case, message = Case(self.task.name, scan.source, scan.calibration), ""
        if stored:
            # The scale and the dates that a batch run was given hold for every reader.
            proposed = stored.proposal.details if stored.proposal else {}
            details = {
                name: value for name, value in stored.details.items() if name not in proposed
            }
            case = replace(case, calibration=stored.calibration, details=details)
        if (
            stored
            and stored.proposal
            and not blind
            and not self._is_outdated(entry, stored.proposal)
        ):
            case = case.with_proposal(stored.proposal)
        elif self.task.has_model and not blind:
            try:
                case = self._proposed(entry, scan.calibrated(case.calibration), case, progress)
            except Cancelled:
                raise
            except ObGynError as error:
                message = str(error)
            except ModuleNotFoundError as error:
                message = (
                    f"A proposal needs the package {error.name}. Measure offers to install it."
                )
        return Prepared(scan, case, message, saved)

    def _is_outdated(self, entry: Entry, proposal: Proposal) -> bool:
        """A batch run's proposal stands. One that the list made itself follows the model in use."""
        name = self.task.name
        return (
            self._made_here(entry)
            and proposal.method.sha256 != library.card_of(name, library.in_use(name)).sha256
        )

    def _made_here(self, entry: Entry) -> bool:
        return entry.stored is None or entry.stored.parent != self.folder

    def _scan(self, entry: Entry, own: Case | None) -> tuple[Scan, Case | None]:
        stored = self.task.check(Case.load(entry.stored)) if entry.stored else None
        known = own or stored
        scan = self.task.open(
            known.source.input(entry.file) if known else Input(Path(entry.file), entry.partner)
        )
        if stored and not stored.source.same_scan(scan.source):
            stored = None
        if own and not own.source.same_scan(scan.source):
            raise DocumentError(
                f"{entry.name} is no longer the scan that you worked on, which is left as it was."
            )
        return scan, stored

    def _proposed(self, entry: Entry, scan: Scan, case: Case, progress: Progress) -> Case:
        try:
            case = case.with_proposal(self.task.propose(scan, None, progress))
        except Refusal:
            entry.refused = True
            raise
        if self._made_here(entry):
            case.save(path := self.folder / REVIEW_FOLDER / case_name(entry.key, self.task.name))
            entry.stored, entry.listing = path, case.listing
        return replace(case, id=uuid.uuid4().hex)

    def propose_all(self, progress: Progress = ignore_progress) -> None:
        """Give every scan a certainty to be sorted by."""
        missing = [
            entry for entry in self.entries if entry.certainty is None and entry.status == "waiting"
        ]
        for done, entry in enumerate(missing):
            progress(done / len(missing))
            with suppress(ObGynError):  # Its message is shown when the reader gets to it.
                self.prepare(entry)

    def save(self, entry: Entry, case: Case, saved: bytes) -> bytes:
        """Write the reader's case, and return the file's new content."""
        path, text = self._path(entry), replace(case, reader=self.reader).to_json()
        if path.exists() and path.read_bytes().splitlines() != saved.splitlines():
            write_text(copy := path.with_name(f"{self._session}-{path.name}"), text, durable=True)
            raise SavedBeside(
                f"Someone else is working on this case under the name {self.reader}. Theirs stands, and yours is "
                f"saved as {copy}. Give each reader a name of their own."
            )
        write_text(path, text, durable=True)
        state = case.listing.state
        self._set_status(entry, "waiting" if state == "proposed" else state)
        with suppress(OSError):
            self._skip_mark(entry).unlink()
        return text.encode()

    def skip(self, entry: Entry) -> None:
        if entry.status in _UNDECIDED:
            write_text(self._skip_mark(entry), "")
            self._set_status(entry, "skipped")

    def _set_status(self, entry: Entry, status: Status) -> None:
        self.counts[entry.status] -= 1
        self.counts[status] += 1
        entry.status = status


class SavedBeside(ObGynError):
    """The work is safe, but in another file than the reader's own."""
