"""Run a model on labelled cases, and score it."""

from __future__ import annotations

import time
import zlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from statistics import fmean, median
from typing import Any

import numpy as np

from obgyn.cases.case import Case
from obgyn.cases.hint import Hint
from obgyn.datasets.dataset import Dataset, Item
from obgyn.errors import Refusal
from obgyn.evaluation import statistics
from obgyn.geometry.overlap import key_point_scores, overlap
from obgyn.geometry.shapes import Box, bounds
from obgyn.models import library
from obgyn.models.card import Card
from obgyn.parallel import in_order
from obgyn.progress import Progress, ignore_progress
from obgyn.tasks.registry import TASKS
from obgyn.tasks.task import Task

LOOSENESS = 0.25
"""A task that needs a box gets the label's, with each side moved out by up to this share of half its size."""
MEAN = "mean"


@dataclass(frozen=True)
class Result:
    item: Item
    case: Case | None
    seconds: float
    values: dict[str, tuple[float, float | None, str]] = field(default_factory=dict)
    """The label's value, the model's, and their unit."""
    overlaps: dict[str, dict[str, float]] = field(default_factory=dict)
    refusal: str = ""


@dataclass(frozen=True)
class Evaluation:
    dataset: Dataset
    card: Card
    results: list[Result]
    boxed: bool = False

    @cached_property
    def metrics(self) -> dict[str, Any]:
        """By measurement, and then `overlap` by shape, `cases` and `model`."""
        found: dict[str, Any] = {}
        for name in dict.fromkeys(name for result in self.results for name in result.values):
            own = [
                (result.item.patient, *result.values[name])
                for result in self.results
                if name in result.values
            ]
            measured = [each[:3] for each in own if each[2] is not None]
            found[name] = {
                "unit": own[0][3],
                "n": len(measured),
                "missed": len(own) - len(measured),
                "mae": None,
            }
            if measured:
                found[name] |= statistics.agreement(*zip(*measured, strict=True))
        card = self.card
        return found | {
            "overlap": self._overlap(),
            "cases": self._counts(),
            "model": {"name": card.name, "release": card.release, "sha256": card.sha256},
        }

    def overlap_values(self) -> dict[tuple[str, str], list[tuple[str, float]]]:
        """For each shape and figure, the patient and value of each case."""
        values = defaultdict(list)
        for result in self.results:
            for shape, figures in result.overlaps.items():
                for name, value in figures.items():
                    values[shape, name].append((result.item.patient, value))
        return values

    def _overlap(self) -> dict[str, dict[str, Any]]:
        found: dict[str, dict[str, Any]] = defaultdict(dict)
        for (shape, name), pairs in self.overlap_values().items():
            patients, values = zip(*pairs, strict=True)
            found[shape] |= statistics.mean_of(name, patients, values) | {
                f"{name}_median": round(median(values), 4)
            }
            found[shape].setdefault("n", len(values))
        return dict(found)

    def _counts(self) -> dict[str, Any]:
        shown, others = (
            [r for r in self.results if bool(r.item.shapes) is wanted] for wanted in (True, False)
        )
        return {
            "labelled": len(shown),
            "patients": len({result.item.patient for result in self.results}),
            "refused": sum(result.case is None for result in shown),
            "asked_for_review": sum(
                bool(r.case and r.case.proposal and r.case.proposal.doubts) for r in shown
            ),
            "without_the_anatomy": len(others),
            "measured_without_the_anatomy": sum(result.case is not None for result in others),
            "trained_on": sum(result.item.patient in self._patients for result in self.results),
            "from_a_proposal": sum(bool(result.item.proposed_by) for result in self.results),
            "given_a_box": self.boxed,
            "median_ms": round(1000 * median(result.seconds for result in self.results), 1),
        }

    @cached_property
    def _patients(self) -> set[str]:
        return set(self.card.patients)

    def headline(self) -> dict[str, float]:
        """The few figures by which two models are compared."""
        if not self.results:
            return {}
        metrics, main = self.metrics, TASKS[self.dataset.task].headline
        found = {"cases": len(self.results), "refused": metrics["cases"]["refused"]}
        for name, own in metrics.items():
            if name.removesuffix("_px") in main:
                if own["mae"] is not None:
                    found[f"{name} mean absolute error, {own['unit']}"] = own["mae"]
                found[f"{name} missed"] = own[
                    "missed"
                ]  # Or giving no value on hard cases would look like a gain.
        for figures in [
            own for name, own in metrics["overlap"].items() if name in (MEAN, "key points")
        ] or list(metrics["overlap"].values())[:1]:
            found |= {
                title: figures[key]
                for key, title in (("dice", "mean Dice"), ("oks", "OKS"))
                if key in figures
            }
        return found


def evaluate(
    dataset: Dataset,
    items: Sequence[Item],
    model: Path | None = None,
    progress: Progress = ignore_progress,
) -> Evaluation:
    """`dataset` has been checked for its task."""
    task = TASKS[dataset.task]
    card, results = library.card_of(task.name, model or library.in_use(task.name)), []
    boxed = task.needs_box(model)
    any_scale = any(item.mm_per_px for item in items)
    for result in in_order(
        lambda item: _result(task, dataset, item, Hint(model=model), boxed, any_scale), items
    ):
        results.append(result)
        progress(len(results) / len(items))
    return Evaluation(dataset, card, results, boxed)


def _loose_box(item: Item) -> Box:
    if not item.shapes:
        return bounds(np.outer((0.25, 0.75), item.size))
    points = np.vstack([shape.trace() for shape in item.shapes.values()])
    corners = np.reshape(bounds(points), (2, 2))
    if not any(shape.closed for shape in item.shapes.values()):
        # Key points lie within an organ's box, and one ruler gives only one of its sides.
        half = np.maximum(1.1 * np.ptp(points, axis=0), 0.8 * np.ptp(points, axis=0).max()) / 2
        corners = corners.mean(axis=0) + np.array([-half, half])
    slack = np.random.default_rng(zlib.crc32(item.id.encode())).uniform(0, LOOSENESS, (2, 2))
    return bounds(corners + (corners - corners.mean(axis=0)) * slack)


def _result(
    task: Task, dataset: Dataset, item: Item, hint: Hint, boxed: bool, any_scale: bool
) -> Result:
    scan, truth, case, refusal = dataset.scan(item), item.case(task.name), None, ""
    told = {"plane": item.details["plane"]} if "plane" in item.details else {}
    started = time.perf_counter()
    try:
        case = task.run(scan, replace(hint, box=_loose_box(item) if boxed else None, details=told))
    except Refusal as error:
        refusal = str(error)
    seconds, found = time.perf_counter() - started, task.sizes(case) if case else {}
    values = {
        # Pixels and millimetres never share a mean.
        name + "_px" * (any_scale and size.unit.startswith("px")): (
            size.value or 0.0,
            found[name].value if name in found else None,
            size.unit,
        )
        for name, size in task.sizes(truth).items()
    }
    drawing, overlaps = case.drawing(0) if case else {}, {}
    for part in task.parts:
        if part.mask_label and part.name in item.shapes and (boxed or not task.key_points):
            overlaps[part.name] = overlap(
                drawing.get(part.name), item.shapes[part.name], item.size, item.pixel
            )
            if any_scale and not item.mm_per_px:
                overlaps[part.name].pop("hausdorff", None)
    marks = {name: item.shapes[name] for name in task.key_points if name in item.shapes}
    if marks:
        overlaps |= key_point_scores(drawing, marks, item.pixel)
    elif overlaps and len({part.mask_label for part in task.parts if part.mask_label}) > 1:
        names = dict.fromkeys(name for own in overlaps.values() for name in own)
        overlaps[MEAN] = {
            name: fmean(own[name] for own in overlaps.values() if name in own) for name in names
        }
    return Result(item, case, seconds, values, overlaps, refusal)
