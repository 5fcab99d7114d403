"""Approved cases to a dataset."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from operator import attrgetter
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import numpy as np

from obgyn.cases.case import Case, Proposal
from obgyn.datasets.consensus import agreement, consensus
from obgyn.datasets.dataset import Dataset, Item
from obgyn.datasets.decisions import ReviewedScan, only_task, reviewed_scans
from obgyn.datasets.exchange import WRITERS
from obgyn.datasets.privacy import LOOK_AT_THE_IMAGES, blanked, pseudonymiser
from obgyn.datasets.writing import Reading, write_dataset
from obgyn.errors import DocumentError, ScaleError
from obgyn.geometry.shapes import Drawing, Pixels
from obgyn.messages import Message, joined
from obgyn.progress import Progress, ignore_progress
from obgyn.scans.calibration import Scale
from obgyn.scans.inputs import existing
from obgyn.tasks.registry import TASKS
from obgyn.tasks.task import Task

_CREDIT = "Labels approved by the site's readers"
_SAME_SCALE_LOG_RATIO = 0.05
"""Readers whose scales differ by up to 5% calibrated alike. Chosen by hand."""
_SQUARE_TOLERANCE = 1e-6
"""A pixel whose aspect is this near to 1 is square, but for rounding."""

# Why a scan is left out.
_NOT_APPROVED = Message("not approved")
_DISPUTED = Message("approved by one reader and rejected by another")
_READERS_DIFFER = Message("where the readers marked different things, or set different scales")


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
    """Write a dataset of the approved cases in folders, and return what the user should be told.

    `rule` merges several readers' outlines, and is the task's own by default. `formats` are other
    programs', to write as well. Only if `identified` are file names and the whole screen kept.
    """
    folders = list(existing(folders))
    task = TASKS[task_name or only_task(folders)]
    exporter = _Exporter(task, rule or task.labels.consensus, identified)
    readings = []
    for scan in reviewed_scans(folders, task):
        if not scan.cases_in("approved"):
            exporter.left_out[_NOT_APPROVED] += 1
        elif scan.cases_in("rejected"):
            exporter.left_out[_DISPUTED] += 1
        else:
            readings.append(Reading(Path(scan.file).name, partial(exporter.items, scan)))
    if not readings:
        listed = ", ".join(map(str, folders))
        raise DocumentError(
            Message(
                "There is no approved {task} case in {folders}.", task=task.name, folders=listed
            )
        )
    dataset = write_dataset(out, readings, task.name, _CREDIT, overwrite, progress)
    for name in formats:
        WRITERS[name](dataset)
    return exporter.summary(dataset)


class _Label(NamedTuple):
    """What one reader drew on one frame."""

    case: Case
    shapes: Drawing


@dataclass
class _Exporter:
    """Makes the items of one export, and counts what it leaves out."""

    task: Task
    rule: str
    identified: bool
    left_out: Counter[str] = field(default_factory=Counter)
    pseudonym: Callable[[str], str] = field(default_factory=pseudonymiser)

    def items(self, reviewed: ReviewedScan) -> Iterator[tuple[Item, Pixels]]:
        """An item for each frame of a scan on which its readers agree."""
        cases = list(map(self.task.load, reviewed.cases_in("approved")))
        source = max(cases, key=attrgetter("source.all_frames")).source
        scan = self.task.inputs.open(source.input(reviewed.file))
        if not scan.source.same_scan(source):
            raise DocumentError("It is no longer the scan that was approved.")
        identity = source.patient or source.study_uid or reviewed.subfolder or source.digest
        patient = self.pseudonym(identity)
        labels: dict[int, list[_Label]] = defaultdict(list)
        for case in cases:
            for frame, shapes in self.task.labels.labelled(case).items():
                labels[frame].append(_Label(case, shapes))

        for frame, pixels in scan.some(sorted(labels)):
            item = self._merged([self._item(label, frame, patient) for label in labels[frame]])
            if item is None:
                self.left_out[_READERS_DIFFER] += 1
                continue
            if self.identified:
                item = replace(item, source=reviewed.file)
            yield item, self._picture(pixels, labels[frame][0], frame)

    def summary(self, dataset: Dataset) -> str:
        """What the user should be told of the dataset that was written."""
        lines = [dataset.describe()]
        for why, count in self.left_out.items():
            lines.append(Message("Left out: {count} {why}.", count=count, why=why))
        shared = [item for item in dataset.items if item.readers > 1]
        if shared:
            lines.append(
                Message(
                    "{count} cases have several readers, merged by {rule}. Between readers: "
                    "{figures}.",
                    count=len(shared),
                    rule=self.rule,
                    figures=_mean_agreement(shared),
                )
            )
        if self.identified:
            lines.append(Message("It identifies its patients."))
        else:
            lines.append(LOOK_AT_THE_IMAGES)
        return joined(lines, "\n")

    def _item(self, label: _Label, frame: int, patient: str) -> Item:
        """One reader's item, turned to the task's standard view if it has one."""
        case = label.case
        view, options = self.task.labels.standard_view(case, frame)
        scale = _scale_of(label, frame)
        size = case.source.size
        shapes = label.shapes
        x, y = scale.pixel
        if view:
            size = view.size
            shapes = view.drawing(shapes)
            x, y = np.linalg.norm(view.axes * scale.pixel, axis=1).tolist()
        item_id = self.pseudonym(f"{case.source.identity}/{frame}")
        item = Item(item_id, patient, size, shapes, options=options)
        if scale.unit == "mm":
            item = replace(item, mm_per_px=(x, y))
        elif abs(y / x - 1) > _SQUARE_TOLERANCE:
            item = replace(item, aspect=y / x)
        if case.proposal:
            method = case.proposal.method
            corrected = _is_corrected(label.shapes, case.proposal, frame, view is not None)
            item = replace(item, proposed_by=f"{method.name} {method.release}", corrected=corrected)
        return item

    def _merged(self, items: list[Item]) -> Item | None:
        """The readers' items as one. None if they differ too much."""
        shapes = consensus(self.task, [item.shapes for item in items], self.rule)
        if shapes is None:
            return None
        mm_per_px = None
        scales = np.array([item.mm_per_px for item in items if item.mm_per_px])
        if len(scales):
            if np.ptp(np.log(scales), axis=0).max() > _SAME_SCALE_LOG_RATIO:
                return None
            mm_per_px = tuple(scales.mean(axis=0).tolist())
        return replace(
            items[0],
            shapes=shapes,
            mm_per_px=mm_per_px,
            proposed_by=max(item.proposed_by for item in items),
            corrected=any(item.corrected for item in items),
            readers=len(items),
            agreement=agreement(self.task, items),
        )

    def _picture(self, pixels: Pixels, label: _Label, frame: int) -> Pixels:
        if not self.identified:
            pixels = blanked(pixels, label.case.calibration_of(frame), frame, label.shapes)
        view, _ = self.task.labels.standard_view(label.case, frame)
        if view:
            return view.sample(pixels)
        return pixels


def _scale_of(label: _Label, frame: int) -> Scale:
    """The scale where the shapes lie. Without any, it is that of the first pixel."""
    points = np.zeros((1, 2))
    if label.shapes:
        points = np.vstack([shape.trace() for shape in label.shapes.values()])
    try:
        return label.case.calibration_of(frame).scale_for(points, frame)
    except ScaleError as error:
        raise DocumentError(Message("frame {frame}: {error}", frame=frame, error=error)) from error


def _is_corrected(shapes: Drawing, proposal: Proposal, frame: int, is_slice: bool) -> bool:
    proposed = [proposal.shapes.get(frame, {})]
    if is_slice:
        # A neighbouring slice carries the measured one's shapes.
        proposed = list(proposal.shapes.values())
    for drawing in proposed:
        if shapes.items() <= drawing.items():
            return False
    return bool(proposed)


def _mean_agreement(items: Sequence[Item]) -> str:
    figures = defaultdict(list)
    for item in items:
        for title, figure in item.agreement.items():
            figures[title].append(figure)
    return ", ".join(f"{title} {fmean(each):.3g}" for title, each in figures.items())
