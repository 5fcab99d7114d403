"""The images that belong with the open one: those of its study, its examination or its folder."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path

from obgyn.cases.case import Case
from obgyn.errors import ObGynError
from obgyn.geometry.shapes import Pixels
from obgyn.messages import Message
from obgyn.progress import Progress
from obgyn.record.merging import standing
from obgyn.record.record import by_case
from obgyn.scans.folders import open_scan
from obgyn.scans.scan import Source
from obgyn.scans.thumbnails import thumbnail_of
from obgyn.study.summary import Summary, summarise
from obgyn.tasks.registry import TASKS
from obgyn_slicer.jobs import Job, failure_of
from obgyn_slicer.scene import copies, store
from obgyn_slicer.scene.nodes import Node
from obgyn_slicer.scene.scope import EVERYONE, scope_of
from obgyn_slicer.services import opening
from obgyn_slicer.session import Session

_MOST_NAMED = 5
"""So many unreadable files fit in a few lines of the panel."""


@dataclass(frozen=True, eq=False)
class StudyImage:
    """One scan, which need not be in the scene."""

    source: Source
    thumbnail: Pixels | None
    """None until its file has been read."""
    summaries: tuple[Summary, ...]
    """Of each measurement that was made on it."""


class Study:
    """`logic.study`. It reads files in the background, and puts a scan into the scene on demand."""

    def __init__(self, session: Session) -> None:
        self.reading: Job | None = None
        self._session = session
        self._folder: list[Path] = []
        self._read: dict[Path, Source | ObGynError] = {}
        self._thumbnails: dict[str, Pixels] = {}
        self._recorded: dict[str, list[Case]] = {}
        self._images: list[StudyImage] = []
        self._state: object = None
        self._record_version = -1
        self._seen: set[str] = set()
        session.workspace.image_opened.connect(self._note_seen)
        session.workspace.closed.connect(self.close)

    # Opening

    def open(self, path: Path, clip: bool | None, wait: bool) -> Node:
        """Open a file, a clip's folder, or the first image of a study's folder."""
        path = path.absolute()
        if not path.is_dir() and path.name.upper() != "DICOMDIR":
            return opening.open_path(self._session, path, wait)
        volume = opening.open_folder(self._session, path, clip, self._take_folder, wait)
        while wait and self.reading:
            self.reading.finish()
        return volume

    @property
    def folder_of_open_image(self) -> Path | None:
        """The folder of stills that the open image is one of, or that it is a clip of."""
        case = self._session.workspace.case
        if case is None or case.source.placement:
            return None
        file = Path(case.source.file)
        if file in self._folder and case.source.frames == 1 and len(self._folder) > 1:
            return file.parent
        if case.source.frames > 1 and file.is_absolute() and file.is_dir():
            return file
        return None

    def close(self) -> None:
        """Forget the folder."""
        self._take_folder([])

    def _take_folder(self, paths: Sequence[Path]) -> None:
        if self.reading:
            self.reading.cancel()
        self.reading = None
        self._folder = list(paths)
        self._read = {}
        self._thumbnails = {}
        self._state = None
        self._start_reading(self._folder)

    def _start_reading(self, paths: Iterable[Path]) -> None:
        unread = [path for path in paths if path not in self._read]
        if self.reading or not unread:
            return
        read = self._read
        thumbnails = self._thumbnails

        def work(progress: Progress) -> None:
            for index, path in enumerate(unread):
                progress(index / len(unread))
                try:
                    scan = open_scan(path)
                    thumbnails[scan.source.key] = thumbnail_of(scan.frames)
                    read[path] = scan.source
                except ObGynError as error:
                    read[path] = error

        def done(future: Future[None]) -> None:
            self.reading = None
            failure = failure_of(future)
            for path in unread:
                if failure:
                    read.setdefault(path, failure)
            self._session.changed.emit()

        self.reading = Job(self._session.loop, work, done, self._session.changed.emit)

    # What there is

    @property
    def problem(self) -> str:
        """Names the files of the open image's folder that can't be read."""
        if not self._is_in_folder():
            return ""
        unreadable = [path for path in self._folder if isinstance(self._read.get(path), ObGynError)]
        if not unreadable:
            return ""
        return Message(
            "Files of this folder that can't be read: {count} ({names}). {reason}",
            count=len(unreadable),
            names=", ".join(path.name for path in unreadable[:_MOST_NAMED]),
            reason=self._read[unreadable[0]],
        )

    def studies(self) -> list[Source]:
        """The first image of each study in the open image's folder. Pictures count as one."""
        first: dict[str, Source] = {}
        if self._is_in_folder():
            for source in self._listed():
                first.setdefault(source.study_uid, source)
        return list(first.values())

    def images(self) -> list[StudyImage]:
        """The open image and those that belong with it. It is the same list until one changes."""
        session = self._session
        opened = session.workspace.opened
        if opened is None or opened.scope is not EVERYONE:
            return []  # A worklist shows one case at a time, and no other reader's work.
        versions = store.versions
        state = (opened, versions.of_scene, versions.of_record, len(self._read))
        if state != self._state:
            self._state = state
            self._images = self._gather(opened.history.case)
        return self._images

    def next_to_check(self) -> tuple[Source, str] | None:
        """The next image, going round, that is undecided or unseen, and the task to show on it."""
        session = self._session
        images = self.images()
        keys = [image.source.key for image in images]
        if session.case.source.key not in keys:
            return None
        start = keys.index(session.case.source.key)
        for image in images[start:] + images[:start]:
            for summary in image.summaries:
                case = summary.case
                if case.task in session.tasks and not (case.is_decided or session.is_open(case)):
                    return image.source, case.task
            if not image.summaries and image.source.key not in self._seen:
                return image.source, ""
        return None

    def _note_seen(self) -> None:
        self._seen.add(self._session.case.source.key)

    def _listed(self) -> list[Source]:
        read = map(self._read.get, self._folder)
        return [source for source in read if isinstance(source, Source)]

    def _is_in_folder(self) -> bool:
        case = self._session.workspace.case
        return case is not None and any(map(case.source.same_scan, self._listed()))

    def _gather(self, case: Case) -> list[StudyImage]:
        examination = self._session.reporting.examination()
        examined = list(examination.cases) if examination else []
        sources: dict[str, Source] = {}
        for source in self._companions(case, examined):
            sources.setdefault(source.key, source)
        in_scene = copies.at_hand(EVERYONE, list(TASKS))
        self._make_thumbnails(sources)
        images = []
        for key, source in sources.items():
            summaries = map(self._summary_of, self._cases_on(source, in_scene))
            images.append(StudyImage(source, self._thumbnails.get(key), tuple(summaries)))
        return images

    def _companions(self, case: Case, examined: Sequence[Case]) -> list[Source]:
        study_uid = case.source.study_uid
        sources = []
        if self._is_in_folder():
            sources += [source for source in self._listed() if source.study_uid == study_uid]
        for stored in store.stored_for(self._session.tasks):
            other = stored.read()
            is_of_study = study_uid and other.source.study_uid == study_uid
            if is_of_study or other.examination_key == case.examination_key:
                sources.append(other.source)
        sources += [other.source for other in examined if not other.is_blank]
        return [*sources, case.source]

    def _make_thumbnails(self, sources: dict[str, Source]) -> None:
        """From the scene where the scan is there, and else from its file."""
        kept = sources.keys() | {source.key for source in self._listed()}
        if not self.reading:
            for key in self._thumbnails.keys() - kept:
                del self._thumbnails[key]
        if len(sources) == 1:
            return
        for stored in store.stored_for(TASKS):
            key = stored.read().source.key
            if key in sources and key not in self._thumbnails and stored.has_its_pixels:
                self._thumbnails[key] = thumbnail_of(stored.frames())
        lacking = sources.keys() - self._thumbnails.keys()
        self._start_reading(Path(sources[key].file) for key in lacking)

    def _cases_on(self, source: Source, in_scene: Sequence[Case]) -> list[Case]:
        if self._record_version != store.versions.of_record:
            self._record_version = store.versions.of_record
            self._recorded = {}
        if source.key not in self._recorded:
            self._recorded[source.key] = copies.recorded_on(source)
        own = [case for case in in_scene if case.source.same_scan(source)]
        counting = map(standing, by_case([*self._recorded[source.key], *own]))
        return [case for case in counting if case and not case.is_blank]

    def _summary_of(self, case: Case) -> Summary:
        for summary in self._session.report().summaries:
            if summary.case.id == case.id and summary.case.lineage == case.lineage:
                return summary
        examination = self._session.reporting.examination()
        is_obstetric = TASKS[case.task].is_obstetric
        if examination and is_obstetric and case.examination_key == examination.key:
            return examination.summary(case)
        return summarise(case)

    # Going to an image

    def show(self, source: Source, task: str = "", wait: bool = True) -> None:
        """Bring an image into view, with this measurement of it if the module has that."""
        session = self._session
        if task in session.tasks and task != session.task.name:
            session.select(None)
            session.set_task(task)
        for stored in store.stored_for(TASKS):
            is_same = stored.read().source.same_scan(source)
            if is_same and stored.has_its_pixels and scope_of(stored.volume) is EVERYONE:
                session.select(stored.volume)
                session.show_measured()
                return
        opening.open_source(session, source, wait)
