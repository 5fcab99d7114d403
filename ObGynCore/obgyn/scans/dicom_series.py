"""A DICOM MR series, from one file a slice or from one enhanced file."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from pydicom import Dataset
from pydicom.pixels import pixel_array

from obgyn.errors import GapInSeries, ObGynError, ScanError
from obgyn.geometry.placement import Placement
from obgyn.geometry.shapes import Floats
from obgyn.scans.dicom import identity_of, read_dicom, read_header
from obgyn.scans.folders import scans_in
from obgyn.scans.formats import format_of
from obgyn.scans.read import reading
from obgyn.scans.scan import MAX_VOXELS, Scan, check_size
from obgyn.scans.series import volume_scan

_UNEVEN = 0.05


@dataclass(frozen=True, eq=False)
class Slice:
    path: Path
    header: Dataset
    frame: int

    def value(self, group: str, name: str) -> Any:
        """An enhanced file keeps a frame's attributes in its own groups, or in the shared ones."""
        own = list(self.header.get("PerFrameFunctionalGroupsSequence") or ())[
            self.frame : self.frame + 1
        ]
        groups = (*own, *(self.header.get("SharedFunctionalGroupsSequence") or ()))
        holders = [*(item for each in groups for item in each.get(group) or ()), self.header]
        return next((holder.get(name) for holder in holders if holder.get(name) is not None), None)

    def geometry(self) -> Floats | None:
        """Rows: the first pixel's position, and the steps to the next column and row."""
        position = self.value("PlanePositionSequence", "ImagePositionPatient")
        cosines = self.value("PlaneOrientationSequence", "ImageOrientationPatient")
        spacing = self.value("PixelMeasuresSequence", "PixelSpacing")
        if not (position and cosines and spacing):
            return None
        steps = np.array(cosines, float).reshape(2, 3) * np.array(spacing, float)[::-1, None]
        return np.vstack([np.array(position, float), steps])


def dicom_headers(paths: Sequence[Path]) -> Iterator[tuple[Path, Dataset]]:
    """Of the files that are DICOM pictures. A damaged slice shows as a gap."""
    for path in paths:
        with suppress(ObGynError), reading(path):
            if format_of(path) == "dicom":
                yield path, read_header(path)


def series_key(path: Path, header: Dataset) -> str:
    """An enhanced file is a whole volume."""
    several = int(header.get("NumberOfFrames") or 1) > 1
    return str(path) if several else str(header.get("SeriesInstanceUID") or path)


def slices_of(path: Path) -> list[Slice]:
    """The slices of the series that a file belongs to, or of the one series in a folder, in order."""
    files = [] if path.is_dir() else [(path, read_header(path))]
    if not files or series_key(*files[0]) != str(path):
        beside = list(dicom_headers(scans_in(path if path.is_dir() else path.parent)))
        keys = {series_key(*each) for each in files or beside}
        if len(keys) != 1:
            raise ScanError(
                f"The folder holds {len(keys)} DICOM series. Name a file of the one to open."
            )
        files = [each for each in beside if series_key(*each) in keys] or files
    # A slice that was copied twice counts once.
    files = list(
        {header.get("SOPInstanceUID") or file: (file, header) for file, header in files}.values()
    )
    files.sort(key=lambda each: int(each[1].get("InstanceNumber") or 0))
    slices = [
        Slice(file, header, n)
        for file, header in files
        for n in range(int(header.get("NumberOfFrames") or 1))
    ]
    geometries = [each.geometry() for each in slices]
    placed = [each for each in geometries if each is not None]
    if len(placed) < len(slices):
        return slices
    # A scout picture in another direction is often stored with a series.
    usual = np.median([each[1:] for each in placed], axis=0)
    kept = [n for n, each in enumerate(placed) if np.allclose(each[1:], usual, atol=1e-3)]
    if len(kept) < max(1, 0.8 * len(placed)):
        raise ScanError("Its slices differ in direction or pixel size, so they make no volume.")
    heights = np.array([placed[n][0] @ np.cross(*usual) for n in kept])
    order = np.argsort(-heights if (np.diff(heights) < 0).all() else heights, kind="stable")
    return [slices[kept[n]] for n in order]


def placement_of(slices: Sequence[Slice]) -> Placement | None:
    geometries = [geometry for each in slices if (geometry := each.geometry()) is not None]
    if len(geometries) < len(slices):
        return None
    origin, across, down = geometries[0]
    step = np.cross(across, down) / np.linalg.norm(np.cross(across, down))
    if len(slices) > 1:
        positions = np.array([each[0] for each in geometries])
        gaps = np.abs(np.diff(positions @ step))
        if gaps.min() < 0.01:
            raise ScanError(
                "It has several pictures at one position, such as echoes or phases. Export one of them."
            )
        if np.ptp(gaps) > _UNEVEN * gaps.min() + 0.02:
            after = int(gaps.argmax())
            raise GapInSeries(
                f"The series has a gap: slices {after} and {after + 1} are {gaps.max():.1f} mm apart, and others "
                f"{gaps.min():.1f} mm. Is a file missing or damaged?"
            )
        step = (positions[-1] - origin) / (len(slices) - 1)
    matrix = np.column_stack([across, down, step, origin])
    return Placement.of(matrix, str(slices[0].header.get("FrameOfReferenceUID") or ""))


def read_dicom_series(path: Path) -> Scan:
    if path.is_file() and read_header(path).get("Modality") != "MR":
        return read_dicom(path)
    slices = slices_of(path)
    header = slices[0].header
    placement = placement_of(slices) if header.get("Modality") == "MR" else None
    if placement is None:
        if len(slices) > 1 and header.get("Modality") == "MR":
            raise ScanError("Its slices don't say where they lie in the patient.")
        return read_dicom(slices[0].path)
    check_size(header.Columns, header.Rows, len(slices))
    if header.Columns * header.Rows * len(slices) > MAX_VOXELS:
        raise ScanError(f"The volume is over the limit of {MAX_VOXELS // 10**9} billion voxels.")
    if (
        len(
            {
                tuple(identity_of(each.header)[key] for key in ("patient", "study_uid"))
                for each in slices
            }
        )
        > 1
    ):
        raise ScanError("Its slices belong to different patients or studies.")
    voxels = np.empty((len(slices), header.Rows, header.Columns), np.float32)
    for plane, each in zip(voxels, slices, strict=True):
        slope, intercept = (
            each.value("PixelValueTransformationSequence", f"Rescale{n}")
            for n in ("Slope", "Intercept")
        )
        pixels = pixel_array(each.path, index=each.frame)
        plane[:] = (pixels.mean(axis=2) if pixels.ndim == 3 else pixels) * float(
            slope or 1
        ) + float(intercept or 0)
    if header.get("PhotometricInterpretation") == "MONOCHROME1":
        voxels = voxels.max() - voxels
    return volume_scan(voxels, placement, str(path), **identity_of(header))
