"""HC18: a table of pixel sizes, and beside each picture an annotation that holds a thin ellipse."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from obgyn.datasets.dataset import Item
from obgyn.datasets.imports.common import Imported, files_by_stem, split_of
from obgyn.datasets.writing import Reading
from obgyn.errors import DocumentError
from obgyn.geometry.contours import contours, fit_ellipse
from obgyn.geometry.shapes import Ellipse, Pixels
from obgyn.messages import Message
from obgyn.scans.folders import stem_of
from obgyn.scans.read import read_scan
from obgyn.tables import number_in, read_table

CREDIT = "HC18: van den Heuvel et al., doi:10.5281/zenodo.1327317, CC BY 4.0"
_FILLED_SHARE = 0.5
"""A filled ellipse covers up to π/4 of its box, and a thin one very little."""
_FARTHEST_FROM_ELLIPSE_PX = 3
"""About the width of the annotation's line."""


def read(source: Path) -> Imported:
    """The heads of the training set, which alone has annotations."""
    table = _training_table(source)
    pictures = source / "training_set"
    if not pictures.is_dir():
        pictures = source
    files = files_by_stem(pictures)
    readings = []
    for row in read_table(table, "filename").values():
        if row.get("filename"):
            readings.append(Reading(row["filename"], partial(_head, row, files)))
    return Imported(readings, "head", CREDIT)


def _training_table(source: Path) -> Path:
    for path in sorted(source.iterdir()):
        if path.suffix.lower() == ".csv" and "train" in path.name.lower():
            return path
    raise DocumentError(
        Message("{source} has no training_set_pixel_size_and_HC.csv.", source=source)
    )


def _head(row: dict[str, str], files: dict[str, list[Path]]) -> Iterator[tuple[Item, Pixels]]:
    stem = stem_of(row["filename"])
    pictures = files.get(stem.casefold())
    annotations = files.get(f"{stem}_Annotation".casefold())
    if not pictures:
        raise DocumentError("its picture is missing.")
    if not annotations:
        raise DocumentError("its annotation is missing.")
    scan = read_scan(pictures[0])
    annotation = read_scan(annotations[0])
    if annotation.source.size != scan.source.size:
        raise DocumentError("its annotation has another size than the picture.")
    cell = row.get("pixel_size_mm") or row.get("pixel_size", "")
    spacing_mm = number_in(cell, "the pixel size", "mm")
    shapes = {"head": annotated_ellipse(annotation.frames.first)}
    split = split_of(row.get("split", ""))
    # Files with the same number are one examination.
    number, _, _ = stem.partition("_")
    item = Item(stem, f"hc18-{number}", scan.source.size, shapes, (spacing_mm, spacing_mm), split)
    yield item, scan.frames.first


def annotated_ellipse(annotation: Pixels) -> Ellipse:
    """The ellipse that an annotation shows. Copies of the set also go around with it filled."""
    lit = annotation > annotation.max() / 2
    points = np.argwhere(lit)[:, ::-1].astype(float)
    if len(points) and len(points) > _FILLED_SHARE * np.prod(np.ptp(points, axis=0) + 1):
        points = np.vstack([np.empty((0, 2)), *contours(lit - 0.5)])
    ellipse = fit_ellipse(points)
    if ellipse is None or np.median(np.abs(ellipse.distances(points))) > _FARTHEST_FROM_ELLIPSE_PX:
        raise DocumentError("its annotation holds no ellipse.")
    return ellipse
