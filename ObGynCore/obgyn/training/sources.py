"""The public data sets, as they lie under a data folder (docs/training.md)."""

from __future__ import annotations

import csv
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from obgyn.errors import DocumentError
from obgyn.geometry.contours import fit_ellipse
from obgyn.geometry.shapes import Ellipse, Pixels

HC18 = "HC18: van den Heuvel et al., doi:10.5281/zenodo.1327317, CC BY 4.0"
FETAL_PLANES = "Fetal planes: Burgos-Artizzu et al., Zenodo 3904280, CC BY 4.0"
NUCHAL = "First-trimester sagittal planes: Cui and Dong, doi:10.17632/n2rbrb9t4f.1, CC BY 4.0"
PELVIC_FLOOR = "PFUS1: doi:10.5281/zenodo.10800787, CC BY 4.0"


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
            ellipse = fit_ellipse(np.argwhere(grey(annotation) > 127)[:, ::-1].astype(float))
            if ellipse is None:
                raise DocumentError(f"{annotation} holds no ellipse.")
            heads.append(
                LabelledHead(path, ellipse, float(row["pixel size(mm)"]), float(row["head circumference (mm)"]))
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
    return [folder / "images" / row["file"] for row in rows(folder / "planes.csv") if row["split"] == split]


def pelvic_frames(data: Path, split: str) -> list[Path]:
    folder = data / "pelvic-floor"
    labels = json.loads((folder / "labels.json").read_bytes())
    return [folder / "images" / name for name, label in labels.items() if label["split"] == split]
