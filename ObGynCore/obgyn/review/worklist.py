"""One reader's way through a folder.

All that it knows is on disk, so a crash loses at most the edit that is being saved.
"""

from __future__ import annotations

import math
import uuid
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from obgyn import documents
from obgyn.cases.case import Case, Proposal
from obgyn.cases.readers import case_name, plain_name, reader_folder
from obgyn.cases.stored import new_id
from obgyn.errors import Cancelled, DocumentError, ObGynError, Refusal
from obgyn.files import names_in, write_text
from obgyn.messages import Message
from obgyn.models import library
from obgyn.progress import Progress, ignore_progress
from obgyn.review.entries import UNDECIDED, Entry, Status, entries_in, listing_of
from obgyn.scans.folders import REVIEW_FOLDER
from obgyn.scans.inputs import existing
from obgyn.scans.scan import Input, Scan
from obgyn.tasks.task import Task

_BOOKMARK_VERSION = 1


class SavedBeside(ObGynError):
    """The work is safe, but in another file than the reader's own."""


@dataclass(frozen=True)
class Bookmark:
    """Where a reader is in a list, and how she reads it."""

    key: str = ""
    least_certain_first: bool = False
    blind: bool = False
    """She is shown no proposals."""


@dataclass(frozen=True)
class Prepared:
    """An entry's scan and case, ready to be shown."""

    scan: Scan
    case: Case
    message: str = ""
    """Why there is no proposal."""
    saved: bytes = b""
    """The reader's file as it was read."""


class Worklist:
    """The scans of a folder, for one task and one reader. It opens where she left off."""

    def __init__(self, folder: Path, task: Task, reader: str) -> None:
        self.folder = next(existing([folder]))
        self.task = task
        self.reader = " ".join(reader.split())
        self.own = reader_folder(self.folder, reader)
        self.entries = entries_in(self.folder, task) if self.folder.is_dir() else []
        if not self.entries:
            raise ObGynError(
                Message(
                    "{folder} is no folder of scans, or of {task} cases.",
                    folder=folder,
                    task=task.name,
                )
            )
        self._by_name = list(self.entries)
        self._copy_prefix = uuid.uuid4().hex[:6]
        self._read_statuses()
        self.counts: Counter[Status] = Counter(entry.status for entry in self.entries)

        self.position = 0
        self._bookmark_path = self.own / f"{task.name}.bookmark.json"
        self.bookmark = Bookmark()
        with suppress(DocumentError):
            self.bookmark = documents.read(
                self._bookmark_path, Bookmark, "bookmark", _BOOKMARK_VERSION
            )
        key = self.bookmark.key
        if not key and not self.finished:
            key = self.entries[self._first_undecided()].key
        self._arrange(replace(self.bookmark, key=key))

    @property
    def current(self) -> Entry:
        """The entry that the reader is at."""
        return self.entries[self.position]

    @property
    def finished(self) -> bool:
        """Whether every case is approved, rejected or skipped."""
        return not any(self.counts[status] for status in UNDECIDED)

    def following(self) -> int | None:
        """The position of the next undecided case, going round. None if there is no other."""
        count = len(self.entries)
        for step in range(1, count):
            position = (self.position + step) % count
            if self.entries[position].status in UNDECIDED:
                return position
        return None

    def go_to(self, position: int) -> None:
        """Move to an entry, and remember it for the next time."""
        if position < 0:
            raise ObGynError("This is the first case.")
        if position >= len(self.entries):
            raise ObGynError("This is the last case.")
        self._remember(replace(self.bookmark, key=self.entries[position].key))
        self.position = position

    def set_blind(self, blind: bool) -> None:
        """Hide the model's proposals from this reader, or show them."""
        self._remember(replace(self.bookmark, blind=blind))

    def sort(self, least_certain_first: bool) -> None:
        """Sort by certainty or by name, and go to the first undecided case."""
        self._arrange(Bookmark("", least_certain_first, self.bookmark.blind))
        self.go_to(self._first_undecided())

    def prepare(self, entry: Entry, progress: Progress = ignore_progress) -> Prepared:
        """Open an entry with the reader's own work, or else with a proposal. Safe on any thread.

        Another reader's work is never shown.
        """
        blind = self.bookmark.blind
        path = self._path(entry)
        own = None
        saved = b""
        if path.exists():
            own = self.task.load(path)
            saved = path.read_bytes()
        stored = self.task.load(entry.stored) if entry.stored else None
        scan = self._open(entry, own, stored)
        if stored and not stored.source.same_scan(scan.source):
            stored = None
        if own is None and stored and stored.has_user_work and self._is_own(entry):
            own = stored
        if own and (own.has_user_work or not (blind and own.proposal)):
            return Prepared(scan, own.found_at(entry.file), saved=saved)

        case = self._new_case(scan, stored)
        if blind:
            return Prepared(scan, case, saved=saved)
        if stored and stored.proposal and not self._is_outdated(entry, stored.proposal):
            return Prepared(scan, case.with_proposal(stored.proposal), saved=saved)
        message = ""
        try:
            if self.task.proposer:
                case = self._proposed(entry, scan.calibrated(case.calibration), case, progress)
        except Cancelled:
            raise
        except ObGynError as error:
            message = str(error)
        except ModuleNotFoundError as error:
            message = Message(
                "A proposal needs the package {name}. Measure offers to install it.",
                name=error.name,
            )
        return Prepared(scan, case, message, saved)

    def propose_all(self, progress: Progress = ignore_progress) -> None:
        """Give every scan a certainty to be sorted by."""
        missing = []
        for entry in self.entries:
            if entry.certainty is None and entry.status == "waiting":
                missing.append(entry)
        for done, entry in enumerate(missing):
            progress(done / len(missing))
            with suppress(ObGynError):  # Its message is shown when the reader gets to it.
                self.prepare(entry)

    def save(self, entry: Entry, case: Case, saved: bytes) -> bytes:
        """Write the reader's case, and return the file's new content.

        `saved` is its last content. If someone else has changed it since, the case is written to
        another file, and `SavedBeside` is raised.
        """
        path = self._path(entry)
        text = replace(case, reader=self.reader).to_json()
        if path.exists() and path.read_bytes().splitlines() != saved.splitlines():
            copy = path.with_name(f"{self._copy_prefix}-{path.name}")
            write_text(copy, text, durable=True)
            raise SavedBeside(
                Message(
                    "Someone else is working on this case under the name {reader}. Theirs stands, "
                    "and yours is saved as {path}. Give each reader a name of their own.",
                    reader=self.reader,
                    path=copy,
                )
            )
        write_text(path, text, durable=True)
        state = case.listing.state
        self._set_status(entry, "waiting" if state == "proposed" else state)
        with suppress(OSError):
            (self.own / self._skip_mark(entry)).unlink()
        return text.encode()

    def skip(self, entry: Entry) -> None:
        """Set an undecided case aside, until the reader works on it again."""
        if entry.status in UNDECIDED:
            write_text(self.own / self._skip_mark(entry), "")
            self._set_status(entry, "skipped")

    def _path(self, entry: Entry) -> Path:
        return self.own / case_name(entry.key, self.task.name)

    def _skip_mark(self, entry: Entry) -> str:
        """The name of the empty file that says that an entry is skipped."""
        return f"{entry.key}.{self.task.name}.skipped"

    def _is_own(self, entry: Entry) -> bool:
        """Whether the entry's stored case bears this reader's name."""
        if entry.listing is None:
            return False
        return plain_name(entry.listing.reader) == plain_name(self.reader)

    def _read_statuses(self) -> None:
        names = set(names_in(self.own))
        for entry in self.entries:
            listing = None
            if case_name(entry.key, self.task.name) in names:
                listing = listing_of(self._path(entry))
            elif self._is_own(entry):
                listing = entry.listing
            if listing and listing.state != "proposed":
                entry.status = listing.state
            if entry.status in UNDECIDED and self._skip_mark(entry) in names:
                entry.status = "skipped"

    def _set_status(self, entry: Entry, status: Status) -> None:
        self.counts[entry.status] -= 1
        self.counts[status] += 1
        entry.status = status

    def _first_undecided(self) -> int:
        """0 when the list is finished."""
        for position, entry in enumerate(self.entries):
            if entry.status in UNDECIDED:
                return position
        return 0

    def _arrange(self, bookmark: Bookmark) -> None:
        self._remember(bookmark)
        self.entries = list(self._by_name)
        if bookmark.least_certain_first:
            self.entries.sort(key=_certainty_order)
        self.position = 0
        for position, entry in enumerate(self.entries):
            if entry.key == bookmark.key:
                self.position = position
                break

    def _remember(self, bookmark: Bookmark) -> None:
        write_text(self._bookmark_path, documents.dumps(bookmark, "bookmark", _BOOKMARK_VERSION))
        self.bookmark = bookmark

    def _open(self, entry: Entry, own: Case | None, stored: Case | None) -> Scan:
        known = own or stored
        if known is None:
            return self.task.inputs.open(Input(Path(entry.file), entry.partner))
        scan = self.task.inputs.open(known.source.input(entry.file))
        if own and not own.source.same_scan(scan.source):
            raise DocumentError(
                Message(
                    "{name} is no longer the scan that you worked on, which is left as it was.",
                    name=entry.name,
                )
            )
        return scan

    def _new_case(self, scan: Scan, stored: Case | None) -> Case:
        """An empty case, with the scale and the dates that a batch run was given."""
        case = self.task.new_case(scan)
        if stored is None:
            return case
        options = stored.options
        if stored.proposal:
            options = options.without(stored.proposal.options)
        return replace(
            case,
            calibration=stored.calibration,
            options=options,
            facts=stored.facts,
            fetus=stored.fetus,
            joined_to=stored.joined_to,
        )

    def _made_here(self, entry: Entry) -> bool:
        """Whether an entry's proposal is the worklist's to make, and not a batch run's."""
        return entry.stored is None or entry.stored.parent != self.folder

    def _is_outdated(self, entry: Entry, proposal: Proposal) -> bool:
        """A batch run's proposal stands. One that the list made itself follows the model in use."""
        if not self._made_here(entry):
            return False
        in_use = library.card_of(self.task.name, library.in_use(self.task.name))
        return proposal.method.sha256 != in_use.sha256

    def _proposed(self, entry: Entry, scan: Scan, case: Case, progress: Progress) -> Case:
        try:
            case = case.with_proposal(self.task.propose(scan, None, progress))
        except Refusal:
            entry.refused = True
            raise
        if self._made_here(entry):
            path = self.folder / REVIEW_FOLDER / case_name(entry.key, self.task.name)
            case.save(path)
            entry.stored = path
            entry.listing = case.listing
        return replace(case, id=new_id())


def _certainty_order(entry: Entry) -> float:
    """Scans that have no proposal yet come last."""
    if entry.certainty is None:
        return math.inf
    return entry.certainty
