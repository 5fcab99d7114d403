"""One reader's work on a folder's scans, wherever its copies lie."""

from __future__ import annotations

import threading
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from obgyn.cases.case import Case
from obgyn.cases.readers import reader_folder
from obgyn.cases.stored import lineage_in
from obgyn.errors import DocumentError, ObGynError, RecordError, WriteError
from obgyn.messages import Message
from obgyn.record.folder import FolderRecord
from obgyn.record.merging import latest_cases
from obgyn.record.record import Found, Record
from obgyn.review.entries import ScanId, Status, is_visible_work
from obgyn.scans.scan import Scan
from obgyn.study.entered import Entered
from obgyn.study.examination import Examination
from obgyn.tasks.registry import TASKS
from obgyn.tasks.task import Task


class SavedBeside(ObGynError):
    """The work is safe, beside other work that bears the same name."""


class Work(NamedTuple):
    """A reader's work on one scan."""

    case: Case | None
    unsure: tuple[Case, ...]
    """Her cases that may be of this clip, or of another that starts alike."""


class OwnWork:
    """Reads a folder and Slicer's record, and writes to the reader's folder. For any thread."""

    def __init__(self, record: FolderRecord, reader: str, elsewhere: Record | None) -> None:
        self.folder = reader_folder(record.path, reader)
        self._record = record
        self._reader = reader
        self._elsewhere = elsewhere
        self._saving = threading.RLock()
        self._namesakes: set[ScanId] = set()
        self._entries: dict[str, tuple[object, ...]] = {}

    def scans_elsewhere(self, task: Task) -> set[str]:
        """The keys of the scans that she has worked on, by Slicer's record."""
        with suppress(RecordError):  # The session says what is wrong with that record.
            if self._elsewhere:
                return self._elsewhere.scans_worked_on(task.name, self._reader)
        return set()

    def on(self, task: Task, scan: Scan) -> Work:
        """Her latest case. If only Slicer's record has that, her folder gets a copy."""
        here = self._record.index.work_on(task.name, scan, self._reader)
        there = self._found_elsewhere(task, scan)
        latest = latest_cases([*here.copies, *there.copies])
        own = [case for case in latest if case.has_user_work or case.reader]
        if not own:
            return Work(None, tuple(latest_cases([*here.unsure, *there.unsure])))
        case = own[0]
        with self._saving, suppress(WriteError, RecordError):  # Her next edit says so.
            is_here = any(copy.lineage == case.lineage for copy in here.copies)
            if not is_here and not self._is_in_folder(case):
                self._record.keep(case)
            self._bring_entries(case)
        return Work(case, ())

    def _found_elsewhere(self, task: Task, scan: Scan) -> Found:
        with suppress(RecordError):
            if self._elsewhere:
                return self._elsewhere.work_on(task.name, scan, self._reader)
        return Found()

    def _bring_entries(self, case: Case) -> None:
        if self._elsewhere is None or not TASKS[case.task].is_obstetric:
            return
        key = case.examination_key
        entered = self._elsewhere.entries(key, self._reader)
        here = self._record.index.entries(key, self._reader)
        if not here.lineage.includes(entered.lineage):
            self.save_entries(key, entered)

    def examination(self, key: str, *at_hand: Case) -> Examination:
        """An examination as she sees it. If one of its files is damaged, only what is at hand."""
        index = self._record.index
        try:
            return index.examination(key, self._reader, at_hand)
        except DocumentError:
            return Examination(at_hand, index.entries(key, self._reader))

    def status(self, case: Case, examination: Examination | None = None) -> Status:
        """How far she is with a case. An approval counts only while it covers the results."""
        if not case.is_decided:
            return "corrected" if case.has_user_work else "waiting"
        if case.state == "rejected":
            return "rejected"
        if not TASKS[case.task].is_obstetric:
            return "approved"
        examination = examination or self.examination(case.examination_key, case)
        is_listed = any(each.lineage == case.lineage for each in examination.lapsed)
        return "lapsed" if is_listed or examination.summary(case).has_lapsed else "approved"

    def save(self, case: Case) -> None:
        """Write a case in her name. Raises `SavedBeside` once, on meeting a namesake's work."""
        scan = ScanId.of(case.source)
        # A decision of release 0.1 has neither a name nor a time, and doesn't become hers.
        if case.decided_at or not case.is_decided:
            case = replace(case, reader=self._reader)
        elif self._is_in_folder(case):
            return
        with self._saving:
            path = self._record.keep(case)
            if scan in self._namesakes or not self._has_namesake(case, path.name):
                return
            self._namesakes.add(scan)
        raise SavedBeside(
            Message(
                "Someone else has worked on this case under the name {reader}. Theirs stays, and "
                "yours is saved as {path}. Give each reader a name of their own.",
                reader=self._reader,
                path=path,
            )
        )

    def _is_in_folder(self, case: Case) -> bool:
        """Whether this revision, or a later one of hers, has a file."""
        for file in self._record.files_of(case):
            is_hers = is_visible_work(file.listing, self._reader)
            if is_hers and lineage_in(file.path).includes(case.lineage):
                return True
        return False

    def _has_namesake(self, case: Case, saved_as: str) -> bool:
        for file in self._record.files_of(case):
            if file.path.parent != self.folder or file.path.name == saved_as:
                continue
            with suppress(DocumentError):
                other = TASKS[case.task].load(file.path)
                is_on_scan = other.source.content == case.source.content
                if is_on_scan and other.has_user_work and not case.lineage.includes(other.lineage):
                    return True
        return False

    def save_entries(self, key: str, entered: Entered) -> bool:
        """Write what she has entered for an examination. False if that is nothing new."""
        state = entered.lineage, entered.carried
        is_empty = entered == Entered() and not entered.is_revised
        with self._saving:
            if is_empty or self._entries.get(key) == state:
                return False
            self._record.put_entries(key, entered, self._reader)
            self._entries[key] = state
        return True
