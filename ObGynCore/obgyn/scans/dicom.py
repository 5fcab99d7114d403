"""DICOM stills and clips."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset, dcmread
from pydicom.pixels import apply_color_lut, get_decoder, iter_pixels
from pydicom.uid import UID, EnhancedUSVolumeStorage, ExplicitVRBigEndian, ImplicitVRLittleEndian

from obgyn.errors import ScanError
from obgyn.geometry.shapes import Pixels
from obgyn.messages import Message
from obgyn.scans.dicom_scale import calibration_of, frame_times_s, has_trace
from obgyn.scans.formats import KRETZ_VOLUME, vendor_volume_refusal
from obgyn.scans.jpeg import plugin_for
from obgyn.scans.patients import is_placeholder, patient_hash
from obgyn.scans.scan import Frames, Scan, check_size, cut_short, to_grey


def read_header(path: Path) -> Dataset:
    """The header of a DICOM picture. Any other DICOM file is a `ScanError` that says what it is."""
    header = dcmread(path, stop_before_pixels=True, force=True)
    if "Rows" not in header or "Columns" not in header:
        raise ScanError(_why_no_picture(header))
    check_size(header.Columns, header.Rows, frame_count(header))
    return header


def _why_no_picture(header: Dataset) -> Message:
    for element in header:
        if element.tag.is_private_creator and "KRETZ" in str(element.value):
            return vendor_volume_refusal(KRETZ_VOLUME)
    # A class that pydicom doesn't know is named by its digits.
    kind = getattr(header.get("SOPClassUID"), "name", "")
    if kind[:1].isalpha():
        return Message(
            "This DICOM file holds no picture: it is a {kind} object, or is cut off.", kind=kind
        )
    return Message("This DICOM file holds no picture: it is cut off.")


def frame_count(header: Dataset) -> int:
    """How many frames a header announces."""
    return int(header.get("NumberOfFrames") or 1)


def read_dicom(path: Path) -> Scan:
    """Read a still or a clip."""
    header = read_header(path)
    expected = frame_count(header)
    frames = _frames(path, header)
    return Scan.of(
        frames,
        str(path),
        calibration_of(header),
        times_s=frame_times_s(header, len(frames)),
        note=cut_short(len(frames), expected),
        stack=expected > 1 and header.get("SOPClassUID") == EnhancedUSVolumeStorage,
        has_trace=has_trace(header),
        **identity_of(header),
    )


def identity_of(header: Dataset) -> dict[str, Any]:
    """The fields of a `Source` that say which picture of which patient it is."""
    patient_id = _text(header, "PatientID")
    return {
        "modality": _text(header, "Modality"),
        "study_date": _text(header, "StudyDate"),
        "last_period": _text(header, "LastMenstrualDate"),
        "instance_uid": _text(header, "SOPInstanceUID"),
        "study_uid": _text(header, "StudyInstanceUID"),
        "series_uid": _text(header, "SeriesInstanceUID"),
        "patient": patient_hash(
            patient_id, _text(header, "PatientName"), _text(header, "PatientBirthDate")
        ),
        "is_anonymous": is_placeholder(patient_id),
    }


def _text(header: Dataset, keyword: str) -> str:
    return str(header.get(keyword) or "")


def _frames(path: Path, header: Dataset) -> Frames:
    """The frames that can be decoded, which are fewer than announced in a file that is cut off."""
    expected = frame_count(header)
    syntax = _transfer_syntax(header)
    plugin = decoding_plugin(header)
    grey = _grey_converter(header)
    source: Path | Dataset = path
    if header.preamble is None or syntax.is_deflated:
        # pydicom streams frames only from a plain file with a preamble.
        source = dcmread(path, force=True)
        source.file_meta.TransferSyntaxUID = syntax

    def read_from(start: int) -> Iterator[Pixels]:
        indices = range(start, expected) if start else None
        return map(grey, iter_pixels(source, indices=indices, decoding_plugin=plugin))

    frames = Frames(expected, read_from)

    def is_unreadable(index: int) -> bool:
        try:
            frames[index]
        except ScanError:
            return True
        return False

    if expected > 1 and is_unreadable(expected - 1):
        readable = bisect_left(range(expected), True, key=is_unreadable)
        return Frames(max(1, readable), read_from)
    return frames


def _transfer_syntax(header: Dataset) -> UID:
    return UID(header.file_meta.get("TransferSyntaxUID") or ImplicitVRLittleEndian)


def decoding_plugin(header: Dataset) -> str:
    """The plugin that pydicom is to decode a file with. Raises `ScanError` if there is none."""
    syntax = _transfer_syntax(header)
    if syntax.is_transfer_syntax and syntax.is_deflated:
        return ""  # Once inflated, its pixels are plain.
    try:
        get_decoder(syntax)
    except NotImplementedError as error:
        raise ScanError(
            Message(
                "Its encoding, {name}, can't be read. Export it uncompressed or as JPEG.",
                name=syntax.name,
            )
        ) from error
    return plugin_for(syntax)


def _grey_converter(header: Dataset) -> Callable[[NDArray[Any]], Pixels]:
    photometric = header.get("PhotometricInterpretation")
    if photometric == "MONOCHROME1":
        return _inverted_grey
    if photometric == "PALETTE COLOR":
        return _palette_greys(header).__getitem__
    return to_grey


def _inverted_grey(pixels: NDArray[Any]) -> Pixels:
    return 255 - to_grey(pixels)


def _palette_greys(header: Dataset) -> Pixels:
    """The grey of each value that a pixel can have."""
    bits = header.BitsAllocated
    every_value = np.arange(2**bits, dtype=f"uint{bits}")
    palette = apply_color_lut(every_value[None], header)
    is_big_endian = header.file_meta.get("TransferSyntaxUID") == ExplicitVRBigEndian
    if palette.dtype == np.uint16 and is_big_endian:
        palette = palette.byteswap()  # pydicom reads every palette as little-endian.
    if palette.max() > 255:
        palette = palette >> 8
    return to_grey(palette.astype(np.uint8))[0]
