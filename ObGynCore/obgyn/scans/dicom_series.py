"""The slices of a DICOM MR series, from one file a slice or from one enhanced file."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset
from pydicom.pixels import pixel_array

from obgyn.errors import GapInSeries, ObGynError, ScanError
from obgyn.geometry.placement import Placement
from obgyn.geometry.shapes import Floats
from obgyn.messages import Message
from obgyn.scans.dicom import decoding_plugin, frame_count, identity_of, read_header
from obgyn.scans.folders import scans_in
from obgyn.scans.formats import format_of
from obgyn.scans.read import reading
from obgyn.scans.scan import check_size, check_voxels

_SAME_STEP_MM = 1e-3
"""Slices whose pixel steps differ by less are parallel and alike, to within rounding."""
_LEAST_PARALLEL_SHARE = 0.8
"""With fewer parallel slices than this, the others are more than a scout. Chosen by hand."""
_SAME_POSITION_MM = 0.01
"""Far thinner than any slice."""
_UNEVEN_SHARE = 0.05
"""How much the distances between slices may differ. Chosen by hand."""
_ROUNDING_MM = 0.02
"""What positions that are written with two decimals add to that."""


class DicomFile(NamedTuple):
    """A DICOM picture whose header has been read."""

    path: Path
    header: Dataset


@dataclass(frozen=True, eq=False)
class Slice:
    """One frame of a DICOM file."""

    path: Path
    header: Dataset
    frame: int

    def value(self, group: str, name: str) -> Any:
        """The slice's attribute `name`, or None.

        An enhanced file keeps it in `group`, among the frame's own groups or the shared ones.
        """
        per_frame = self.header.get("PerFrameFunctionalGroupsSequence") or []
        shared = self.header.get("SharedFunctionalGroupsSequence") or []
        for groups in [*per_frame[self.frame : self.frame + 1], *shared]:
            for item in groups.get(group) or []:
                if item.get(name) is not None:
                    return item.get(name)
        return self.header.get(name)

    def geometry(self) -> Floats | None:
        """Three rows: the first pixel's position, and the steps to the next column and row."""
        position = self.value("PlanePositionSequence", "ImagePositionPatient")
        cosines = self.value("PlaneOrientationSequence", "ImageOrientationPatient")
        spacing = self.value("PixelMeasuresSequence", "PixelSpacing")
        if not (position and cosines and spacing):
            return None
        steps = np.array(cosines, float).reshape(2, 3) * np.array(spacing, float)[::-1, None]
        return np.vstack([np.array(position, float), steps])

    def values(self) -> NDArray[Any]:
        """The slice's pixels, rescaled as its header says."""
        slope = self.value("PixelValueTransformationSequence", "RescaleSlope")
        intercept = self.value("PixelValueTransformationSequence", "RescaleIntercept")
        plugin = decoding_plugin(self.header)
        pixels = pixel_array(self.path, index=self.frame, decoding_plugin=plugin)
        if pixels.ndim == 3:
            pixels = pixels.mean(axis=2)
        return pixels * float(slope or 1) + float(intercept or 0)


def dicom_headers(paths: Sequence[Path]) -> Iterator[DicomFile]:
    """Those of the files that are DICOM pictures. A damaged slice is left out, to show as a gap."""
    for path in paths:
        with suppress(ObGynError), reading(path):
            if format_of(path) == "dicom":
                yield DicomFile(path, read_header(path))


def series_key(path: Path, header: Dataset) -> str:
    """What the files of one series share. An enhanced file is a whole series."""
    if frame_count(header) > 1:
        return str(path)
    return str(header.get("SeriesInstanceUID") or path)


def slices_of(path: Path) -> list[Slice]:
    """The slices of a file's series, or of the one series in a folder, in order."""
    # A slice that was copied twice counts once.
    files = {}
    for file in _files_of_series(path):
        files[file.header.get("SOPInstanceUID") or file.path] = file
    slices = []
    for file in sorted(files.values(), key=_instance_number):
        for frame in range(frame_count(file.header)):
            slices.append(Slice(file.path, file.header, frame))
    return _by_position(slices)


def _files_of_series(path: Path) -> list[DicomFile]:
    if path.is_dir():
        files = list(dicom_headers(scans_in(path)))
        count = len({series_key(*file) for file in files})
        if count != 1:
            raise ScanError(
                Message(
                    "The folder holds {count} DICOM series. Name a file of the one to open.",
                    count=count,
                )
            )
        return files
    named = DicomFile(path, read_header(path))
    key = series_key(*named)
    if key == str(path):
        return [named]
    beside = dicom_headers(scans_in(path.parent))
    return [file for file in beside if series_key(*file) == key] or [named]


def _instance_number(file: DicomFile) -> int:
    return int(file.header.get("InstanceNumber") or 0)


def _geometries(slices: Sequence[Slice]) -> list[Floats]:
    """Empty unless every slice says where it lies."""
    geometries = []
    for each in slices:
        geometry = each.geometry()
        if geometry is None:
            return []
        geometries.append(geometry)
    return geometries


def _by_position(slices: list[Slice]) -> list[Slice]:
    """Sort slices along their normal, without the scout that is often stored with a series."""
    geometries = _geometries(slices)
    if not geometries:
        return slices
    usual_steps = np.median(np.array(geometries)[:, 1:], axis=0)
    normal = np.cross(*usual_steps)
    parallel = []
    heights = []
    for each, geometry in zip(slices, geometries, strict=True):
        if np.allclose(geometry[1:], usual_steps, atol=_SAME_STEP_MM):
            parallel.append(each)
            heights.append(geometry[0] @ normal)
    if len(parallel) < max(1, _LEAST_PARALLEL_SHARE * len(slices)):
        raise ScanError("Its slices differ in direction or pixel size, so they make no volume.")
    if (np.diff(heights) < 0).all():
        return parallel  # They are numbered downward, and keep the scanner's order.
    return [parallel[index] for index in np.argsort(heights, kind="stable")]


def placement_of(slices: Sequence[Slice]) -> Placement | None:
    """Where evenly spaced slices lie in the patient. None if one of them doesn't say."""
    geometries = _geometries(slices)
    if not geometries:
        return None
    origin, across, down = geometries[0]
    normal = np.cross(across, down)
    step = normal / np.linalg.norm(normal)
    if len(slices) > 1:
        positions = np.array([geometry[0] for geometry in geometries])
        _check_evenly_spaced(np.abs(np.diff(positions @ step)))
        step = (positions[-1] - origin) / (len(slices) - 1)
    matrix = np.column_stack([across, down, step, origin])
    return Placement.of(matrix, str(slices[0].header.get("FrameOfReferenceUID") or ""))


def _check_evenly_spaced(gaps_mm: Floats) -> None:
    if gaps_mm.min() < _SAME_POSITION_MM:
        raise ScanError(
            "It has several pictures at one position, such as echoes or phases. Export one of them."
        )
    if np.ptp(gaps_mm) > _UNEVEN_SHARE * gaps_mm.min() + _ROUNDING_MM:
        before = int(gaps_mm.argmax())
        raise GapInSeries(
            Message(
                "The series has a gap: slices {before} and {after} are {gap:.1f} mm apart, and "
                "others {usual:.1f} mm. Is a file missing or damaged?",
                before=before,
                after=before + 1,
                gap=float(gaps_mm.max()),
                usual=float(gaps_mm.min()),
            )
        )


def voxels_of(slices: Sequence[Slice]) -> NDArray[np.float32]:
    """Decode the slices of one patient's study, as voxels by slice, row and column."""
    header = slices[0].header
    check_size(header.Columns, header.Rows, len(slices))
    check_voxels(header.Columns * header.Rows * len(slices))
    owners = set()
    for each in slices:
        identity = identity_of(each.header)
        owners.add((identity["patient"], identity["study_uid"]))
    if len(owners) > 1:
        raise ScanError("Its slices belong to different patients or studies.")
    voxels = np.empty((len(slices), header.Rows, header.Columns), np.float32)
    for index, each in enumerate(slices):
        voxels[index] = each.values()
    if header.get("PhotometricInterpretation") == "MONOCHROME1":
        return voxels.max() - voxels
    return voxels
