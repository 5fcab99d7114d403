"""Slicer's own record, used so that it never holds the window and never stops the work."""

from __future__ import annotations

import atexit
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple, TypeVar

from obgyn.cases.case import Case
from obgyn.errors import RecordError
from obgyn.record.record import Record, own_record_path
from obgyn.study.entered import Entered

T = TypeVar("T")

_MOST_FRAMES_AT_ONCE = 4
"""A case with shapes on more frames is written on a thread. Each takes a tenth of a millisecond."""
_PAUSE_IN_FAILURES = 8
"""After a failed read, reading pauses so many times as long as that took. Chosen by hand."""


class Entries(NamedTuple):
    """A revision of what a reader has entered for an examination."""

    key: str
    entered: Entered
    reader: str


class Keeper:
    """What the record can't take yet waits here, and `problem` says why. For the main thread."""

    def __init__(self, path: Path | None) -> None:
        self.record = Record(path)
        self._waiting: dict[object, Case | Entries] = {}
        self._write_problem = ""
        self._read_problem = ""
        self._next_read_s = 0.0
        self._thread = ThreadPoolExecutor(1, "obgyn-record")
        self._writing: Future[None] | None = None

    @property
    def problem(self) -> str:
        """Why the record can't be used, if it can't."""
        return self._write_problem or self._read_problem

    @property
    def is_writing(self) -> bool:
        """Whether the thread is at work."""
        return self._writing is not None and not self._writing.done()

    @property
    def waiting_cases(self) -> list[Case]:
        """The revisions that aren't in the record yet."""
        return [each for each in list(self._waiting.values()) if isinstance(each, Case)]

    @property
    def waiting_entries(self) -> list[Entries]:
        """The entries that aren't in the record yet."""
        return [each for each in list(self._waiting.values()) if isinstance(each, Entries)]

    # Writing

    def keep(self, case: Case) -> None:
        """Keep a revision of a case."""
        for earlier in self.waiting_cases:
            if not earlier.is_decided and case.lineage.includes(earlier.lineage):
                self._waiting.pop(earlier.lineage.revision, None)
        self._waiting[case.lineage.revision] = case
        self._start_writing(is_large=len(case.shapes) > _MOST_FRAMES_AT_ONCE)

    def keep_entries(self, entries: Entries) -> None:
        """Keep a revision of an examination's entries."""
        self._waiting[entries.key, entries.entered.lineage.revision, entries.reader] = entries
        self._start_writing(is_large=False)

    def retry(self) -> None:
        """Find out, on the thread, whether the record works again, and write what is waiting."""
        is_queued = self._writing is not None and self.is_writing and not self._writing.running()
        if not is_queued:
            self._writing = self._thread.submit(self._write_on_thread)

    def wait(self, timeout_s: float | None = None) -> None:
        """Let the thread work, until it has finished or for so long."""
        if self._writing:
            wait([self._writing], timeout_s)

    def flush(self) -> None:
        """Write all that is waiting, if the record takes it."""
        self.wait()
        self._next_read_s = 0.0
        if self._waiting:
            self._write(self.record)

    def close(self) -> None:
        """Flush, and let go of the file until it is next needed."""
        self.flush()
        self.record.close()

    def _start_writing(self, is_large: bool) -> None:
        if is_large or self.is_writing or self.problem:
            self.retry()
        else:
            self._write(self.record)

    def _write_on_thread(self) -> None:
        if not self.problem:
            self._write(self.record)
            return
        # Waiting for a lock on the shared connection would make the window's reads wait too.
        with closing(Record(self.record.path)) as record:
            self._write(record)
            if self._read_problem:
                self._ask(record, Record.count, 0)

    def _write(self, record: Record) -> None:
        if record.path and not record.path.exists():
            self.record.close()  # It has been moved away, and a new one starts.
        try:
            for name, work in list(self._waiting.items()):
                if isinstance(work, Case):
                    record.keep(work)
                else:
                    record.keep_entries(*work)
                if self._waiting.get(name) is work:
                    self._waiting.pop(name, None)
        except RecordError as error:
            self._write_problem = str(error)
        else:
            self._write_problem = ""

    # Reading

    def read(self, question: Callable[[Record], T], otherwise: T) -> T:
        """The record's answer, or `otherwise` while it gives none. It lacks what is waiting."""
        if not self.problem:
            self.wait()
        if time.monotonic() < self._next_read_s:
            return otherwise
        return self._ask(self.record, question, otherwise)

    def _ask(self, record: Record, question: Callable[[Record], T], otherwise: T) -> T:
        start_s = time.monotonic()
        try:
            answer = question(record)
        except RecordError as error:
            self._read_problem = str(error)
            now_s = time.monotonic()
            self._next_read_s = now_s + _PAUSE_IN_FAILURES * (now_s - start_s)
            return otherwise
        self._read_problem = ""
        self._next_read_s = 0.0
        return answer

    # Deleting

    def drop_waiting(self, is_deleted: Callable[[Case | Entries], bool]) -> None:
        """Never write these."""
        self.wait()
        for name, work in list(self._waiting.items()):
            if is_deleted(work):
                del self._waiting[name]


_keepers: dict[Path, Keeper] = {}
_stand_ins: list[Keeper] = []


def own_keeper() -> Keeper:
    """The one that all modules share. It follows `OBGYN_HOME`."""
    if _stand_ins:
        return _stand_ins[-1]
    path = own_record_path()
    if path not in _keepers:
        _close_keepers()
        _keepers[path] = Keeper(path)
    return _keepers[path]


@contextmanager
def temporary_record(path: Path | None = None) -> Iterator[None]:
    """Work on another record, or on an empty one, and leave the user's alone."""
    _stand_ins.append(Keeper(path))
    try:
        yield
    finally:
        _stand_ins.pop().close()


@atexit.register
def _close_keepers() -> None:
    while _keepers:
        _, keeper = _keepers.popitem()
        keeper.close()
