"""Open scans, cases and reports in the background."""

from __future__ import annotations

from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from obgyn.cases.case import Case, Details
from obgyn.errors import DocumentError, MissingPackage
from obgyn.progress import Progress
from obgyn.samples import SAMPLES
from obgyn.scans.scan import Input, Scan
from obgyn.tasks.registry import TASKS
from obgyn_slicer import desktop, loading, reopening, stored
from obgyn_slicer.case_logic import CaseLogic
from obgyn_slicer.loading import Decoded

T = TypeVar("T")


class OpeningLogic(CaseLogic):
    def open(self, path: str | Path, wait: bool = True) -> Any:
        """Load a scan or a folder; or an exported case or one of our SRs, with its scans. Returns the volume."""
        path, task = Path(path).absolute(), self.task
        if reopening.is_stored_work(path):
            return self._read(reopening.reader_of(path), self._show_work, wait)
        return self._read_scan(lambda: task.open(self._input(path)), wait)

    def open_sample(self, wait: bool = True) -> Any:
        sample = next((each for each in SAMPLES if each.task == self.task.name), SAMPLES[0])
        folder = desktop.scratch_folder()
        return self._read_scan(lambda: loading.sample_scan(sample, folder), wait)

    def _read_scan(self, read: Callable[[], Scan], wait: bool) -> Any:
        def show(decoded: Decoded) -> Any:
            self.select(volume := loading.load(decoded, self.task))
            return volume

        return self._read(lambda progress: Decoded.of(read(), progress), show, wait)

    def _read(self, work: Callable[[Progress], T], show: Callable[[T], Any], wait: bool) -> Any:
        """Files are read in the background. If that needs a package, it is offered, and they are read again."""
        shown = []

        def attempt(progress: Progress) -> T | None:
            with suppress(MissingPackage):
                return work(progress)
            return None

        def done(found: T | None) -> None:
            if found is None:
                desktop.ensure_packages()
                self._start(work, done)
            else:
                shown.append(show(found))

        if self._unsettled:
            self.settled()
        self.cancel()
        self._start(attempt, done)
        if wait:
            self.wait()
        return shown[0] if shown else None

    def _show_work(self, work: reopening.Work) -> Any:
        own = [each for each in work.cases if each[0].task in self.task_names()] or work.cases[:1]
        for case, decoded in work.cases:
            if (
                decoded and (case, decoded) not in own
            ):  # Another module's part of the same examination.
                stored.attach(loading.show(decoded), TASKS[case.task].check(case))
        for case, decoded in own:
            self._show_case(self._adopt_file(case), decoded)
        self._adopt_details(work.details)
        return self.volume

    def _show_case(self, case: Case, decoded: Decoded | None) -> None:
        if decoded:
            blank = Case(case.task, decoded.scan.source, decoded.scan.calibration)
            stored.attach(volumes := loading.show(decoded), blank)
            self.select(volumes[0])
        elif (
            self.volume
            and case.source.same_scan(self.case.source)
            and case.source.all_frames <= self.case.source.all_frames
        ):
            case = replace(case, source=self.case.source)
        else:
            raise DocumentError(
                f"The case's scan is no longer at {case.source.file}. Open the scan, then the case."
            )
        self._change(case)
        self.show_measured()

    def task_names(self) -> Collection[str]:
        return (self.task.name,)

    def _input(self, path: Path) -> Input:
        """Called on any thread."""
        return Input(path)

    def _adopt_file(self, case: Case) -> Case:
        return self.task.check(case)

    def _adopt_details(self, details: Details) -> None:
        """Called with the details of the examination that a report was made of."""
