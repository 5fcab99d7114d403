"""What the importers share."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from obgyn.cases.lineage import fingerprint
from obgyn.datasets.dataset import Item, Split
from obgyn.datasets.writing import Reading
from obgyn.errors import DocumentError
from obgyn.files import safe_name
from obgyn.geometry.shapes import Drawing, Pixels
from obgyn.messages import Message
from obgyn.scans.folders import scans_in, stem_of, walk
from obgyn.scans.patients import is_placeholder
from obgyn.scans.scan import Scan, Source
from obgyn.tables import has_value, number_in, path_parts, read_table

_SPLITS: Mapping[str, Split] = {
    "": "",
    "train": "train",
    "training": "train",
    "val": "val",
    "valid": "val",
    "validation": "val",
    "test": "test",
    "testing": "test",
}


@dataclass(frozen=True)
class Imported:
    """What an importer found in a source."""

    readings: list[Reading]
    task: str = ""
    """Empty when the source may be for any task."""
    credit: str = "Labels imported by the user"


def split_of(text: str) -> Split:
    """The split that another program's word stands for."""
    name = text.strip().casefold()
    if name not in _SPLITS:
        raise DocumentError(Message("the split {text} is none of train, val and test.", text=text))
    return _SPLITS[name]


def files_by_stem(folder: Path) -> dict[str, list[Path]]:
    """The scans in and below a folder, by their stem in lower case."""
    found = defaultdict(list)
    for each in walk(folder):
        for path in scans_in(each):
            found[stem_of(path.name).casefold()].append(path)
    return dict(found)


class Facts:
    """A source's optional cases.csv: a `file` with any of `patient`, `split` and `spacing_mm`."""

    def __init__(self, source: Path) -> None:
        self._rows: dict[tuple[str, ...], dict[str, str]] = {}
        table = next(source.glob("[cC][aA][sS][eE][sS].[cC][sS][vV]"), None)
        if table is None:
            return
        for line, row in read_table(table, "file").items():
            file = row.get("file", "")
            if self._rows.setdefault(_key(file), row) != row:
                raise DocumentError(
                    Message(
                        "cases.csv, line {line}: {file} already has a row with other values.",
                        line=line,
                        file=file,
                    )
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
        """The item for a labelled picture. `patient` and `split` stand where the table has none."""
        row = self._row(scan.source.file)
        calibration = scan.calibration
        if has_value(row, "spacing_mm"):
            calibration = calibration.typed(number_in(row["spacing_mm"], "spacing_mm", "mm"))
        height, width = pixels.shape
        return Item(
            safe_name(name),
            _patient_in(row, scan.source) or patient or name,
            (width, height),
            shapes,
            calibration.mm_per_px,
            split_of(row.get("split") or split),
        )

    def _row(self, file: str) -> dict[str, str]:
        """The row that names most of a file's folders, as patients' files often share a name."""
        key = _key(file)
        for start in range(len(key)):
            if key[start:] in self._rows:
                return self._rows[key[start:]]
        return {}


def _patient_in(row: Mapping[str, str], source: Source) -> str:
    """A placeholder, such as Anonymous, names nobody. Such a woman's study still stays together."""
    named = row.get("patient", "")
    if named.isdigit() or not is_placeholder(named):  # A table may count its patients from 0.
        return named
    if source.patient and not source.linked_patient:
        return fingerprint(source.study_uid) if source.study_uid else ""
    return source.patient


def _key(file: str) -> tuple[str, ...]:
    """A file's folders and its stem."""
    parts = path_parts(file)
    if parts:
        parts[-1] = stem_of(parts[-1])
    return tuple(parts)
