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
from obgyn.scans.folders import stem_of
from obgyn.scans.read import read_scan
from obgyn.tables import number_in, read_table

CREDIT = "HC18: van den Heuvel et al., doi:10.5281/zenodo.1327317, CC BY 4.0"


def annotated_ellipse(annotation: Pixels) -> Ellipse:
    """Copies of the set are also passed around with the ellipse filled."""
    lit = annotation > annotation.max() / 2
    points = np.argwhere(lit)[:, ::-1].astype(float)
    if len(points) and len(points) > 0.5 * np.prod(np.ptp(points, axis=0) + 1):
        points = np.vstack(contours(lit - 0.5) or [points[:0]])
    ellipse = fit_ellipse(points)
    if ellipse is None or np.median(np.abs(ellipse.distances(points))) > 3:
        raise DocumentError("its annotation holds no ellipse.")
    return ellipse


def read(source: Path) -> Imported:
    tables = sorted(
        path
        for path in source.iterdir()
        if path.suffix.lower() == ".csv" and "train" in path.name.lower()
    )
    if not tables:
        raise DocumentError(f"{source} has no training_set_pixel_size_and_HC.csv.")
    files = files_by_stem(source / "training_set" if (source / "training_set").is_dir() else source)

    def head(row: dict[str, str]) -> Iterator[tuple[Item, Pixels]]:
        stem = stem_of(row["filename"])
        found = [files.get(name.casefold()) for name in (stem, f"{stem}_Annotation")]
        if not found[0] or not found[1]:
            raise DocumentError(f"its {'annotation' if found[0] else 'picture'} is missing.")
        scan, annotation = read_scan(found[0][0]), read_scan(found[1][0])
        if annotation.source.size != scan.source.size:
            raise DocumentError("its annotation has another size than the picture.")
        spacing = number_in(
            row.get("pixel_size_mm") or row.get("pixel_size", ""), "the pixel size", "mm"
        )
        shapes, split = (
            {"head": annotated_ellipse(annotation.frames.first)},
            split_of(row.get("split", "")),
        )
        # Files with the same number are one examination.
        patient = f"hc18-{stem.partition('_')[0]}"
        yield (
            Item(stem, patient, scan.source.size, shapes, (spacing, spacing), split),
            scan.frames.first,
        )

    rows = read_table(tables[0], "filename").values()
    return Imported(
        [Reading(row["filename"], partial(head, row)) for row in rows if row.get("filename")],
        "head",
        CREDIT,
    )
