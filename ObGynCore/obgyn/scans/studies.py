"""Find the sagittal series in files and folders, each with the axial series that belongs to it."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydicom import Dataset

from obgyn.errors import ObGynError
from obgyn.geometry.placement import Placement
from obgyn.scans.dicom import identity_of
from obgyn.scans.dicom_series import Slice, dicom_headers, series_key
from obgyn.scans.folders import scans_in, stem_of, walk
from obgyn.scans.formats import format_of
from obgyn.scans.inputs import existing
from obgyn.scans.read import reading
from obgyn.scans.scan import Input

_PLANE_WORDS = re.compile(r"sag(itt?al)?|ax(ial)?|tra(ns(vers(e|al))?)?|[\W_]")
_MASK = re.compile(r"[._-](seg|seq|mask|label)s?$", re.IGNORECASE)
_SHORTEST_T2_ECHO_MS = 50


@dataclass(frozen=True)
class _Series:
    path: Path
    group: str
    """The same for series that belong together."""
    plane: str = ""
    usable: bool = True
    files: tuple[Path, ...] = ()
    rank: tuple[float, ...] = ()


def find_studies(paths: Iterable[Path]) -> list[Input]:
    found: dict[Path, _Series] = {}
    named: dict[Path, list[Path]] = defaultdict(list)
    for path in existing(paths):
        if path.is_file():
            named[path.parent].append(path)
        for folder in walk(path) if path.is_dir() else ():
            files = [file for file in scans_in(folder) if not _MASK.search(stem_of(file.name))]
            found |= {each.path: each for each in _series_in(files, folder)}
    for files in named.values():
        found |= {each.path: each for each in _series_in(files, None)}
    groups: dict[str, list[_Series]] = defaultdict(list)
    for each in found.values():
        groups[each.group].append(each)
    if sorted(each.plane for each in found.values()) == ["axial", "sagittal"]:
        groups = {
            "": list(found.values())
        }  # They were given as a pair. Opening them checks that they are one.
    return [each for group in groups.values() for each in _inputs(group)]


def _inputs(group: list[_Series]) -> Iterator[Input]:
    """A study's other sequences and planes are passed over, unless it has nothing else."""
    usable = [each for each in group if each.usable]
    sagittal, axial = (
        [each for each in usable if each.plane == plane] for plane in ("sagittal", "axial")
    )
    partner = max(axial, key=lambda each: each.rank).path if sagittal and axial else None
    for each in sagittal or axial or group:
        yield Input(each.path, partner, each.files)


def _series_in(files: list[Path], folder: Path | None) -> Iterator[_Series]:
    series: dict[str, list[tuple[Path, Dataset]]] = defaultdict(list)
    for path, header in dicom_headers(files):
        series[series_key(path, header)].append((path, header))
    for members in series.values():
        (path, header), paths = members[0], tuple(path for path, _ in members)
        alone = folder is not None and len(series) == 1 and len(members) > 1
        yield _dicom(folder if folder and alone else path, Slice(path, header, 0), paths)
    taken = {path for members in series.values() for path, _ in members}
    for path in (path for path in files if path not in taken):
        plane = _plane_of_volume(path)
        name = _PLANE_WORDS.sub("", stem_of(path.name).casefold()) if plane else path.name
        yield _Series(path, f"{path.parent}/{name}", plane)


def _dicom(path: Path, first: Slice, files: tuple[Path, ...]) -> _Series:
    header, plane, tilt, echo = first.header, "", 0.0, None
    with suppress(ObGynError), reading(first.path):
        echo = first.value("MREchoSequence", "EffectiveEchoTime") or header.get("EchoTime")
        if (geometry := first.geometry()) is not None:
            placement = Placement.of(
                np.column_stack([*geometry[1:], np.cross(*geometry[1:]), geometry[0]])
            )
            plane, tilt = placement.plane, -abs(float(placement.normal[2]))
    words = f"{header.get('SeriesDescription', '')} {header.get('ImageType', '')}".casefold()
    other = re.search(r"loc|scout|survey|diff|dwi|adc|t1", words) or "EP" in str(
        header.get("ScanningSequence", "")
    )
    usable = (
        header.get("Modality") == "MR" and not other and float(echo or 100) >= _SHORTEST_T2_ECHO_MS
    )
    identity = identity_of(header)
    fat_suppressed = bool(re.search(r"\bfs\b|_fs|fat ?sat|spair|stir", words))
    group = f"{identity['patient']}/{identity['study_uid'] or path}"
    return _Series(
        path, group, plane, usable, files, (not fat_suppressed, -round(tilt, 1), len(files))
    )


def _plane_of_volume(path: Path) -> str:
    with suppress(ObGynError), reading(path):
        if (kind := format_of(path)) in ("NrrdImageIO", "NiftiImageIO"):
            from obgyn.scans.volumes import placement_in

            placement = placement_in(path, str(kind))
            return placement.plane if placement else ""
    return ""
