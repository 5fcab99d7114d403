"""Approved cases to a dataset."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from statistics import fmean

import numpy as np

from obgyn.cases.case import Case, Listing
from obgyn.cases.readers import case_name, key_of, plain_name, reader_folders
from obgyn.datasets.consensus import agreement, consensus
from obgyn.datasets.dataset import Item
from obgyn.datasets.exchange import WRITERS
from obgyn.datasets.privacy import LOOK_AT_THE_IMAGES, blanked, pseudonymiser
from obgyn.datasets.writing import Reading, write_dataset
from obgyn.errors import DocumentError, ScaleError
from obgyn.files import names_in
from obgyn.geometry.shapes import Drawing, Pixels
from obgyn.progress import Progress, ignore_progress
from obgyn.scans.inputs import existing
from obgyn.tasks.registry import TASKS
from obgyn.tasks.task import Task

_SAME_SCALE = 0.05


@dataclass
class _Scan:
    file: str
    album: str
    """The subfolder of the worklist that holds it, which stands for the patient of a picture."""
    decisions: dict[str, tuple[float, Path, str]] = field(default_factory=dict)
    """By reader: when, in which file, and what."""


def export_ground_truth(
    folders: Sequence[Path],
    out: Path,
    task_name: str | None = None,
    rule: str | None = None,
    formats: Collection[str] = (),
    identified: bool = False,
    overwrite: bool = False,
    progress: Progress = ignore_progress,
) -> str:
    """Write the dataset, and return what the user should be told."""
    folders, left_out = list(existing(folders)), Counter[str]()
    task, readings = TASKS[task_name or _only_task(folders)], []
    exporter = _Exporter(
        task, rule or ("intersection" if task.name == "sac" else "mean"), identified, left_out
    )
    for scan in _reviewed(folders, task):
        states = {state for _, _, state in scan.decisions.values()}
        if "approved" not in states:
            left_out["not approved"] += 1
        elif "rejected" in states:
            left_out["approved by one reader and rejected by another"] += 1
        else:
            readings.append(Reading(Path(scan.file).name, partial(exporter.items, scan)))
    if not readings:
        raise DocumentError(
            f"There is no approved {task.name} case in {', '.join(map(str, folders))}."
        )
    dataset = write_dataset(
        out, readings, task.name, "Labels approved by the site's readers", overwrite, progress
    )
    for name in formats:
        WRITERS[name](dataset)
    lines = [dataset.describe(), *(f"Left out: {count} {why}." for why, count in left_out.items())]
    if shared := [item.agreement for item in dataset.items if item.readers > 1]:
        names = dict.fromkeys(name for own in shared for name in own)
        means = ", ".join(
            f"{name} {fmean(own[name] for own in shared if name in own):.3g}" for name in names
        )
        lines.append(
            f"{len(shared)} cases have several readers, merged by {exporter.rule}. Between readers: {means}."
        )
    return "\n".join([*lines, "It identifies its patients." if identified else LOOK_AT_THE_IMAGES])


def _case_files(folder: Path, task: str) -> list[Path]:
    ending = case_name("", task)
    return [
        each / name
        for each in (folder, *reader_folders(folder))
        for name in names_in(each)
        if name.endswith(ending) and not name.startswith(".")
    ]


def _only_task(folders: Sequence[Path]) -> str:
    found = [name for name in TASKS if any(_case_files(folder, name) for folder in folders)]
    if len(found) > 1:
        raise DocumentError(f"There are cases of {', '.join(found)}. Choose one with --task.")
    if not found:
        raise DocumentError(f"There are no cases in {', '.join(map(str, folders))}.")
    return found[0]


def _reviewed(folders: Sequence[Path], task: Task) -> list[_Scan]:
    """Each scan once, whichever folders hold work on it. Of one reader's decisions, the latest counts."""
    scans: dict[tuple[str, int, str], _Scan] = {}
    for folder in folders:
        here = {key_of(folder, str(each.path)): each.path for each in task.inputs([folder])}
        for path in _case_files(folder, task.name):
            if Listing.read(path).state == "proposed":
                continue
            case = task.check(Case.load(path))
            file = here.get(
                path.name.removesuffix(case_name("", task.name)), Path(case.source.file)
            )
            album = "" if file.parent == folder else str(file.parent)
            scan = scans.setdefault(case.source.identity, _Scan(str(file), album))
            decision, reader = (path.stat().st_mtime, path, case.state), plain_name(case.reader)
            scan.decisions[reader] = max(decision, scan.decisions.get(reader, decision))
    if len({scan.album for scan in scans.values()}) == 1:
        return [replace(scan, album="") for scan in scans.values()]
    return list(scans.values())


@dataclass
class _Exporter:
    task: Task
    rule: str
    identified: bool
    left_out: Counter[str]
    pseudonym: Callable[[str], str] = field(default_factory=pseudonymiser)

    def items(self, found: _Scan) -> Iterator[tuple[Item, Pixels]]:
        cases = [
            Case.load(path)
            for _, path, state in sorted(found.decisions.values())
            if state == "approved"
        ]
        source = max((case.source for case in cases), key=lambda each: each.all_frames)
        scan = self.task.open(source.input(found.file))
        if not scan.source.same_scan(source):
            raise DocumentError("It is no longer the scan that was approved.")
        patient = self.pseudonym(source.patient or source.study_uid or found.album or source.digest)
        labels = [self.task.labelled(case) for case in cases]
        for frame, pixels in scan.some(sorted({frame for each in labels for frame in each})):
            readings = [
                (case, each[frame])
                for case, each in zip(cases, labels, strict=True)
                if frame in each
            ]
            own = [self._item(case, frame, drawing, patient) for case, drawing in readings]
            shapes = consensus(self.task, [item.shapes for item in own], self.rule)
            scales = np.array([item.mm_per_px for item in own if item.mm_per_px])
            if shapes is None or (
                len(scales) and np.ptp(np.log(scales), axis=0).max() > _SAME_SCALE
            ):
                self.left_out[
                    "where the readers marked different things, or set different scales"
                ] += 1
                continue
            item = replace(
                own[0],
                shapes=shapes,
                mm_per_px=tuple(scales.mean(axis=0).tolist()) if len(scales) else None,
                proposed_by=max(each.proposed_by for each in own),
                corrected=any(each.corrected for each in own),
                readers=len(own),
                agreement=agreement(self.task, own),
                source=found.file if self.identified else "",
            )
            case, drawing = readings[0]
            if not self.identified:
                pixels = blanked(pixels, case.calibration_of(frame), frame, drawing)
            view, _ = self.task.standard_view(case, frame)
            yield item, view.sample(pixels) if view else pixels

    def _item(self, case: Case, frame: int, shapes: Drawing, patient: str) -> Item:
        proposal, (view, details) = case.proposal, self.task.standard_view(case, frame)
        extent = np.vstack([shape.trace() for shape in shapes.values()] or [np.zeros(2)])
        try:
            scale = case.calibration_of(frame).scale_for(extent, frame)
        except ScaleError as error:
            raise DocumentError(f"frame {frame}: {error}") from error
        x, y = np.linalg.norm(view.axes * scale.pixel, axis=1).tolist() if view else scale.pixel
        # A neighbouring slice carries the measured one's shapes.
        proposed = (
            list(proposal.shapes.values())
            if proposal and view
            else [proposal.shapes.get(frame, {})]
            if proposal
            else []
        )
        return Item(
            self.pseudonym(f"{case.source.identity}/{frame}"),
            patient,
            view.size if view else case.source.size,
            view.drawing(shapes) if view else shapes,
            (x, y) if scale.unit == "mm" else None,
            details={
                **details,
                **({"aspect": y / x} if scale.unit == "px" and abs(y / x - 1) > 1e-6 else {}),
            },
            proposed_by=f"{proposal.method.name} {proposal.method.release}" if proposal else "",
            corrected=bool(proposed)
            and not any(shapes.items() <= each.items() for each in proposed),
        )
