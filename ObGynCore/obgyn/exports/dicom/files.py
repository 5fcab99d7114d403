"""What our SRs and SEGs share."""

from __future__ import annotations

import io
from pathlib import Path

from pydicom import Dataset

from obgyn.exports.dicom.codes import LONGEST_STRING, PRIVATE
from obgyn.files import replacing

MAKER = "ObGynBiometry"
SR_SERIES_NUMBER = 9000
SEG_SERIES_NUMBER = 9001
_NO_SEPARATORS = str.maketrans("^=\\", "   ")


def person_name(reader: str) -> str:
    """A name that was typed as one piece, in which DICOM's separators have no place."""
    plain = reader.translate(_NO_SEPARATORS)
    fitting = plain.encode()[: LONGEST_STRING - 2].decode(errors="ignore")
    return f"{fitting}^"


def save(dataset: Dataset, path: Path) -> None:
    """Write a file in UTF-8, with our private coding scheme declared."""
    scheme = Dataset()
    scheme.CodingSchemeDesignator = PRIVATE
    scheme.CodingSchemeName = f"{MAKER}'s own codes"
    dataset.CodingSchemeIdentificationSequence = [scheme]
    dataset.SpecificCharacterSet = "ISO_IR 192"
    # In memory first, as pydicom would put its traceback into the message of a full disk.
    content = io.BytesIO()
    dataset.save_as(content, enforce_file_format=True)
    with replacing(path) as draft:
        draft.write_bytes(content.getvalue())
