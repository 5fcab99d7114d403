"""An output folder: it names each scan's files, keeps one table for all, and guards clinicians' work."""

from __future__ import annotations

import os
from collections.abc import Collection
from contextlib import suppress
from itertools import count
from pathlib import Path

from obgyn.cases.case import Case
from obgyn.cases.readers import case_name, key_of, reader_folders
from obgyn.errors import DocumentError, WouldOverwrite
from obgyn.exports import clips, pictures
from obgyn.exports.measurements import COLUMNS, Row, case_rows
from obgyn.exports.summary import summarise
from obgyn.scans.folders import stem_of
from obgyn.scans.scan import Scan, Source
from obgyn.tables import read_table, write_table
from obgyn.tasks.task import Task

FORMATS = ("csv", "case", "overlay", "mask")
DEFAULT_FORMATS = ("csv", "case", "overlay")


class OutputFolder:
    """Rows of other scans that are already in measurements.csv stay. Call `write_table` when done."""

    def __init__(self, path: Path, task: Task, formats: Collection[str] = DEFAULT_FORMATS) -> None:
        self.path, self.task, self.formats = path, task, formats
        self.table = path / "measurements.csv"
        self._rows: dict[tuple[str, str], list[Row]] = {}
        self._owners: dict[str, str] = {}
        self._claimed: dict[str, str] = {}
        self._resolved, self._readers = path.resolve(), reader_folders(path)
        for row in read_table(self.table, "file").values() if self.table.exists() else ():
            if not row.get("output") or not row.get("task"):
                raise DocumentError(f"{self.table} wasn't written by ObGynBiometry. Move it, or choose another folder.")
            self._rows.setdefault((row["output"], row["task"]), []).append(row)
            self._owners[row["output"].casefold()] = row.get("file", "")

    def claim(self, file: str, source: Source | None) -> tuple[str, Case | None]:
        """The stem of a scan's outputs, and the case that the folder already holds for it.

        Scans with the same name get `name`, `name-2` and so on. `source` is None for an unreadable file.
        """
        base = stem_of(file)
        for number in count(1):
            stem = base if number == 1 else f"{base}-{number}"
            if self._claimed.get(stem.casefold(), file) != file:
                continue
            path = self._case_path(stem)
            stored = self.task.check(Case.load(path)) if path.exists() else None
            same = stored is not None and source is not None and stored.source.same_scan(source)
            owner = stored.source.file if stored else self._owners.get(stem.casefold(), file)
            if same or (owner == file and not (stored and stored.has_user_work)):
                self._claimed[stem.casefold()] = file
                return stem, stored if same else None
        raise AssertionError

    def readers_work(self, source: Source) -> Case | None:
        """The latest decision that a reader made on a scan in this folder's worklist, or else the latest edit."""
        name = case_name(key_of(self._resolved, source.file), self.task.name) if self._readers else ""
        paths = sorted((each / name for each in self._readers if (each / name).exists()), key=os.path.getmtime)
        cases = [
            case for case in map(Case.load, reversed(paths)) if case.has_user_work and case.source.same_scan(source)
        ]
        return self.task.check(max(cases, key=lambda case: case.state in ("approved", "rejected"))) if cases else None

    def export(self, scan: Scan, case: Case, overwrite: bool = False) -> str:
        """Write one case under a stem of its own, and return the stem."""
        stem, stored = self.claim(case.source.file, case.source)
        replaces_work = stored and stored.has_user_work and (stored.id != case.id or not case.has_user_work)
        if stored and replaces_work and not overwrite:
            raise WouldOverwrite(f"The folder already holds other {stored.state} work on this scan.")
        self.write(stem, scan, case)
        return stem

    def write(self, stem: str, scan: Scan, case: Case, save_case: bool = True) -> None:
        task = self.task
        summary = summarise(task, case)
        if "case" in self.formats and save_case:
            case.save(self._case_path(stem), summary)
        prefix = f"{stem}.{task.name}"
        if case.state == "rejected":
            self._remove(stem, *self._derived_endings())
        elif task.whole_clip and case.source.frames > 1:
            if "csv" in self.formats:
                clips.write_frame_table(task, case, summary, self.path / f"{prefix}.frames.csv")
            if "overlay" in self.formats:
                clips.write_video(task, case, summary, scan, self.path / f"{prefix}.overlay.mp4")
            if "mask" in self.formats:
                clips.write_masks(task, case, summary, self.path / f"{stem}.masks")
        else:
            frame = task.main_frame(case)
            if "overlay" in self.formats:
                pictures.write_overlay(task, case, summary, scan, self.path / f"{prefix}.overlay.jpg")
            if "mask" in self.formats:
                pictures.write_mask(task, case, summary, frame, self.path / f"{stem}.mask.png")
        self.record(stem, case.source.file, case_rows(case, summary))

    def record_failure(self, stem: str, file: str, status: str, reason: str) -> None:
        """Give a scan its one row. An earlier run's unreviewed proposal would contradict it, and is removed."""
        path = self._case_path(stem)
        with suppress(DocumentError):
            if path.exists() and not Case.load(path).has_user_work:
                self._remove(stem, f".{self.task.name}.case.json", *self._derived_endings())
        self.record(stem, file, [{"status": status, "note": reason}])

    def _derived_endings(self) -> list[str]:
        return [
            ".mask.png",
            ".masks",
            *(f".{self.task.name}.{kind}" for kind in ("overlay.jpg", "overlay.mp4", "frames.csv")),
        ]

    def _remove(self, stem: str, *endings: str) -> None:
        for path in (self.path / f"{stem}{ending}" for ending in endings):
            with suppress(OSError):
                for mask in path.glob("frame_*.png"):
                    mask.unlink()
                path.rmdir() if path.is_dir() else path.unlink()

    def record(self, stem: str, file: str, rows: list[Row]) -> None:
        shared = {"file": file, "task": self.task.name, "output": stem}
        self._rows[stem, self.task.name] = [row | shared for row in rows]

    def write_table(self) -> None:
        if "csv" in self.formats:
            rows = [row for group in self._rows.values() for row in group]
            write_table(self.table, list(dict.fromkeys([*COLUMNS, *(name for row in rows for name in row)])), rows)

    def _case_path(self, stem: str) -> Path:
        return self.path / case_name(stem, self.task.name)
