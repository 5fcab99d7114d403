"""Write a dataset, whole or not at all."""

from __future__ import annotations

import hashlib
import shutil
import tempfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias

import numpy as np
from PIL import Image

from obgyn import documents
from obgyn.datasets.dataset import FORMAT_VERSION, INDEX, Dataset, Index, Item, raise_problems
from obgyn.datasets.exchange import OUTPUTS
from obgyn.datasets.labels import fitted_to, task_for
from obgyn.datasets.splits import with_splits
from obgyn.errors import DocumentError, ObGynError, WouldOverwrite
from obgyn.exports.pictures import mask
from obgyn.geometry.raster import fill
from obgyn.geometry.shapes import Pixels
from obgyn.parallel import in_order
from obgyn.progress import Progress, ignore_progress
from obgyn.tasks.registry import TASKS


@dataclass(frozen=True)
class Reading:
    """One source's items, read when called. `name` stands before any error."""

    name: str
    read: Callable[[], Iterable[tuple[Item, Pixels]]]


_Saved: TypeAlias = tuple[Item, bytes]


def write_dataset(
    out: Path,
    readings: Sequence[Reading],
    task: str,
    credit: str,
    overwrite: bool = False,
    progress: Progress = ignore_progress,
) -> Dataset:
    try:
        if (out / INDEX).exists() and not overwrite:
            raise WouldOverwrite(f"{out} already holds a dataset, which would be replaced.")
        if not (out / INDEX).exists() and any(out.glob("[!.]*")):
            raise ObGynError(f"{out} holds other files. Choose a new or empty folder.")
        out.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".", dir=out) as scratch:
            dataset = _write(Dataset(Path(scratch), task, credit, ()), readings, progress)
            (out / INDEX).unlink(missing_ok=True)
            for name in ("images", "masks", *OUTPUTS):
                shutil.rmtree(out / name) if (out / name).is_dir() else (out / name).unlink(
                    missing_ok=True
                )
            for name in ("images", "masks", INDEX):
                (dataset.folder / name).rename(out / name)
    except OSError as error:
        raise ObGynError(f"Can't write the dataset to {out}: {error.strerror or error}.") from error
    return replace(dataset, folder=out)


def _write(draft: Dataset, readings: Sequence[Reading], progress: Progress) -> Dataset:
    for name in ("images", "masks"):
        (draft.folder / name).mkdir()
    saved: list[_Saved] = []
    problems: list[str] = []

    def save(reading: Reading) -> list[_Saved]:
        found = []
        try:
            for item, pixels in reading.read():
                Image.fromarray(pixels).save(draft.image(item), compress_level=1)
                found.append((item, hashlib.sha256(pixels.tobytes()).digest()))
        except (ObGynError, ValueError) as error:
            problems.append(f"{reading.name}: {error}")
        return found

    for done, found in enumerate(in_order(save, readings)):
        progress(0.8 * done / len(readings))
        saved += found
    raise_problems(sorted(problems))
    items = _without_repeats(draft, saved)
    if not items:
        raise DocumentError("There are no labelled pictures to make a dataset of.")
    labels = sorted({name for item in items for name in item.shapes})
    task = TASKS.get(draft.task or task_for(labels))

    def finish(item: Item) -> Item:
        picture = np.zeros(item.size[::-1], np.uint8)
        try:
            if task:
                item = replace(
                    item, shapes=fitted_to(task, item.shapes, item.size, item.pixel, labels)
                )
                item = replace(item, details={**task.details_from(item.shapes), **item.details})
                picture = mask(task, item.case(task.name), 0)
        except ObGynError as error:
            problems.append(f"{item.source or item.id}: {error}")
        for name, shape in () if task else item.shapes.items():
            if shape.closed:
                fill(picture, shape.trace(), min(255, labels.index(name) + 1))
        Image.fromarray(picture).save(draft.mask(item), compress_level=1)
        return item

    items = with_splits(sorted(in_order(finish, items), key=lambda item: item.id))
    raise_problems(sorted(problems))
    index = Index(task.name if task else "", draft.credit, tuple(items))
    (draft.folder / INDEX).write_text(
        documents.dumps(index, "dataset", FORMAT_VERSION), encoding="utf-8"
    )
    dataset = replace(draft, task=index.task, items=index.items, repeats=len(saved) - len(items))
    return dataset.checked(task) if task else dataset


def _without_repeats(draft: Dataset, saved: list[_Saved]) -> list[Item]:
    """A picture counts once, and patients who share one are one patient."""
    first: dict[bytes, Item] = {}
    ids: dict[str, bytes] = {}
    same_as: dict[str, str] = {}

    def root(patient: str) -> str:
        while patient in same_as:
            patient = same_as[patient]
        return patient

    for item, digest in saved:
        if ids.setdefault(item.id.casefold(), digest) != digest:
            raise DocumentError(f"Two different pictures are both named {item.id}. Rename one.")
        earlier = first.setdefault(digest, item)
        if earlier.id != item.id:
            draft.image(item).unlink(missing_ok=True)
        if root(item.patient) != root(earlier.patient):
            same_as[root(item.patient)] = root(earlier.patient)
    return [replace(item, patient=root(item.patient)) for item in first.values()]
