"""Tell a file's kind. Slicer asks this as it starts, so it imports nothing heavy."""

from __future__ import annotations

import re
from pathlib import Path

PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp")
VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm")
SUFFIXES = (
    ".dcm",
    ".dicom",
    ".ima",
    ".nrrd",
    ".nhdr",
    ".nii",
    ".nii.gz",
    ".vol",
    ".mvl",
    *PICTURE_SUFFIXES,
    *VIDEO_SUFFIXES,
)

_SIGNATURES = {
    "dicom": rb".{128}DICM|[\x02\x08]\x00[\x00-\x18]\x00(UL|CS|UI|OB|..\x00\x00)",
    "picture": rb"\x89PNG|\xff\xd8\xff|II[*+]\x00|MM\x00[*+]|BM.{4}\x00{4}",
    "NrrdImageIO": rb"NRRD",
    "NiftiImageIO": rb".{344}n\+1",
    "mov": rb".{4}(ftyp|moov|mdat|wide)",
    "avi": rb"RIFF.{4}AVI",
    "matroska": rb"\x1a\x45\xdf\xa3",
    "kretz": rb"KRETZFILE",
}


def format_of(path: Path) -> str | None:
    if path.name.lower().endswith(".nii.gz"):
        return "NiftiImageIO"
    with path.open("rb") as file:
        start = file.read(348)
    return next(
        (name for name, signature in _SIGNATURES.items() if re.match(signature, start, re.DOTALL)),
        None,
    )
