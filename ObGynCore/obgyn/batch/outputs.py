"""The files of one case."""

from __future__ import annotations

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from obgyn.cases.case import Case, Listing
from obgyn.cases.readers import case_name
from obgyn.errors import DocumentError, NoReport
from obgyn.exports import clips, pictures
from obgyn.exports.measurements import Row, case_rows
from obgyn.exports.summary import Summary, summarise
from obgyn.scans.scan import Scan
from obgyn.tasks.registry import TASKS
from obgyn.tasks.task import Task

FORMATS = ("csv", "case", "overlay", "mask", "sr", "seg", "pdf")
DEFAULT_FORMATS = ("csv", "case", "overlay")
REPORTS = {"sr": ".sr.dcm", "seg": ".seg.dcm", "pdf": ".pdf"}


@dataclass(frozen=True)
class Outputs:
    folder: Path
    stem: str
    task: Task
    formats: Collection[str]

    @property
    def case_path(self) -> Path:
        return self.folder / case_name(self.stem, self.task.name)

    def _paths(self, kind: str) -> list[Path]:
        """A still's, then a clip's."""
        own = f".{self.task.name}"
        endings = {
            "csv": [f"{own}.frames.csv"],
            "overlay": [f"{own}.overlay.jpg", f"{own}.overlay.mp4"],
            "mask": [".mask.png", ".masks"],
        }
        return [
            self.folder / f"{self.stem}{ending}" for ending in endings.get(kind) or [REPORTS[kind]]
        ]

    def stored(self) -> Case | None:
        return self.task.check(Case.load(self.case_path)) if self.case_path.exists() else None

    def write(
        self, scan: Scan, case: Case, stored: Case | None, save_case: bool = True
    ) -> tuple[list[Row], list[str]]:
        """The case's rows, and why a report couldn't be made. Files that show an earlier state of it are removed."""
        summary = summarise(self.task, case)
        changed = stored is not None and replace(stored, id=case.id, source=case.source) != case
        if "case" in self.formats and save_case:
            case.save(self.case_path, summary)
        if case.state == "rejected":
            self.remove()
            return case_rows(case, summary), []
        self.remove(keep=self.formats if changed else FORMATS)
        self._pictures(scan, case, summary)
        problems = [
            problem
            for kind in REPORTS
            if kind in self.formats and (problem := self._report(kind, scan, case))
        ]
        return case_rows(case, replace(summary, remarks=(*summary.remarks, *problems))), problems

    def _pictures(self, scan: Scan, case: Case, summary: Summary) -> None:
        task, is_clip = self.task, self.task.whole_clip and case.source.frames > 1
        if "csv" in self.formats and is_clip:
            clips.write_frame_table(task, case, summary, self._paths("csv")[0])
        if "overlay" in self.formats:
            write = clips.write_video if is_clip else pictures.write_overlay
            write(task, case, summary, scan, self._paths("overlay")[is_clip])
        if "mask" in self.formats and is_clip:
            clips.write_masks(task, case, summary, self._paths("mask")[1])
        elif "mask" in self.formats:
            pictures.write_mask(task, case, summary, task.main_frame(case), self._paths("mask")[0])

    def _report(self, kind: str, scan: Scan, case: Case) -> str:
        from obgyn.reports.examinations import write_report
        from obgyn.reports.report import Report, is_obstetric

        # A report's name has no task in it, so it holds all that was measured of a fetus on this scan.
        others = (
            replace(self, task=task).stored()
            for task in TASKS.values()
            if task.name != self.task.name and is_obstetric(case)
        )
        beside = [
            each
            for each in others
            if each and is_obstetric(each) and each.source.same_scan(case.source)
        ]
        try:
            write_report(Report.of(case, *beside), kind, self._paths(kind)[0], lambda _: scan)
        except NoReport as error:
            self.remove(keep=set(FORMATS) - {kind})
            return f"No {kind.upper()}: {error}"
        return ""

    def withdraw(self) -> None:
        """An earlier run's unreviewed proposal would contradict a refusal."""
        with suppress(DocumentError, OSError):
            if self.case_path.exists() and Listing.read(self.case_path).state == "proposed":
                self.case_path.unlink()
                self.remove()

    def remove(self, keep: Collection[str] = ()) -> None:
        for path in (
            path for kind in FORMATS if kind not in (*keep, "case") for path in self._paths(kind)
        ):
            with suppress(OSError):
                for mask in path.glob("frame_*.png"):
                    mask.unlink()
                path.rmdir() if path.is_dir() else path.unlink()
