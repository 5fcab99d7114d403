"""PFUS1: a folder for each patient with a JSON file beside each frame, or one labels.json for a folder of images."""

from __future__ import annotations

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from obgyn.datasets.dataset import Item
from obgyn.datasets.imports.common import Imported, split_of
from obgyn.datasets.labels import numbered
from obgyn.datasets.writing import Reading
from obgyn.errors import DocumentError
from obgyn.files import safe_name
from obgyn.geometry.shapes import Outline, Pixels, Shape
from obgyn.scans.folders import scans_in, walk
from obgyn.scans.read import read_scan

CREDIT = "PFUS1: doi:10.5281/zenodo.10800787, CC BY 4.0"


def _json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        raise DocumentError(f"{path.name} can't be read: {error}") from error


def _frame(picture: Path, name: str, patient: str, label: Any) -> Iterator[tuple[Item, Pixels]]:
    scan, shapes = read_scan(picture), dict[str, Shape]()
    label = label or {"polygons": _json(picture.with_suffix(".json"))}
    try:
        for polygon in label["polygons"]:
            points = np.clip(
                np.array(polygon["pol"], float), -0.5, np.subtract(scan.source.size, 0.5)
            )
            shapes[numbered(str(polygon["label"]), shapes)] = Outline.of(points)
        split = split_of(str(label.get("split", "")))
    except (KeyError, TypeError, ValueError) as error:
        raise DocumentError(
            f'its label is not a list of {{"label", "pol"}} with 3 points or more: {error}'
        ) from error
    if shapes:  # A frame that nobody outlined still shows a pelvic floor.
        yield (
            Item(safe_name(name), f"pfus1-{patient}{split}", scan.source.size, shapes, split=split),
            scan.frames.first,
        )


def read(source: Path) -> Imported:
    readings = []
    if (source / "labels.json").exists():
        labels = _json(source / "labels.json")
        if not isinstance(labels, dict):
            raise DocumentError("labels.json must hold each picture's labels under its name.")
        for name, label in labels.items():
            # This layout names no patient. Frames stay together by the start of their name, and by their split.
            picture = source / "images" / safe_name(name)
            readings.append(
                Reading(name, partial(_frame, picture, picture.stem, name.partition("_")[0], label))
            )
    for picture in (
        () if readings else (path for folder in walk(source) for path in scans_in(folder))
    ):
        if picture.with_suffix(".json").exists():
            patient = picture.parent.name
            name = f"{patient}_{picture.stem}"
            readings.append(
                Reading(f"{patient}/{picture.name}", partial(_frame, picture, name, patient, None))
            )
    if not readings:
        raise DocumentError(
            f"{source} has neither frames with a JSON file beside each, nor a labels.json."
        )
    return Imported(readings, "pelvic-floor", CREDIT)
