"""A worklist in the scene: one case at a time, saved after each edit, the next ready meanwhile."""

from __future__ import annotations

from collections.abc import Collection
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from obgyn.cases.case import Case
from obgyn.errors import MissingPackage, ObGynError
from obgyn.messages import Message
from obgyn.progress import Progress
from obgyn.review.entries import Entry
from obgyn.review.worklist import Prepared, SavedBeside, Worklist
from obgyn_slicer.jobs import Job, failure_of
from obgyn_slicer.scene import loading, store
from obgyn_slicer.scene.loading import Decoded
from obgyn_slicer.scene.nodes import Node, is_in_scene
from obgyn_slicer.session import READER_SETTING, Assignment, Session
from obgyn_slicer.tools import deciding


class _Ready(NamedTuple):
    """An entry that needs only to be put into the scene."""

    prepared: Prepared
    decoded: Decoded


@dataclass
class _Shown:
    """The entry that is in the scene."""

    entry: Entry
    volumes: list[Node]
    case: Case
    saved: bytes
    """What its file held when we last read or wrote it."""
    is_unsaved: bool = False


class Review:
    """`logic.review`. With `wait=False` a step returns at once, and its case appears when ready."""

    def __init__(self, session: Session) -> None:
        self.worklist: Worklist | None = None
        self.proposing: Job | None = None
        """Measures every scan, so that they can be sorted."""
        self._session = session
        self._shown: _Shown | None = None
        self._awaited: Entry | None = None
        self._preparing: dict[str, Job] = {}
        self._ready: dict[str, Future[_Ready]] = {}
        session.case_stored.connect(self._autosave)

    @property
    def loading(self) -> bool:
        """Whether the current entry is still being read."""
        return self._awaited is not None

    @property
    def last_folder(self) -> str:
        """The folder that was last reviewed for the current task."""
        return self._session.desktop.setting(f"Worklist/{self._session.task.name}")

    @property
    def _list(self) -> Worklist:
        if self.worklist is None:
            raise ObGynError("Open a folder to review first.")
        return self.worklist

    # Opening and closing

    def open(self, folder: str | Path, blind: bool | None = None, wait: bool = True) -> None:
        """Go on where this reader stopped. `blind` hides proposals; None keeps it as it was."""
        session = self._session
        worklist = Worklist(Path(folder), session.task, session.reader)
        self.close()
        if blind is not None:
            worklist.set_blind(blind)
        if worklist.task.proposer and not worklist.bookmark.blind:
            with suppress(MissingPackage):  # Each case says so, and can be drawn by hand.
                session.desktop.ensure_packages("proposing")
        self.worklist = worklist
        self._assign()
        session.desktop.remember(f"Worklist/{worklist.task.name}", str(worklist.folder))
        self.go_to(worklist.position, wait)

    def close(self) -> None:
        """Save the case, and take it out of the scene."""
        self._leave()
        self._drop_prepared()
        self._stop_proposing()
        self.worklist = None
        self._assign()
        self._session.changed.emit()

    def set_reader(self, name: str) -> None:
        """Say who is at work. An open worklist goes on as the new reader's."""
        name = " ".join(name.split())
        worklist = self.worklist
        if name != self._session.reader:
            self.close()
            self._session.desktop.remember(READER_SETTING, name)
            if worklist:
                self.open(worklist.folder, worklist.bookmark.blind or None)
        self._session.changed.emit()

    def set_blind(self, blind: bool, wait: bool = True) -> None:
        """Hide every proposal, or show them again."""
        self._flush()
        self._list.set_blind(blind)
        self._drop_prepared()
        self.go_to(self._list.position, wait)

    # Moving through the list

    def go_to(self, position: int, wait: bool = True) -> None:
        """Show an entry, counted from 0."""
        worklist = self._list
        self._flush()
        worklist.go_to(position)
        self._leave()
        entry = worklist.current
        self._awaited = entry
        self._prepare(entry)
        if entry.key in self._ready:
            self._show(entry)
        elif wait:
            self._preparing[entry.key].finish()
        self._session.changed.emit()

    def next(self, wait: bool = True) -> None:
        """Show the entry after this one."""
        self.go_to(self._list.position + 1, wait)

    def previous(self, wait: bool = True) -> None:
        """Show the entry before this one."""
        self.go_to(self._list.position - 1, wait)

    def approve(self, wait: bool = True) -> None:
        """Approve, and go on to the next undecided entry."""
        self._require_in_view()
        deciding.approve(self._session)
        self._advance(wait)

    def reject(self, wait: bool = True) -> None:
        """Reject, and go on to the next undecided entry."""
        self._require_in_view()
        deciding.reject(self._session)
        self._advance(wait)

    def skip(self, wait: bool = True) -> None:
        """Leave this entry undecided, and go on."""
        self._flush()
        self._list.skip(self._list.current)
        self._advance(wait)

    def sort(self, least_certain_first: bool, wait: bool = True) -> None:
        """Choose the order. Scans without a proposal are measured first, in the background."""
        worklist = self._list
        session = self._session

        def reorder(_: object = None) -> None:
            self.proposing = None
            try:
                self._flush()
                worklist.sort(least_certain_first)
                self.go_to(worklist.position, wait)
            except ObGynError as error:
                session.set_failure(error)

        self._stop_proposing()
        if not least_certain_first or worklist.bookmark.blind:
            reorder()
            return
        self.proposing = Job(session.loop, worklist.propose_all, reorder, session.changed.emit)
        if wait:
            self.proposing.finish()

    def _stop_proposing(self) -> None:
        if self.proposing:
            self.proposing.cancel()
            self.proposing = None

    def _require_in_view(self) -> None:
        if not self._session.is_on_assignment:
            raise ObGynError(
                "The worklist's case isn't the one in view. Go to it with Next or Previous."
            )

    def _advance(self, wait: bool) -> None:
        self._flush()
        position = self._list.following()
        if position is not None:
            self.go_to(position, wait)
        self._session.changed.emit()

    # Saving

    def _autosave(self) -> None:
        session = self._session
        if self._shown is None or not session.is_on_assignment:
            return
        case = session.reporting.completed(session.case)
        if case == self._shown.case:
            return
        self._shown.case = case
        self._shown.is_unsaved = True
        try:
            self._save()
        except ObGynError as error:
            session.set_failure(error)

    def _save(self) -> None:
        shown = self._shown
        if shown is None or not shown.is_unsaved:
            return
        try:
            shown.saved = self._list.save(shown.entry, shown.case, shown.saved)
        except SavedBeside:
            shown.is_unsaved = False
            raise
        shown.is_unsaved = False

    def _flush(self) -> None:
        """Raises while the case can't be saved, which keeps it on the screen."""
        if self._session.is_on_assignment:
            self._session.settled()
        self._save()

    # Preparing entries ahead

    def forget_prepared(self) -> None:
        """Drop the entries that were prepared ahead, as another model is in use."""
        self._drop_prepared(keep=[self._awaited.key] if self._awaited else [])

    def _prepare(self, entry: Entry) -> None:
        if entry.key in self._ready or entry.key in self._preparing:
            return
        worklist = self._list

        def work(progress: Progress) -> _Ready:
            prepared = worklist.prepare(entry, progress)
            prepared.case.to_json()  # So that storing it won't hold the window.
            return _Ready(prepared, Decoded.of(prepared.scan, progress))

        def done(future: Future[_Ready]) -> None:
            del self._preparing[entry.key]
            self._ready[entry.key] = future
            if entry is self._awaited:
                self._show(entry)

        self._preparing[entry.key] = Job(self._session.loop, work, done)

    def _prepare_ahead(self) -> None:
        """Prepare where Next and where a decision would lead."""
        worklist = self._list
        ahead = {}
        for position in (worklist.position + 1, worklist.following()):
            if position is not None and position < len(worklist.entries):
                entry = worklist.entries[position]
                ahead[entry.key] = entry
        self._drop_prepared(keep=ahead)
        for entry in ahead.values():
            self._prepare(entry)

    def _drop_prepared(self, keep: Collection[str] = ()) -> None:
        for key in self._preparing.keys() - keep:
            self._preparing.pop(key).cancel()
        for key in self._ready.keys() - keep:
            del self._ready[key]

    # The entry in the scene

    def _show(self, entry: Entry) -> None:
        future = self._ready.pop(entry.key)
        self._awaited = None
        failure = failure_of(future)
        if failure:
            said = Message("{name}: {failure}", name=entry.name, failure=failure)
            self._session.set_failure(ObGynError(said))
        else:
            self._load(entry, future.result())
        self._prepare_ahead()

    def _load(self, entry: Entry, ready: _Ready) -> None:
        session = self._session
        prepared = ready.prepared
        session.select(None)
        if session.task is not self._list.task:
            session.workspace.switch(self._list.task)
        volumes = loading.show(ready.decoded)
        store.attach(volumes, prepared.case)
        self._shown = _Shown(entry, volumes, prepared.case, prepared.saved)
        self._assign()
        session.select(volumes[0])
        session.show_measured()
        if prepared.message:
            session.failure = ObGynError(prepared.message)
        session.changed.emit()

    def _leave(self) -> None:
        self._flush()
        shown = self._shown
        self._shown = None
        self._awaited = None
        self._assign()
        if shown is None:
            return
        for volume in shown.volumes:
            if self._session.volume is volume:
                self._session.select(None)
            if is_in_scene(volume):
                store.forget(volume, self._list.task.name)
                loading.unload(volume)

    def _assign(self) -> None:
        """Tell the session whose work it is, and on which volume."""
        worklist = self.worklist
        if worklist is None:
            self._session.assignment = None
            return
        volume = self._shown.volumes[0] if self._shown else None
        self._session.assignment = Assignment(
            worklist.reader, worklist.task, worklist.bookmark.blind, volume
        )
