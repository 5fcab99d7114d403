"""What the importers share."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from obgyn.datasets.dataset import Item, Split
from obgyn.datasets.writing import Reading
from obgyn.errors import DocumentError
from obgyn.files import safe_name
from obgyn.geometry.shapes import Drawing, Pixels
from obgyn.scans.folders import scans_in, stem_of, walk
from obgyn.scans.scan import Scan
from obgyn.tables import number_in, read_table

_SPLITS: Mapping[str, Split] = {"": "", "train": "train", "training": "train", "test": "test", "testing": "test"}


@dataclass(frozen=True)
class Imported:
    readings: list[Reading]
    task: str = ""
    credit: str = "Labels imported by the user"


def split_of(text: str) -> Split:
    name = text.strip().casefold()
    if name in ("val", "valid", "validation"):
        return "val"
    if name not in _SPLITS:
        raise DocumentError(f"the split {text} is none of train, val and test.")
    return _SPLITS[name]


def files_by_stem(folder: Path) -> dict[str, list[Path]]:
    found = defaultdict(list)
    for path in (path for each in walk(folder) for path in scans_in(each)):
        found[stem_of(path.name).casefold()].append(path)
    return dict(found)


class Facts:
    """An optional cases.csv in the source: a `file` with any of `patient`, `split` and `spacing_mm`."""

    def __init__(self, source: Path) -> None:
        table = source / "cases.csv"
        rows = read_table(table, "file").values() if table.exists() else ()
        self._rows = {stem_of(row.get("file", "").replace("\\", "/")).casefold(): row for row in rows}

    def item(self, name: str, scan: Scan, pixels: Pixels, shapes: Drawing, patient: str = "", split: str = "") -> Item:
        """`patient` and `split` stand where the table has none."""
        row = self._rows.get(stem_of(scan.source.file).casefold(), {})
        scale = scan.calibration.mm_per_px
        if row.get("spacing_mm"):
            scale = scan.calibration.typed(number_in(row["spacing_mm"], "spacing_mm")).mm_per_px
        return Item(
            safe_name(name),
            row.get("patient") or scan.source.patient or patient or name,
            (pixels.shape[1], pixels.shape[0]),
            shapes,
            scale,
            split_of(row.get("split") or split),
        )
