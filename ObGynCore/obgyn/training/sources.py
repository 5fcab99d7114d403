"""The public data sets, as they lie under a data folder (docs/shipped-models.md)."""

from __future__ import annotations

import csv
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from obgyn.datasets.imports import hc18 as hc18_import
from obgyn.datasets.imports import pfus1
from obgyn.errors import DocumentError
from obgyn.geometry.shapes import Ellipse, Floats, Pixels

HC18, PELVIC_FLOOR = hc18_import.CREDIT, pfus1.CREDIT
FETAL_PLANES = "Fetal planes: Burgos-Artizzu et al., Zenodo 3904280, CC BY 4.0"
NUCHAL = "First-trimester sagittal planes: Cui and Dong, doi:10.17632/n2rbrb9t4f.1, CC BY 4.0"


def rows(table: Path) -> list[dict[str, str]]:
    if not table.is_file():
        raise DocumentError(f"{table} is missing.")
    with table.open(encoding="utf-8-sig", newline="") as text:
        return list(csv.DictReader(text))


def grey(path: Path) -> Pixels:
    with Image.open(path) as picture:
        return np.asarray(picture.convert("L"))


@dataclass(frozen=True)
class LabelledHead:
    path: Path
    ellipse: Ellipse
    spacing_mm: float
    hc_mm: float


def hc18(data: Path, split: str) -> list[LabelledHead]:
    heads = []
    for row in rows(data / "hc18" / "training_set_pixel_size_and_HC.csv"):
        if row["split"] == split:
            path = data / "hc18" / "training_set" / row["filename"]
            annotation = path.with_name(f"{path.stem}_Annotation.png")
            ellipse = hc18_import.annotated_ellipse(grey(annotation))
            heads.append(
                LabelledHead(
                    path,
                    ellipse,
                    float(row["pixel size(mm)"]),
                    float(row["head circumference (mm)"]),
                )
            )
    return heads


def fetal_planes(data: Path, split: str, *planes: str) -> list[Path]:
    folder = data / "fetal-planes"
    return [
        folder / "images" / row["file"]
        for row in rows(folder / "planes.csv")
        if row["split"] == split and row["plane"] in planes
    ]


def nuchal_planes(data: Path, split: str) -> list[Path]:
    folder = data / "nuchal"
    return [
        folder / "images" / row["file"]
        for row in rows(folder / "planes.csv")
        if row["split"] == split
    ]


def pelvic_outlines(data: Path, split: str) -> dict[Path, dict[str, Floats]]:
    """Each frame's outlines, by organ."""
    folder = data / "pelvic-floor"
    return {
        folder / "images" / name: {
            polygon["label"].lower().removesuffix(" muscle"): np.array(polygon["pol"])
            for polygon in label["polygons"]
        }
        for name, label in json.loads((folder / "labels.json").read_bytes()).items()
        if label["split"] == split
    }


def pelvic_frames(data: Path, split: str) -> list[Path]:
    return list(pelvic_outlines(data, split))
