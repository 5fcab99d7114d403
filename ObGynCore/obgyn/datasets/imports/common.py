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
from obgyn.tables import has_value, number_in, path_parts, read_table

_SPLITS: Mapping[str, Split] = {
    "": "",
    "train": "train",
    "training": "train",
    "test": "test",
    "testing": "test",
}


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


def _key(file: str) -> tuple[str, ...]:
    parts = path_parts(file)
    return (*parts[:-1], *map(stem_of, parts[-1:]))


class Facts:
    """An optional cases.csv in the source: a `file` with any of `patient`, `split` and `spacing_mm`."""

    def __init__(self, source: Path) -> None:
        table = next(source.glob("[cC][aA][sS][eE][sS].[cC][sS][vV]"), None)
        self._rows: dict[tuple[str, ...], dict[str, str]] = {}
        for line, row in read_table(table, "file").items() if table else ():
            if self._rows.setdefault(_key(row.get("file", "")), row) != row:
                raise DocumentError(
                    f"cases.csv, line {line}: {row.get('file')} already has a row with other values."
                )

    def _row(self, file: str) -> dict[str, str]:
        """The one that names the most of its folders. Patients' folders often hold files of one name."""
        key = _key(file)
        return next(
            (self._rows[key[start:]] for start in range(len(key)) if key[start:] in self._rows), {}
        )

    def item(
        self,
        name: str,
        scan: Scan,
        pixels: Pixels,
        shapes: Drawing,
        patient: str = "",
        split: str = "",
    ) -> Item:
        """`patient` and `split` stand where the table has none."""
        row = self._row(scan.source.file)
        scale = scan.calibration.mm_per_px
        if has_value(row, "spacing_mm"):
            scale = scan.calibration.typed(
                number_in(row["spacing_mm"], "spacing_mm", "mm")
            ).mm_per_px
        return Item(
            safe_name(name),
            row.get("patient") or scan.source.patient or patient or name,
            (pixels.shape[1], pixels.shape[0]),
            shapes,
            scale,
            split_of(row.get("split") or split),
        )
