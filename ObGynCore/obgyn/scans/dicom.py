"""DICOM stills and clips."""

from __future__ import annotations

import hashlib
from bisect import bisect_left
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset, dcmread
from pydicom.pixels import apply_color_lut, get_decoder, iter_pixels
from pydicom.uid import EnhancedUSVolumeStorage, ExplicitVRBigEndian, ImplicitVRLittleEndian

from obgyn.errors import MissingPackage, ScanError
from obgyn.geometry.shapes import Pixels
from obgyn.scans.dicom_scale import calibration_of, frame_times_s
from obgyn.scans.scan import Frames, Scan, check_size, cut_short, to_grey

VENDOR_3D_ADVICE = (
    "which can't be read here. On the scanner, export the plane as a 2D DICOM image or clip."
)


def read_header(path: Path) -> Dataset:
    header = dcmread(path, stop_before_pixels=True, force=True)
    if "Rows" not in header or "Columns" not in header:
        if any(
            element.tag.is_private_creator and "KRETZ" in str(element.value) for element in header
        ):
            raise ScanError(f"This is a GE Voluson (Kretz) 3D volume, {VENDOR_3D_ADVICE}")
        kind = getattr(header.get("SOPClassUID"), "name", "")
        if kind[:1].isalpha():
            raise ScanError(
                f"This DICOM file holds no picture: it is a {kind} object, or is cut off."
            )
        raise ScanError("This DICOM file holds no picture: it is cut off.")
    check_size(header.Columns, header.Rows, int(header.get("NumberOfFrames") or 1))
    return header


def read_dicom(path: Path, frames: Frames | None = None) -> Scan:
    """Read a file, or only its header when its `frames` are already decoded."""
    header = read_header(path)
    expected = int(header.get("NumberOfFrames") or 1)
    frames = frames or _frames(path, header, expected)
    return Scan.of(
        frames,
        str(path),
        calibration_of(header),
        times_s=frame_times_s(header, len(frames)),
        **identity_of(header),
        note=cut_short(len(frames), expected),
        stack=expected > 1 and header.get("SOPClassUID") == EnhancedUSVolumeStorage,
    )


def identity_of(header: Dataset) -> dict[str, Any]:
    """Fields of a `Source`."""
    names = {"modality": "Modality", "study_date": "StudyDate", "instance_uid": "SOPInstanceUID"}
    names |= {"study_uid": "StudyInstanceUID", "series_uid": "SeriesInstanceUID"}
    return {field: str(header.get(name) or "") for field, name in names.items()} | {
        "patient": _pseudonym(header)
    }


def _pseudonym(header: Dataset) -> str:
    identity = [
        str(header.get(name) or "") for name in ("PatientID", "PatientName", "PatientBirthDate")
    ]
    return hashlib.sha256("\\".join(identity).encode()).hexdigest()[:24] if identity[0] else ""


def _frames(path: Path, header: Dataset, expected: int) -> Frames:
    syntax = header.file_meta.get("TransferSyntaxUID") or ImplicitVRLittleEndian
    try:
        decoder = get_decoder(
            ImplicitVRLittleEndian if syntax.is_transfer_syntax and syntax.is_deflated else syntax
        )
    except NotImplementedError as error:
        raise ScanError(
            f"Its encoding, {syntax.name}, can't be read. Export it uncompressed or as JPEG."
        ) from error
    if not decoder.is_available:
        raise MissingPackage(f"Its encoding, {syntax.name}, needs the package python-gdcm.")
    grey = _grey_converter(header)
    source: Path | Dataset = path
    if header.preamble is None or syntax.is_deflated:
        # pydicom streams frames only from a plain file with a preamble.
        source = dcmread(path, force=True)
        source.file_meta.TransferSyntaxUID = syntax

    def read_from(start: int) -> Iterator[Pixels]:
        return map(grey, iter_pixels(source, indices=range(start, expected) if start else None))

    frames = Frames(expected, read_from)

    def unreadable(index: int) -> bool:
        try:
            frames[index]
        except ScanError:
            return True
        return False

    if expected > 1 and unreadable(expected - 1):
        return Frames(max(1, bisect_left(range(expected), True, key=unreadable)), read_from)
    return frames


def _grey_converter(header: Dataset) -> Callable[[NDArray[Any]], Pixels]:
    photometric = header.get("PhotometricInterpretation")
    if photometric == "MONOCHROME1":
        return lambda pixels: 255 - to_grey(pixels)
    if photometric != "PALETTE COLOR":
        return to_grey
    palette = apply_color_lut(
        np.arange(2**header.BitsAllocated, dtype=f"uint{header.BitsAllocated}")[None], header
    )
    if (
        palette.dtype == np.uint16
        and header.file_meta.get("TransferSyntaxUID") == ExplicitVRBigEndian
    ):
        palette = palette.byteswap()  # pydicom reads every palette as little-endian.
    greys = to_grey((palette >> 8 if palette.max() > 255 else palette).astype(np.uint8))[0]
    return lambda pixels: greys[pixels]
