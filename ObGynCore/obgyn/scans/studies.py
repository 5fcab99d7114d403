"""Find the sagittal series in files and folders, each with the axial series that belongs to it."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from pydicom import Dataset

from obgyn.errors import ObGynError
from obgyn.geometry.placement import Placement
from obgyn.scans.dicom import identity_of
from obgyn.scans.dicom_series import DicomFile, Slice, dicom_headers, series_key
from obgyn.scans.folders import scans_in, stem_of, walk
from obgyn.scans.formats import VOLUME_FORMATS, format_of
from obgyn.scans.inputs import existing
from obgyn.scans.read import reading
from obgyn.scans.scan import Input

_PLANE_WORDS = re.compile(r"sag(itt?al)?|ax(ial)?|tra(ns(vers(e|al))?)?|[\W_]")
_MASK_NAME = re.compile(r"[._-](seg|seq|mask|label)s?$", re.IGNORECASE)
_OTHER_SEQUENCES = re.compile(r"loc|scout|survey|diff|dwi|adc|t1")
_FAT_SUPPRESSION = re.compile(r"\bfs\b|_fs|fat ?sat|spair|stir")
_SHORTEST_T2_ECHO_MS = 50
"""Between the echo times of T1 and of T2 sequences."""


class _Rank(NamedTuple):
    """Of a study's axial series, the greatest is measured. A file that isn't DICOM is least."""

    shows_fat: bool = False
    axial_cosine: float = 0.0
    """1 for a true axial series, to one decimal."""
    files: int = 0


@dataclass(frozen=True)
class _Series:
    path: Path
    group: str
    """The same for series that belong together."""
    plane: str = ""
    usable: bool = True
    files: tuple[Path, ...] = ()
    rank: _Rank = _Rank()  # noqa: RUF009  A tuple can't change.


def find_studies(paths: Iterable[Path]) -> list[Input]:
    """The series to measure in files and folders, each sagittal one with its axial partner."""
    found = _all_series(paths)
    if sorted(series.plane for series in found) == ["axial", "sagittal"]:
        # They were given as a pair. Opening them checks that they are one.
        return _inputs(found)
    groups: dict[str, list[_Series]] = defaultdict(list)
    for series in found:
        groups[series.group].append(series)
    inputs = []
    for group in groups.values():
        inputs.extend(_inputs(group))
    return inputs


def _all_series(paths: Iterable[Path]) -> list[_Series]:
    found: dict[Path, _Series] = {}
    named_by_folder: dict[Path, list[Path]] = defaultdict(list)
    for path in existing(paths):
        if path.is_file():
            named_by_folder[path.parent].append(path)
        elif path.is_dir():
            for series in _series_below(path):
                found[series.path] = series
    for files in named_by_folder.values():
        for series in _series_in(files, None):
            found[series.path] = series
    return list(found.values())


def _series_below(top: Path) -> Iterator[_Series]:
    for folder in walk(top):
        files = [file for file in scans_in(folder) if not _MASK_NAME.search(stem_of(file.name))]
        yield from _series_in(files, folder)


def _inputs(group: list[_Series]) -> list[Input]:
    """A study's other sequences and planes are passed over, unless it has nothing else."""
    usable = defaultdict(list)
    for series in group:
        if series.usable:
            usable[series.plane].append(series)
    partner = None
    if usable["sagittal"] and usable["axial"]:
        partner = max(usable["axial"], key=attrgetter("rank")).path
    chosen = usable["sagittal"] or usable["axial"] or group
    return [Input(series.path, partner, series.files) for series in chosen]


def _series_in(files: list[Path], folder: Path | None) -> Iterator[_Series]:
    """`folder` is given when these are all of its files. It then stands for its only series."""
    dicom_series: dict[str, list[DicomFile]] = defaultdict(list)
    dicom_paths = set()
    for file in dicom_headers(files):
        dicom_series[series_key(*file)].append(file)
        dicom_paths.add(file.path)
    for members in dicom_series.values():
        if folder is not None and len(dicom_series) == 1 and len(members) > 1:
            yield _dicom_series(folder, members)
        else:
            yield _dicom_series(members[0].path, members)
    for path in files:
        if path not in dicom_paths:
            yield _other_file(path)


def _dicom_series(path: Path, members: list[DicomFile]) -> _Series:
    header = members[0].header
    first = Slice(members[0].path, header, 0)
    echo_ms = None
    plane = ""
    axial_cosine = 0.0
    with suppress(ObGynError), reading(first.path):
        echo_ms = first.value("MREchoSequence", "EffectiveEchoTime") or header.get("EchoTime")
        geometry = first.geometry()
        if geometry is not None:
            origin, across, down = geometry
            placement = Placement.of(
                np.column_stack([across, down, np.cross(across, down), origin])
            )
            plane = placement.plane
            axial_cosine = round(abs(float(placement.normal[2])), 1)
    identity = identity_of(header)
    shows_fat = not _FAT_SUPPRESSION.search(_description(header))
    return _Series(
        path,
        group=f"{identity['patient']}/{identity['study_uid'] or path}",
        plane=plane,
        usable=_may_be_t2(header, echo_ms),
        files=tuple(member.path for member in members),
        rank=_Rank(shows_fat, axial_cosine, len(members)),
    )


def _description(header: Dataset) -> str:
    return f"{header.get('SeriesDescription', '')} {header.get('ImageType', '')}".casefold()


def _may_be_t2(header: Dataset, echo_ms: Any) -> bool:
    if header.get("Modality") != "MR" or _OTHER_SEQUENCES.search(_description(header)):
        return False
    if "EP" in str(header.get("ScanningSequence", "")):
        return False  # Echo planar, as for diffusion.
    return not echo_ms or float(echo_ms) >= _SHORTEST_T2_ECHO_MS


def _other_file(path: Path) -> _Series:
    """Volumes belong together when their names differ only in the plane."""
    plane = _plane_of_volume(path)
    name = path.name
    if plane:
        name = _PLANE_WORDS.sub("", stem_of(name).casefold())
    return _Series(path, f"{path.parent}/{name}", plane)


def _plane_of_volume(path: Path) -> str:
    with suppress(ObGynError), reading(path):
        kind = format_of(path)
        if kind in VOLUME_FORMATS:
            from obgyn.scans.volumes import placement_in

            placement = placement_in(path, kind)
            if placement:
                return placement.plane
    return ""
