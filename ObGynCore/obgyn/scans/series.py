"""MR volumes, with their place in the patient: DICOM series, NIfTI and NRRD."""

from __future__ import annotations

import hashlib
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from obgyn.errors import ScanError
from obgyn.geometry.placement import Placement
from obgyn.geometry.shapes import Pixels
from obgyn.scans.calibration import Calibration, plausible
from obgyn.scans.formats import format_of
from obgyn.scans.read import read_scan, reading
from obgyn.scans.scan import Frames, Scan, Source

_THICK = 1.5


def window_of(voxels: NDArray[Any]) -> list[float]:
    """One window for all slices, which a few bright voxels don't darken."""
    sample = np.nan_to_num(voxels[:, ::4, ::4].astype(np.float32), posinf=0, neginf=0)
    return list(np.percentile(sample, [0.1, 99.8]).tolist())


def windowed(voxels: NDArray[Any]) -> NDArray[np.uint8]:
    if voxels.dtype == np.uint8:
        return voxels
    low, high = window_of(voxels)

    def grey(plane: NDArray[Any]) -> Pixels:
        scaled = (np.nan_to_num(plane.astype(np.float32), posinf=0, neginf=0) - low) * (
            255 / ((high - low) or 1)
        )
        return np.asarray(scaled.clip(0, 255).round(), np.uint8)

    return np.array([grey(plane) for plane in voxels])


def slices_last(spacing: NDArray[Any]) -> tuple[int, int, int]:
    """The axes that are columns, rows and slices. A converter may have turned thick slices onto another axis."""
    thick = int(np.argmax(spacing)) if max(spacing) > _THICK * spacing[2] else 2
    first, second = (axis for axis in range(3) if axis != thick)
    return first, second, thick


def volume_scan(voxels: NDArray[Any], placement: Placement, file: str, **identity: Any) -> Scan:
    """`voxels` is indexed by slice, row and column."""
    grey, matrix = np.ascontiguousarray(windowed(voxels)), placement.matrix[:3, :3]
    source = Source(
        file,
        (grey.shape[2], grey.shape[1]),
        len(grey),
        hashlib.sha256(grey.data).hexdigest(),
        **identity,
    )
    if not identity.get("modality") and np.array_equal(np.abs(matrix), np.eye(3)):
        why = "Its voxels are exactly 1 mm and square to the axes, which is what a converter writes when it doesn't know."
        return Scan(
            Frames.of(grey),
            replace(source, stack=True),
            Calibration(offered=(1.0, 1.0), note=why),
            voxels,
        )
    if not plausible(placement.pixel) or placement.pitch_mm > 30:
        raise ScanError(
            "Its voxels are {:.4g} × {:.4g} × {:.4g} mm, which no MR has.".format(
                *placement.pixel, placement.pitch_mm
            )
        )
    if abs(np.dot(placement.across, placement.down)) > 1e-3 * np.prod(placement.pixel):
        raise ScanError("Its rows and columns aren't at right angles. Resample it first.")
    calibration = Calibration.uniform(placement.pixel, "header")
    return Scan(
        Frames.of(grey),
        replace(source, placement=placement, stack=len(grey) > 1),
        calibration,
        voxels,
    )


def open_series(path: Path) -> Scan:
    """A volume, the DICOM series that a file or a folder belongs to, or else a single picture."""
    with reading(path):
        kind = "dicom" if path.is_dir() else format_of(path)
        if kind == "dicom":
            from obgyn.scans.dicom_series import read_dicom_series

            return read_dicom_series(path)
        if kind in ("NrrdImageIO", "NiftiImageIO"):
            from obgyn.scans.volumes import read_placed

            if placed := read_placed(path, kind):
                return volume_scan(*placed, str(path))
    return read_scan(path)


def paired(sagittal: Scan, axial: Scan) -> Scan:
    """One scan, whose frames are the sagittal slices and then the axial ones."""
    one, other = sagittal.source, axial.source
    names = f"{Path(other.file).name} and {Path(one.file).name}"
    for source in (one, other):
        if source.modality not in ("", "MR"):
            raise ScanError(f"{Path(source.file).name} is {source.modality}, not MR.")
    if one.patient and other.patient and one.patient != other.patient:
        raise ScanError(
            f"{names} belong to different patients, so they can't be measured together."
        )
    if one.study_uid and other.study_uid and one.study_uid != other.study_uid:
        raise ScanError(f"{names} are from different studies, so they can't be measured together.")
    if one.placement is None or other.placement is None:
        raise ScanError(f"{names} can't be matched: one doesn't say where it lies in the patient.")
    if (one.placement.plane, other.placement.plane) != ("sagittal", "axial"):
        raise ScanError(
            f"{names} are {other.placement.plane} and {one.placement.plane}, not axial and sagittal."
        )
    return replace(sagittal, source=replace(one, partner=other), partner=axial)
