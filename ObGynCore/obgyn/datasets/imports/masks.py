"""A folder of images and a folder of masks with the same names."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from obgyn.datasets.dataset import Item
from obgyn.datasets.imports.common import Facts, Imported
from obgyn.datasets.labels import numbered
from obgyn.datasets.writing import Reading
from obgyn.errors import DocumentError
from obgyn.geometry.contours import closed_contours, enclosed_area
from obgyn.geometry.curves import resampled
from obgyn.geometry.shapes import Outline, Pixels, Shape, signed_area
from obgyn.scans.folders import natural_order, stem_of, walk
from obgyn.scans.formats import SUFFIXES
from obgyn.scans.read import read_scan

_ENDING = re.compile(r"[._ -](image|img|masks?|labels?|seg|gt|annotation)$")
_SMALLEST_PIECE = 0.2
"""A piece under this share of its label's largest is a slip of the brush."""


def outlines(inside: NDArray[np.bool_]) -> list[Outline]:
    curves = closed_contours(np.pad(inside, 1) - 0.5)
    outer = [curve for curve in curves if signed_area(curve) * signed_area(curves[0]) > 0]
    kept = [
        curve
        for curve in outer
        if enclosed_area(curve) >= _SMALLEST_PIECE * enclosed_area(outer[0])
    ]
    return [
        Outline.of(resampled(curve - 1, int(np.clip(len(curve) // 4, 16, 128))).round(2))
        for curve in kept
    ]


def _labels(path: Path) -> NDArray[np.integer]:
    values = read_scan(path).frames.first
    if path.suffix.lower() in (".png", ".bmp", ".tif", ".tiff"):
        with Image.open(path) as picture:
            # A palette's indices are the labels, whatever their colours.
            values = np.asarray(picture) if picture.mode == "P" else values
    present = np.unique(values[values > 0])
    if len(present) > 16 or (len(present) == 1 and present[0] > 16):
        return np.asarray(
            values > present[-1] / 2, np.uint8
        )  # Black and white, perhaps blurred by JPEG.
    return values


def _folder(source: Path, *names: str) -> Path:
    for path in sorted(source.iterdir()):
        if path.is_dir() and path.name.casefold() in names:
            return path
    raise DocumentError(f"{source} has no folder named {names[0]}.")


def _by_name(folder: Path) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for path in (
        path for each in walk(folder) for path in sorted(each.glob("[!.]*"), key=natural_order)
    ):
        if path.name.lower().endswith(SUFFIXES):
            name = _ENDING.sub(
                "",
                "/".join([*path.parent.relative_to(folder).parts, stem_of(path.name)]).casefold(),
            )
            if found.setdefault(name, path) != path:
                raise DocumentError(
                    f"{found[name].name} and {path.name} have the same name. Remove one."
                )
    return found


def read(source: Path) -> Imported:
    folder, facts = _folder(source, "images", "image", "imgs"), Facts(source)
    images, masks = _by_name(folder), _by_name(_folder(source, "masks", "mask", "labels"))

    def pair(name: str) -> Iterator[tuple[Item, Pixels]]:
        if name not in images:
            raise DocumentError("this mask has no image.")
        scan, labels, shapes = read_scan(images[name]), _labels(masks[name]), dict[str, Shape]()
        if scan.source.frames > 1:
            raise DocumentError("its image has several frames. Save each as a picture of its own.")
        if labels.shape[::-1] != scan.source.size:
            sizes = *labels.shape[::-1], *scan.source.size
            raise DocumentError("the mask is {} × {}, and its image {} × {}.".format(*sizes))
        for value in np.unique(labels[labels > 0]).tolist():
            for outline in outlines(labels == value):
                shapes[numbered(str(value), shapes)] = outline
        pixels = scan.frames.first
        yield facts.item(name, scan, pixels, shapes, patient=name.rpartition("/")[0]), pixels

    # An image without a mask is unlabelled, which is not the same as empty.
    return Imported([Reading(path.name, partial(pair, name)) for name, path in masks.items()])
