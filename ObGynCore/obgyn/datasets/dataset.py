"""A dataset on disk: dataset.json, with an image and a mask for each item."""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, TypeAlias

from PIL import Image

from obgyn import documents
from obgyn.cases.case import Case, Details
from obgyn.datasets.labels import fitted_to
from obgyn.errors import DocumentError, ObGynError
from obgyn.files import safe_name
from obgyn.geometry.shapes import XY, Drawing
from obgyn.models.card import read_card
from obgyn.models.recipes import Recipe
from obgyn.scans.calibration import Calibration, Region
from obgyn.scans.read import read_scan
from obgyn.scans.scan import Scan, Source, check_size
from obgyn.tasks.task import Task

FORMAT_VERSION = 1
INDEX = "dataset.json"
_MOST_PROBLEMS = 10

Split: TypeAlias = Literal["train", "val", "test", ""]


@dataclass(frozen=True)
class Item:
    id: str
    patient: str
    size: tuple[int, int]
    shapes: Drawing
    """None at all says that the picture doesn't show the anatomy."""
    mm_per_px: XY | None = None
    split: Split = ""
    details: Details = field(default_factory=dict)
    proposed_by: str = ""
    """The model whose proposal a reader started from."""
    corrected: bool = False
    readers: int = 0
    agreement: Mapping[str, float] = field(default_factory=dict)
    source: str = ""

    def __post_init__(self) -> None:
        check_size(*self.size)
        if not self.id or safe_name(self.id) != self.id:
            raise ValueError(f"{self.id} can't be an item's id.")
        if self.mm_per_px:
            Region(self.mm_per_px)

    @property
    def calibration(self) -> Calibration:
        if self.mm_per_px:
            return Calibration.uniform(self.mm_per_px, "export")
        return Calibration(aspect=float(self.details.get("aspect", 1.0)))

    @property
    def pixel(self) -> XY:
        return self.mm_per_px or (1.0, self.calibration.aspect)

    def case(self, task: str) -> Case:
        """The labels, as a task measures them."""
        shapes = {0: self.shapes} if self.shapes else {}
        return Case(
            task,
            Source(self.id, self.size),
            self.calibration,
            shapes,
            state="approved",
            details=self.details,
        )


@dataclass(frozen=True)
class Index:
    task: str
    """Empty when an import couldn't tell."""
    credit: str
    items: tuple[Item, ...]
    coordinates: str = Case.coordinates


@dataclass(frozen=True)
class Dataset:
    folder: Path
    task: str
    credit: str
    items: tuple[Item, ...]
    repeats: int = 0
    """How many pictures were left out in writing it, as they were there already."""

    @classmethod
    def open(cls, folder: Path) -> Dataset:
        if not (folder / INDEX).is_file():
            raise DocumentError(
                f"{folder} isn't a dataset: it has no {INDEX}. Export or import one first."
            )
        index = documents.read(folder / INDEX, Index, "dataset", FORMAT_VERSION)
        return cls(folder, index.task, index.credit, index.items)

    def image(self, item: Item) -> Path:
        return self.folder / "images" / f"{item.id}.png"

    def mask(self, item: Item) -> Path:
        return self.folder / "masks" / f"{item.id}.png"

    def scan(self, item: Item) -> Scan:
        try:
            return read_scan(self.image(item)).calibrated(item.calibration)
        except ObGynError as error:
            raise DocumentError(f"images/{item.id}.png: {error}") from error

    def split(self, name: str) -> list[Item]:
        items = [item for item in self.items if name in (item.split, "all")]
        if not items:
            raise DocumentError(f"The dataset has no cases in the split {name}.")
        return items

    def describe(self) -> str:
        splits = ", ".join(
            f"{count} {name}"
            for name, count in sorted(Counter(i.split for i in self.items).items())
        )
        patients, unscaled = (
            len({item.patient for item in self.items}),
            sum(not item.mm_per_px for item in self.items),
        )
        words = f"{len(self.items)} cases of {patients} patients ({splits}) are in {self.folder}."
        return (
            words
            + f" {unscaled} have no scale." * bool(unscaled)
            + f" Left out as repeats: {self.repeats}." * bool(self.repeats)
        )

    def run_folder(
        self, recipes: Sequence[Recipe], seed: int = 0, start: Path | None = None
    ) -> Path:
        """The same for the same data and settings, so that training again resumes."""
        return self.folder / "runs" / self.fingerprint(recipes, seed, start)[:8]

    def fingerprint(self, recipes: Sequence[Recipe], seed: int, start: Path | None) -> str:
        settings = (
            [replace(each, minutes=0) for each in recipes],
            self.task,
            seed,
            start and read_card(start).sha256,
        )
        return hashlib.sha256(
            (self.folder / INDEX).read_bytes() + repr(settings).encode()
        ).hexdigest()

    def checked(self, task: Task) -> Dataset:
        """The dataset in a task's own shapes, or an error that names what is wrong with it."""
        if self.task not in ("", task.name):
            raise DocumentError(f"This dataset is for the task {self.task}, not {task.name}.")
        items, problems, splits = [], [], dict[str, Split]()
        labels = {name for item in self.items for name in item.shapes}
        for item in self.items:
            try:
                self._check_pictures(item)
                if splits.setdefault(item.patient, item.split) != item.split:
                    raise DocumentError(
                        f"its patient is in both {splits[item.patient]} and {item.split}."
                    )
                items.append(
                    replace(
                        item, shapes=fitted_to(task, item.shapes, item.size, item.pixel, labels)
                    )
                )
                items[-1] = replace(
                    items[-1], details={**task.details_from(items[-1].shapes), **item.details}
                )
                task.check(items[-1].case(task.name))
            except ObGynError as error:
                problems.append(f"{item.id}: {error}")
        raise_problems(problems)
        return replace(self, task=task.name, items=tuple(items))

    def _check_pictures(self, item: Item) -> None:
        for kind, path in (("image", self.image(item)), ("mask", self.mask(item))):
            try:
                with Image.open(path, formats=["PNG"]) as picture:
                    size = picture.size
                    picture.verify()
            except (OSError, SyntaxError, Image.DecompressionBombError) as error:
                raise DocumentError(
                    f"its {kind} is {'damaged' if path.exists() else 'missing'}."
                ) from error
            if size != item.size:
                raise DocumentError(
                    f"its {kind} is {size[0]} × {size[1]}, not {item.size[0]} × {item.size[1]}."
                )


def raise_problems(problems: list[str]) -> None:
    if problems:
        more = [f"And {len(problems) - _MOST_PROBLEMS} more."] * (len(problems) > _MOST_PROBLEMS)
        raise DocumentError(
            "\n".join(["Fix or remove these cases:", *problems[:_MOST_PROBLEMS], *more])
        )
