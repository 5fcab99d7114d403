"""PFUS1: a folder for each patient with a JSON file beside each frame, or one labels.json."""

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
from obgyn.messages import Message
from obgyn.scans.folders import scans_in, walk
from obgyn.scans.read import read_scan

CREDIT = "PFUS1: doi:10.5281/zenodo.10800787, CC BY 4.0"


def read(source: Path) -> Imported:
    """The outlined frames of a folder in either layout."""
    readings = _listed_in_one_file(source) or _labelled_one_by_one(source)
    if not readings:
        raise DocumentError(
            Message(
                "{source} has neither frames with a JSON file beside each, nor a labels.json.",
                source=source,
            )
        )
    return Imported(readings, "pelvic-floor", CREDIT)


def _listed_in_one_file(source: Path) -> list[Reading]:
    if not (source / "labels.json").exists():
        return []
    labels = _json(source / "labels.json")
    if not isinstance(labels, dict):
        raise DocumentError("labels.json must hold each picture's labels under its name.")
    readings = []
    for name, label in labels.items():
        picture = source / "images" / safe_name(name)
        # This layout names no patient. Frames stay together by their split, and by the start of
        # their name.
        patient, _, _ = name.partition("_")
        readings.append(Reading(name, partial(_frame, picture, picture.stem, patient, label)))
    return readings


def _labelled_one_by_one(source: Path) -> list[Reading]:
    readings = []
    for folder in walk(source):
        patient = folder.name
        for picture in scans_in(folder):
            if picture.with_suffix(".json").exists():
                read_frame = partial(_frame, picture, f"{patient}_{picture.stem}", patient, None)
                readings.append(Reading(f"{patient}/{picture.name}", read_frame))
    return readings


def _frame(picture: Path, name: str, patient: str, label: Any) -> Iterator[tuple[Item, Pixels]]:
    scan = read_scan(picture)
    if not label:
        label = {"polygons": _json(picture.with_suffix(".json"))}
    far_edge = np.subtract(scan.source.size, 0.5)
    shapes: dict[str, Shape] = {}
    try:
        for polygon in label["polygons"]:
            points = np.clip(np.array(polygon["pol"], float), -0.5, far_edge)
            shapes[numbered(str(polygon["label"]), shapes)] = Outline.of(points)
        split = split_of(str(label.get("split", "")))
    except (KeyError, TypeError, ValueError) as error:
        raise DocumentError(
            Message(
                'its label is not a list of {{"label", "pol"}} with 3 points or more: {error}',
                error=error,
            )
        ) from error
    if not shapes:
        return  # A frame that nobody outlined still shows a pelvic floor.
    item = Item(safe_name(name), f"pfus1-{patient}{split}", scan.source.size, shapes, split=split)
    yield item, scan.frames.first


def _json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        raise DocumentError(
            Message("{name} can't be read: {error}", name=path.name, error=error)
        ) from error
