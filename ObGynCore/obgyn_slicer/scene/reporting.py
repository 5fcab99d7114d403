"""What is said of the open case, within its examination.

The examination's facts are added to a case only here, on the way to a panel or a file. The case in
the scene and in the undo history never holds them.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from obgyn.cases.case import Case
from obgyn.scans.scan import Scan
from obgyn.study.examination import Examination
from obgyn.study.summary import Summary, summarise
from obgyn_slicer.scene import examinations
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
        self._last: _Summarised | None = None
        workspace.image_closing.connect(self._forget)

    def examination(self) -> Examination | None:
        """The open case's, if it is of a pregnancy. In a drag, it is as the drag found it."""
        opened = self._workspace.opened
        if opened is None or not self._workspace.task.is_obstetric:
            return None
        if self._examination is None or not self._workspace.dragging:
            found = examinations.around(opened.history.case)
            if found != self._examination:
                self._examination = found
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

    def scans(self) -> Callable[[Case], Scan]:
        """What gives the pixels of each case of the report, on any thread."""
        examination = self.examination()
        if examination is None:
            assert self._workspace.opened
            return self._workspace.opened.scan_for
        wanted = {case.id for case in examination.cases}
        frames = {}
        for stored in examinations.obstetric_cases():
            if stored.read().id in wanted:
                frames[stored.read().id] = stored.frames()

        def scan_of(case: Case) -> Scan:
            return Scan(frames[case.id], case.source, case.calibration)

        return scan_of

    def _forget(self) -> None:
        self._examination = None
        self._last = None
