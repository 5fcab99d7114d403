"""NRRD and NIfTI, as a still, a stack of frames, or a volume that is placed in the patient."""

from __future__ import annotations

import gzip
import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK as sitk
from numpy.typing import NDArray

from obgyn.errors import ScanError
from obgyn.geometry.placement import Placement
from obgyn.scans.calibration import untrusted
from obgyn.scans.scan import MAX_VOXELS, Frames, Scan, check_size
from obgyn.scans.series import slices_last


@contextmanager
def _opened(path: Path, image_io: str) -> Iterator[sitk.ImageFileReader]:
    """A reader that has read the header."""
    reader = sitk.ImageFileReader()
    reader.SetImageIO(image_io)
    reader.SetFileName(str(path))
    try:
        reader.ReadImageInformation()
        if math.prod(reader.GetSize()) * reader.GetNumberOfComponents() > MAX_VOXELS:
            raise ScanError(
                f"The volume is over the limit of {MAX_VOXELS // 10**9} billion voxels."
            )
        yield reader
    except RuntimeError as error:
        raise ScanError(
            f"The file is damaged or cut off: {str(error).strip().splitlines()[-1]}"
        ) from error


def _whole(reader: sitk.ImageFileReader) -> sitk.Image:
    """ITK reads a NIfTI file that is cut off without a word, and leaves the rest blank."""
    if reader.GetImageIO() == "NiftiImageIO":
        bits, start = (int(float(reader.GetMetaData(key))) for key in ("bitpix", "vox_offset"))
        with Path(reader.GetFileName()).open("rb") as file:
            length = (
                gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file
            ).seek(0, os.SEEK_END)
        if length < start + math.prod(reader.GetSize()) * bits // 8:
            raise ScanError("The file is cut off: it ends before its last slice.")
    return reader.Execute()


def _placement(reader: sitk.ImageFileReader) -> Placement | None:
    if (
        reader.GetDimension() != 3
        or min(reader.GetSize()) < 2
        or reader.GetNumberOfComponents() > 1
    ):
        return None
    spacing = np.array(reader.GetSpacing())
    steps = np.reshape(reader.GetDirection(), (3, 3)) * spacing
    return Placement.of(np.column_stack([steps[:, list(slices_last(spacing))], reader.GetOrigin()]))


def placement_in(path: Path, image_io: str) -> Placement | None:
    with _opened(path, image_io) as reader:
        return _placement(reader)


def read_placed(path: Path, image_io: str) -> tuple[NDArray[Any], Placement] | None:
    """Voxels by slice, row and column. None unless it is one grey volume."""
    with _opened(path, image_io) as reader:
        if (placement := _placement(reader)) is None:
            return None
        axes = slices_last(np.array(reader.GetSpacing()))
        check_size(*(reader.GetSize()[axis] for axis in axes))
        return sitk.GetArrayFromImage(_whole(reader)).transpose(
            [2 - axis for axis in reversed(axes)]
        ), placement


def read_volume(path: Path, image_io: str) -> Scan:
    with _opened(path, image_io) as reader:
        width, height, *rest = reader.GetSize()
        check_size(width, height, math.prod(rest))
        image = _whole(reader)
    channels = image.GetNumberOfComponentsPerPixel()
    frames: NDArray[Any] = sitk.GetArrayFromImage(image).reshape(-1, height, width, channels)
    if channels > 4:
        # Slicer saves a sequence with its frames as the components of one volume.
        frames = frames.transpose(3, 0, 1, 2).reshape(-1, height, width)
    why = "An NRRD or NIfTI file's spacing may be a default or a DPI, so it counts only once confirmed."
    return Scan.of(
        Frames.of(frames), str(path), untrusted(image.GetSpacing()[:2], why), stack=len(frames) > 1
    )
