"""A worklist in the scene: one case at a time, saved after each edit, with the next one made ready meanwhile."""

from __future__ import annotations

from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from obgyn.cases.case import Case
from obgyn.errors import MissingPackage, ObGynError
from obgyn.progress import Progress
from obgyn.review.entries import Entry
from obgyn.review.worklist import Prepared, SavedBeside, Worklist
from obgyn_slicer import desktop, loading, stored
from obgyn_slicer.jobs import Job, failure_of
from obgyn_slicer.loading import Decoded

if TYPE_CHECKING:
    from obgyn_slicer.logic import MeasurementLogic


@dataclass
class _Shown:
    entry: Entry
    volumes: list[Any]
    case: Case
    saved: bytes
    unsaved: bool = False


class Review:
    """`logic.review`. With `wait=False`, a step returns at once and its case appears when it is ready."""

    def __init__(self, logic: MeasurementLogic) -> None:
        self._logic = logic
        self.worklist: Worklist | None = None
        self._shown: _Shown | None = None
        self._preparing: dict[str, Job] = {}
        self._ready: dict[str, Future[tuple[Prepared, Decoded]]] = {}
        self._awaited: Entry | None = None
        self.proposing: Job | None = None

    @property
    def _list(self) -> Worklist:
        if self.worklist is None:
            raise ObGynError("Open a folder to review first.")
        return self.worklist

    @property
    def loading(self) -> bool:
        return self._awaited is not None

    @property
    def in_view(self) -> bool:
        """Whether the module's case is the worklist's."""
        return bool(
            self._shown
            and self._logic.volume is self._shown.volumes[0]
            and self._logic.task is self._list.task
        )

    @property
    def blind(self) -> bool:
        return self.in_view and self._list.bookmark.blind

    @property
    def last_folder(self) -> str:
        return desktop.setting(f"Worklist/{self._logic.task.name}")

    def open(self, folder: str | Path, blind: bool | None = None, wait: bool = True) -> None:
        """Go on where this reader stopped. `blind` hides every proposal; None keeps it as it was."""
        worklist = Worklist(Path(folder), self._logic.task, self._logic.reader)
        self.close()
        if blind is not None:
            worklist.set_blind(blind)
        if worklist.task.has_model and not worklist.bookmark.blind:
            with suppress(MissingPackage):  # Each case says so, and can be drawn by hand.
                desktop.ensure_packages()
        self.worklist = worklist
        desktop.remember(f"Worklist/{worklist.task.name}", str(worklist.folder))
        self.go_to(worklist.position, wait)

    def close(self) -> None:
        self._leave()
        self._drop_prepared()
        self.stop_proposing()
        self.worklist = None
        self._logic.notify()

    def go_to(self, position: int, wait: bool = True) -> None:
        worklist = self._list
        self._flush()
        worklist.go_to(position)
        self._leave()
        entry = self._awaited = worklist.current
        self._prepare(entry)
        if entry.key in self._ready:
            self._show(entry)
        elif wait:
            self._preparing[entry.key].finish()
        self._logic.notify()

    def next(self, wait: bool = True) -> None:
        self.go_to(self._list.position + 1, wait)

    def previous(self, wait: bool = True) -> None:
        self.go_to(self._list.position - 1, wait)

    def approve(self, wait: bool = True) -> None:
        self._require_in_view()
        self._logic.approve()
        self._advance(wait)

    def reject(self, wait: bool = True) -> None:
        self._require_in_view()
        self._logic.reject()
        self._advance(wait)

    def skip(self, wait: bool = True) -> None:
        self._flush()
        self._list.skip(self._list.current)
        self._advance(wait)

    def _require_in_view(self) -> None:
        if not self.in_view:
            raise ObGynError(
                "The worklist's case isn't the one in view. Go to it with Next or Previous."
            )

    def _advance(self, wait: bool) -> None:
        self._flush()
        if (position := self._list.following()) is not None:
            self.go_to(position, wait)
        self._logic.notify()

    def sort(self, least_certain_first: bool, wait: bool = True) -> None:
        """Scans that have no proposal yet are measured first, in the background."""
        worklist = self._list

        def done(future: Future[None] | None = None) -> None:
            self.proposing = None
            try:
                self._flush()
                worklist.sort(least_certain_first)
                self.go_to(worklist.position, wait)
            except ObGynError as error:
                self._logic.fail(error)

        self.stop_proposing()
        if not least_certain_first or worklist.bookmark.blind:
            return done()
        self.proposing = Job(worklist.propose_all, done, self._logic.notify)
        if wait:
            self.proposing.finish()

    def stop_proposing(self) -> None:
        if self.proposing:
            self.proposing.cancel()
        self.proposing = None

    def set_blind(self, blind: bool, wait: bool = True) -> None:
        self._flush()
        self._list.set_blind(blind)
        self._drop_prepared()
        self.go_to(self._list.position, wait)

    def autosave(self) -> None:
        """Called after every change to the module's case."""
        if self._shown and self.in_view and self._logic.case != self._shown.case:
            self._shown.case, self._shown.unsaved = self._logic.case, True
            try:
                self._save()
            except ObGynError as error:
                self._logic.failure = error

    def _save(self) -> None:
        if (shown := self._shown) and shown.unsaved:
            try:
                shown.saved = self._list.save(shown.entry, shown.case, shown.saved)
            except SavedBeside:
                shown.unsaved = False
                raise
            shown.unsaved = False

    def _flush(self) -> None:
        """Raises while the case can't be saved, which keeps it on the screen."""
        if self.in_view:
            self._logic.settled()
        self._save()

    def _leave(self) -> None:
        self._flush()
        shown, self._shown, self._awaited = self._shown, None, None
        for volume in shown.volumes if shown else ():
            if self._logic.volume is volume:
                self._logic.select(None)
            if volume.GetScene():
                stored.forget(volume, self._list.task.name)
                loading.unload(volume)

    def _prepare(self, entry: Entry) -> None:
        worklist = self._list

        def work(progress: Progress) -> tuple[Prepared, Decoded]:
            prepared = worklist.prepare(entry, progress)
            prepared.case.to_json()  # So that storing it won't hold the window.
            return prepared, Decoded.of(prepared.scan, progress)

        def done(future: Future[tuple[Prepared, Decoded]]) -> None:
            del self._preparing[entry.key]
            self._ready[entry.key] = future
            if entry is self._awaited:
                self._show(entry)

        if entry.key not in self._ready and entry.key not in self._preparing:
            self._preparing[entry.key] = Job(work, done, lambda: None)

    def _drop_prepared(self, keep: tuple[str, ...] = ()) -> None:
        for key in self._preparing.keys() - keep:
            self._preparing.pop(key).cancel()
        self._ready = {key: future for key, future in self._ready.items() if key in keep}

    def forget_prepared(self) -> None:
        """They were made by another model."""
        self._drop_prepared(keep=(self._awaited.key,) if self._awaited else ())

    def _show(self, entry: Entry) -> None:
        logic, worklist, future = self._logic, self._list, self._ready.pop(entry.key)
        self._awaited = None
        if failure := failure_of(future):
            logic.fail(ObGynError(f"{entry.name}: {failure}"))
        else:
            prepared, decoded = future.result()
            logic.select(None)
            if logic.task is not worklist.task:
                logic.workspace.switch(worklist.task)
            volumes = loading.show(decoded)
            stored.attach(volumes, prepared.case)
            self._shown = _Shown(entry, volumes, prepared.case, prepared.saved)
            logic.select(volumes[0])
            logic.show_measured()
            logic.fail(ObGynError(prepared.message) if prepared.message else logic.failure)
        places = {worklist.position + 1, worklist.following()} - {len(worklist.entries)}
        ahead = [worklist.entries[place] for place in places if place is not None]
        self._drop_prepared(keep=tuple(each.key for each in ahead))
        for each in ahead:
            self._prepare(each)
