"""Whose a scan is, in words."""

from __future__ import annotations

from pathlib import Path

from obgyn.files import printable
from obgyn.messages import Message, joined
from obgyn.scans.particulars import particulars_of
from obgyn.scans.scan import Source


def identity_of(source: Source) -> str:
    """The patient and the study's date. A picture has only its file's name."""
    particulars = particulars_of(source)
    if particulars is None:
        return Message("{file} (no patient is named)", file=printable(Path(source.file).name))
    said = [particulars.name or Message("No name")]
    if particulars.patient_id:
        said.append(Message("ID {id}", id=particulars.patient_id))
    said.append(particulars.study_date)
    return joined(said, " · ")
