"""NRRD and NIfTI, as a still or a stack of frames."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Any

import SimpleITK as sitk
from numpy.typing import NDArray

from obgyn.errors import ScanError
from obgyn.scans.calibration import untrusted
from obgyn.scans.scan import Frames, Scan, check_size

MAX_VOXELS = 2 * 10**9


def read_volume(path: Path, image_io: str) -> Scan:
    reader = sitk.ImageFileReader()
    reader.SetImageIO(image_io)
    reader.SetFileName(str(path))
    try:
        reader.ReadImageInformation()
        width, height, *rest = reader.GetSize()
        check_size(width, height, math.prod(rest))
        if width * height * math.prod(rest) * reader.GetNumberOfComponents() > MAX_VOXELS:
            raise ScanError(f"The volume is over the limit of {MAX_VOXELS // 10**9} billion voxels.")
        image = reader.Execute()
    except RuntimeError as error:
        raise ScanError(f"The file is damaged or cut off: {str(error).strip().splitlines()[-1]}") from error
    channels = image.GetNumberOfComponentsPerPixel()
    frames: NDArray[Any] = sitk.GetArrayFromImage(image).reshape(-1, height, width, channels)
    if channels > 4:
        # Slicer saves a sequence with its frames as the components of one volume.
        frames = frames.transpose(3, 0, 1, 2).reshape(-1, height, width)
    why = "An NRRD or NIfTI file's spacing may be a default or a DPI, so it counts only once confirmed."
    return Scan.of(Frames.of(frames), str(path), untrusted(image.GetSpacing()[:2], why), stack=len(frames) > 1)
