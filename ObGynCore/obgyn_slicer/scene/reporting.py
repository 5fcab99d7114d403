"""What is said of the open case, within its examination.

The examination's facts are added to a case only here, on the way to a panel or a file. The case in
the scene and in the undo history never holds them.
"""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from obgyn.cases.case import Case
from obgyn.errors import ScanError
from obgyn.messages import Message
from obgyn.record.matching import Match, find_scan, match
from obgyn.scans.scan import Frames, Scan, Source
from obgyn.study.examination import Examination
from obgyn.study.report import Report
from obgyn.study.summary import Summary, summarise
from obgyn_slicer.keeper import own_keeper
from obgyn_slicer.scene import examinations, store
from obgyn_slicer.scene.workspace import Workspace


class _Summarised(NamedTuple):
    case: Case
    examination: Examination | None
    summary: Summary


class Reporting:
    """Keeps its last answers, so that they are the same objects while nothing has changed."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._examination: Examination | None = None
        self._recorded: list[Examination] = []
        self._record_state: object = None
        self._scene_state: object = None
        self._last: _Summarised | None = None
        self._reported: tuple[Summary, Report] | None = None
        workspace.image_closing.connect(self.forget)

    def examination(self) -> Examination | None:
        """The open case's, if it is of a pregnancy. In a drag, it is as the drag found it."""
        opened = self._workspace.opened
        if opened is None or not self._workspace.task.is_obstetric:
            return None
        if self._examination and self._workspace.dragging:
            return self._examination
        case = opened.history.case
        keeper = own_keeper()
        # An edit changes only the scene, so it never waits for the record.
        record_state = keeper, store.versions.of_record, opened.scope, case.examination_key
        if record_state != self._record_state:
            self._record_state = record_state
            self._recorded = examinations.recorded_around(case, opened.scope)
            self._scene_state = None
        scene_state = store.versions.of_scene, case.lineage.revision
        if scene_state != self._scene_state:
            self._scene_state = scene_state
            self._examination = examinations.around(case, opened.scope, self._recorded)
        return self._examination

    def completed(self, case: Case) -> Case:
        """A state of the open case as it is written to a file."""
        examination = self.examination()
        return examination.completed(case) if examination else case

    def summary(self, case: Case) -> Summary:
        """The results of a state of the open case."""
        examination = self.examination()
        last = self._last
        if last is None or last.case is not case or last.examination is not examination:
            summary = examination.summary(case) if examination else summarise(case)
            last = _Summarised(case, examination, summary)
            self._last = last
        return last.summary

    def report(self, case: Case) -> Report:
        """That of the open case's examination, or else of its scan. It follows a drag."""
        summary = self.summary(case)
        if self._reported is None or self._reported[0] is not summary:
            examination = self.examination()
            if examination and self._workspace.dragging:
                examination = examination.with_case(case)
            report = (
                Report.of_examination(examination) if examination else Report.of_images([summary])
            )
            self._reported = summary, report
        return self._reported[1]

    def scans(self) -> Callable[[Case], Scan]:
        """What gives the pixels of each case of the report, on any thread.

        A scan that isn't in the scene is read from where it last lay, or raises `ScanError`.
        """
        examination = self.examination()
        if examination is None:
            assert self._workspace.opened
            return self._workspace.opened.scan_for
        in_scene: list[tuple[Source, Frames]] = []
        for stored in examinations.obstetric_cases():
            source = stored.read().source
            is_wanted = any(source.same_scan(case.source) for case in examination.cases)
            if is_wanted and stored.has_its_pixels:
                in_scene.append((source, stored.frames()))

        def scan_of(case: Case) -> Scan:
            for source, frames in in_scene:
                if source.same_scan(case.source):
                    return Scan(frames, case.source, case.calibration)
            return _from_file(case)

        return scan_of

    def forget(self) -> None:
        """Read the records again, when next asked."""
        self._examination = None
        self._recorded = []
        self._record_state = None
        self._last = None
        self._reported = None


def _from_file(case: Case) -> Scan:
    scan = find_scan(case, "", Path(case.source.file).parent)
    if scan is None or match(case.source, scan) is not Match.SAME:
        raise ScanError(
            Message(
                "An image of this examination is no longer at {file}. Open it from where it lies.",
                file=case.source.file,
            )
        )
    return scan.calibrated(case.calibration)
