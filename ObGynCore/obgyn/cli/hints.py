"""The hints file: a row for each scan."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path

from obgyn.cases.hint import Hint
from obgyn.errors import DocumentError, ScaleError
from obgyn.geometry.shapes import bounds
from obgyn.scans.calibration import Region
from obgyn.scans.scan import Input
from obgyn.tables import has_value, number_in, path_parts, read_table

_COORDINATES = ("x", "y", "x0", "y0", "x1", "y1")
_NUMBERS = ("spacing_mm", "slice", "crl_mm", "ga_days", *_COORDINATES)
_DATES = ("lmp", "scan_date")
_COLUMNS = (*_NUMBERS, *_DATES)


@dataclass(frozen=True)
class FileHint:
    hint: Hint = field(default_factory=Hint)
    spacing_mm: float | None = None


def read_hints(path: Path, inputs: list[Input]) -> tuple[dict[Path, FileHint], list[str]]:
    """Each input's hint, and the names in the file that match no input.

    A row names its scan by file name, with as many folders before it as make it unique.
    """
    rows = read_table(path, "file")
    if rows and not any(column in row for row in rows.values() for column in _COLUMNS):
        raise DocumentError(f"{path.name} has none of the columns {', '.join(_COLUMNS)}.")
    by_name = defaultdict(list)
    owners = _owners(inputs)
    for scan in owners:
        by_name[path_parts(scan.name)[-1]].append(scan)
    hints: dict[Path, FileHint] = {}
    unmatched = []
    for line, row in rows.items():
        where, name = f"{path.name}, line {line}", row.get("file", "")
        hint, parts = _parse(row, where), path_parts(name)
        if not parts:
            if hint != FileHint():
                raise DocumentError(f"{where}: the file's name is missing.")
            continue
        matches = [
            scan for scan in by_name[parts[-1]] if path_parts(str(scan))[-len(parts) :] == parts
        ]
        if len(matches) > 1:
            matches = [scan for scan in matches if scan.as_posix().endswith(name)] or matches
        if len(matches) > 1:
            raise DocumentError(
                f"{where}: {name} could be {matches[0]} or {matches[1]}. Add its folder."
            )
        if not matches:
            unmatched.append(name)
            continue
        owner = owners[matches[0]]
        if hint.hint.frame is None and len(owner.files) > 1 and matches[0] in owner.files:
            hint = replace(hint, hint=replace(hint.hint, slice_file=matches[0]))
        if hints.setdefault(owner.path, hint) != hint:
            raise DocumentError(f"{where}: {name} already has a row with other values.")
    return hints, unmatched


def _owners(inputs: list[Input]) -> dict[Path, Input]:
    """A series may also be named by any of its files, or by a folder that holds it and no other input."""
    series = [each for each in inputs if each.files or each.partner]
    counts = (
        Counter(folder for each in inputs for folder in each.path.parents) if series else Counter()
    )
    others = {
        folder: each
        for each in series
        for folder in each.path.parents[:2]
        if counts[folder] == 1 and folder.name
    }
    return others | {path: each for each in inputs for path in (each.path, *each.files)}


def _parse(row: dict[str, str], where: str) -> FileHint:
    values = {name: _number(name, row[name], where) for name in _NUMBERS if has_value(row, name)}

    def group(*names: str) -> list[float]:
        given = [values[name] for name in names if name in values]
        if given and len(given) < len(names):
            raise DocumentError(f"{where}: {', '.join(names)} go together, and one is missing.")
        return given

    click, corners, frame = group("x", "y"), group("x0", "y0", "x1", "y1"), values.get("slice")
    if corners and (corners[0] == corners[2] or corners[1] == corners[3]):
        raise DocumentError(f"{where}: the box has no size.")
    if frame is not None and not (frame >= 0 and frame.is_integer()):
        raise DocumentError(f"{where}: slice is {row['slice']}, and must be a whole number from 0.")
    if "spacing_mm" in values:
        try:
            Region((values["spacing_mm"], values["spacing_mm"]))
        except ScaleError as error:
            raise DocumentError(f"{where}: {error}") from error
    hint = Hint(
        click=(click[0], click[1]) if click else None,
        box=bounds([corners[:2], corners[2:]]) if corners else None,
        frame=None if frame is None else int(frame),
        # A date stays text here: a wrong one costs its scan the centiles, and doesn't stop the run.
        details={
            **{name: values[name] for name in ("crl_mm", "ga_days") if name in values},
            **{name: row[name] for name in _DATES if has_value(row, name)},
        },
    )
    return FileHint(hint, values.get("spacing_mm"))


def _number(name: str, cell: str, where: str) -> float:
    if name == "ga_days" and (
        weeks := re.fullmatch(r"(\d\d?) *[w+] *([0-6]) *d?", cell.casefold())
    ):
        return 7 * int(weeks[1]) + int(weeks[2])
    if name in (*_COORDINATES, "slice") and re.fullmatch(r"[1-9],\d{3}", cell):
        raise DocumentError(
            f"{where}: {name} is {cell}, where the comma could mark decimals or thousands. Leave it out."
        )
    return number_in(cell, f"{where}: {name}", "mm" * name.endswith("_mm"))
