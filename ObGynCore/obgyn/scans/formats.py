"""Tell a file's kind. Slicer asks this as it starts, so it imports nothing heavy."""

from __future__ import annotations

import re
from pathlib import Path

from obgyn.messages import Message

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

VOLUME_FORMATS = ("NrrdImageIO", "NiftiImageIO")
"""Named as SimpleITK names their readers."""
VIDEO_FORMATS = ("mov", "avi", "matroska")
"""Named as FFmpeg names their containers."""
KRETZ_VOLUME = "GE Voluson (Kretz)"
SAMSUNG_VOLUME = "Samsung MVL"
DICOM_PREAMBLE_BYTES = 128
GZIP_SIGNATURE = b"\x1f\x8b"

_SIGNATURE_BYTES = 348
"""NIfTI's signature, which lies furthest in, ends here."""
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
    """The format that a file's first bytes show, or None if it is no scan's."""
    if path.name.lower().endswith(".nii.gz"):
        return "NiftiImageIO"
    with path.open("rb") as file:
        start = file.read(_SIGNATURE_BYTES)
    for name, signature in _SIGNATURES.items():
        if re.match(signature, start, re.DOTALL):
            return name
    return None


def vendor_volume_refusal(kind: str) -> Message:
    """What to say of a 3D volume in a scanner's own format."""
    return Message(
        "This is a {kind} 3D volume, which can't be read here. On the scanner, export the plane as "
        "a 2D DICOM image or clip.",
        kind=kind,
    )
