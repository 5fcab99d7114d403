"""Where the record lies, whether it works, and deleting from it."""

from __future__ import annotations

import time
from collections.abc import Callable
from pathlib import Path

from obgyn.cases.case import Case
from obgyn.messages import Message, joined
from obgyn.record.record import own_record_path
from obgyn_slicer.keeper import Entries, own_keeper
from obgyn_slicer.protocols import Timer
from obgyn_slicer.scene import arrivals, examinations, nodes, store
from obgyn_slicer.session import Session

_POLL_MS = 50
_YIELD_S = 0.004
"""How long the main thread then waits, as a thread runs only meanwhile. Both chosen by hand."""
_RETRY_S = 2.0
"""Between two attempts on a record that doesn't work. Chosen by hand."""
_FOR_GOOD = Message(
    "It goes from the record and from the scene, and can't be brought back. Exported files, "
    "worklists' folders and saved scenes stay."
)


class OwnRecord:
    """`logic.record`. It also sees to it that what waits for the record gets written."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._timer: Timer | None = None
        self._known_problem = ""
        self._next_retry_s = 0.0
        session.changed.connect(self._watch)

    @property
    def path(self) -> Path:
        """The record's file."""
        return own_record_path()

    @property
    def problem(self) -> str:
        """Why work isn't being kept in the record, if it isn't."""
        return own_keeper().problem

    def flush(self) -> None:
        """Write now what is still waiting. If the record doesn't take it, `problem` says why."""
        own_keeper().flush()
        self._session.changed.emit()

    def close(self) -> None:
        """Flush, and let go of the file."""
        self._session.changed.disconnect(self._watch)
        self._stop_watching()
        own_keeper().close()

    # Deleting

    def delete_patient(self) -> bool:
        """Ask, and delete all work on the open image's patient. Returns whether the user agreed."""
        session = self._session
        case = session.settled()
        examination = session.reporting.examination()
        visits = [examination, *examination.earlier] if examination else []
        # A picture that was joined to a study doesn't itself name the patient.
        own_cases = [case, *examination.cases] if examination else [case]
        patients = {each.source.linked_patient: each for each in own_cases}
        question = Message(
            "Delete all work on this image, on its examination, and on every other visit with "
            "this patient's ID, linked or not?"
        )
        if not session.desktop.confirm(joined([question, _FOR_GOOD])):
            return False
        keys = {case.examination_key, *(visit.key for visit in visits)}

        def is_hers(other: Case) -> bool:
            patient = other.source.linked_patient
            is_linked = other.examination_key in keys or bool(patient and patient in patients)
            return is_linked or other.source.same_scan(case.source)

        def delete() -> None:
            in_scene = [stored.read() for stored in store.all_stored()]
            keys.update(other.examination_key for other in filter(is_hers, in_scene))
            record = own_keeper().record
            for each in (case, *patients.values()):
                record.delete_patient(each)

        self._delete(delete, is_hers, keys.__contains__)
        return True

    def delete_all(self) -> bool:
        """Ask, and delete all work on every patient. Returns whether the user agreed."""
        question = Message("Delete all work on every patient, by every reader?")
        if not self._session.desktop.confirm(joined([question, _FOR_GOOD])):
            return False
        self._delete(own_keeper().record.delete_all, _always, _always)
        return True

    def _delete(
        self,
        from_record: Callable[[], None],
        is_deleted: Callable[[Case], bool],
        is_deleted_key: Callable[[str], bool],
    ) -> None:
        """The record comes first: if it refuses, the scene stays as it is too."""

        def is_dropped(work: Case | Entries) -> bool:
            return is_deleted(work) if isinstance(work, Case) else is_deleted_key(work.key)

        keeper = own_keeper()
        store.deleting.emit()
        keeper.flush()
        from_record()
        keeper.drop_waiting(is_dropped)
        for entries in examinations.all_entries():
            if is_deleted_key(entries.key):
                nodes.remove(entries.node)
        for stored in store.all_stored():
            if is_deleted(stored.read()):
                stored.remove()
        arrivals.notices.clear()
        store.versions.of_record += 1
        store.replaced.emit()
        self._session.refresh()

    # Writing in the background

    def _watch(self) -> None:
        keeper = own_keeper()
        if self._timer is None and (keeper.is_writing or keeper.problem):
            self._next_retry_s = time.monotonic() + _RETRY_S
            self._known_problem = keeper.problem
            self._timer = self._session.loop.every(_POLL_MS, self._tend)

    def _tend(self) -> None:
        keeper = own_keeper()
        if keeper.problem and time.monotonic() >= self._next_retry_s:
            self._next_retry_s = time.monotonic() + _RETRY_S
            keeper.retry()
        keeper.wait(_YIELD_S)
        if not (keeper.is_writing or keeper.problem):
            self._stop_watching()
        if keeper.problem != self._known_problem:
            self._known_problem = keeper.problem
            store.versions.of_record += 1  # What couldn't be read may count now.
            self._session.changed.emit()

    def _stop_watching(self) -> None:
        if self._timer:
            self._timer.stop()
        self._timer = None


def _always(_: object) -> bool:
    return True
