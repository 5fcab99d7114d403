"""Labelled pictures, from which examples are drawn."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import numpy as np

from obgyn.datasets.dataset import Dataset, Item
from obgyn.errors import DocumentError
from obgyn.geometry.shapes import Box, Drawing, Pixels
from obgyn.geometry.views import View
from obgyn.messages import Message
from obgyn.scans.area import scan_area
from obgyn.training import sources

T = TypeVar("T")

WholeView: TypeAlias = Callable[[Pixels, Item, tuple[int, int]], View]
"""Gives the view, of some size, that shows all of the scan on an item's frame."""

_CACHED_PICTURES = 1500
"""About 1 GB at the largest size that is read."""


@dataclass(frozen=True)
class Labels:
    """What a picture is known to show, or what a network says that it shows."""

    shapes: Drawing = field(default_factory=dict)
    classes: Mapping[str, bool] = field(default_factory=dict)
    """A class that isn't listed is unknown, and isn't learned from this picture."""
    trust: Mapping[str, float] = field(default_factory=dict)
    """By a target's name, how much its label counts: 1 unless listed, and 0 if it has none."""


@dataclass(frozen=True)
class Picture:
    """A frame with square pixels, and its labels."""

    frame: Pixels
    area: Box
    """What a network is first shown of it: as a rule, the scan without the screen around it."""
    labels: Labels = field(default_factory=Labels)

    @classmethod
    def of(cls, frame: Pixels, shapes: Drawing | None = None) -> Picture:
        """A frame with the scan area that is found on it."""
        return cls(frame, scan_area(frame), Labels(shapes or {}))

    @classmethod
    def seen_through(cls, view: View, frame: Pixels, shapes: Drawing) -> Picture:
        """What a view shows of a frame and its shapes. All of that is the area."""
        image = view.sample(frame)
        return cls(image, whole_area(image), Labels(view.drawing(shapes)))

    @property
    def shapes(self) -> Drawing:
        """The labelled shapes."""
        return self.labels.shapes

    def with_scan_area(self) -> Picture:
        """The same picture, with the scan area that is found on it."""
        return replace(self, area=scan_area(self.frame))


def whole_area(frame: Pixels) -> Box:
    """The box of all of a frame's pixels."""
    height, width = frame.shape
    return 0, 0, width - 1, height - 1


def read_pictures(paths: Iterable[Path]) -> list[Picture]:
    """Picture files without labels."""
    return [Picture.of(sources.grey(path)) for path in paths]


def read_frame(dataset: Dataset, item: Item) -> Pixels:
    """An item's pixels, as they are stored."""
    return dataset.scan(item).frames.first


def read_item(dataset: Dataset, item: Item, longest_px: int) -> Picture:
    """All of an item's picture and its shapes, with square pixels and no side over `longest_px`."""
    extent = np.multiply(item.size, item.pixel)
    step = max(min(item.pixel), extent.max() / longest_px)
    width, height = np.round(extent / step).astype(int).tolist()
    centre = np.subtract(item.size, 1) / 2
    view = View.around(centre, step, (width, height), 0, item.pixel)
    return Picture.seen_through(view, read_frame(dataset, item), item.shapes)


def scan_area_view(frame: Pixels, item: Item, size: tuple[int, int]) -> View:
    """The view in which a finder shows a network the whole scan."""
    return View.fitting(scan_area(frame), size, item.pixel)


def read_whole_scan(
    dataset: Dataset, whole_view: WholeView, size: tuple[int, int], item: Item
) -> Picture:
    """An item's scan and its shapes, at one size."""
    frame = read_frame(dataset, item)
    return Picture.seen_through(whole_view(frame, item, size), frame, item.shapes)


def items_with(items: Sequence[Item], *names: str) -> list[Item]:
    """The items that have any of the named shapes. It is an error if none has."""
    kept = [item for item in items if item.shapes.keys() & names]
    if not kept:
        raise DocumentError(
            Message("Too few cases have a shape named {name} to train on.", name=names[0])
        )
    return kept


class OnDemand(Sequence[T]):
    """Items that are read when they are drawn, so that a large dataset needs little memory."""

    def __init__(self, items: Sequence[Item], read: Callable[[Item], T]) -> None:
        self._items = items
        self._read = read
        self._cached = lru_cache(_CACHED_PICTURES)(self._read_at)

    def __len__(self) -> int:
        return len(self._items)

    def __getitem__(self, index: Any) -> Any:
        return self._cached(index)

    def _read_at(self, index: int) -> T:
        return self._read(self._items[index])
