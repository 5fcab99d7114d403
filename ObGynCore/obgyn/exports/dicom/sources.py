"""The DICOM images behind a case, which a report refers to and takes its patient from."""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from pathlib import Path

from pydicom import Dataset

from obgyn.cases.case import Case
from obgyn.errors import NoReport, ObGynError
from obgyn.messages import Message
from obgyn.scans.dicom import read_header
from obgyn.scans.dicom_series import slices_of
from obgyn.scans.folders import scans_in
from obgyn.scans.read import reading
from obgyn.scans.scan import Source

# This one quotes the patient's name, which no log may hold.
warnings.filterwarnings("ignore", "The string .* is unlikely to represent the intended person name")

_MAY_BE_EMPTY = (
    "PatientID",
    "PatientName",
    "PatientBirthDate",
    "PatientSex",
    "AccessionNumber",
    "StudyID",
    "StudyDate",
    "StudyTime",
)
"""A report must have these elements, and some scanners leave them out."""


@dataclass(frozen=True, eq=False)
class Instance:
    """One frame of a DICOM image."""

    header: Dataset
    frame_number: int | None
    """DICOM's, from 1. None for an image that has only one."""

    @classmethod
    def of(cls, header: Dataset, frame: int) -> Instance:
        """From our own frame number, which starts at 0."""
        return cls(header, frame + 1 if "NumberOfFrames" in header else None)


def instances_of(case: Case) -> list[Instance]:
    """One for each frame, a second series' included. Raises `NoReport` if they can't be read."""
    instances = _instances(case.source)
    if case.source.partner:
        instances += _instances(case.source.partner)
    return instances


def _instances(source: Source) -> list[Instance]:
    path = Path(source.file)
    if not (source.instance_uid and source.study_uid):
        raise NoReport(
            Message(
                "{file} isn't a DICOM image, so a DICOM report would have no patient, "
                "study or image to refer to.",
                file=path.name,
            )
        )
    try:
        with reading(path):
            instances = _read(path, source.modality)
    except ObGynError as error:
        message = Message(
            "A DICOM report needs the header of {file}. {error}", file=path.name, error=error
        )
        raise NoReport(message) from error
    too_few = len(instances) < source.frames
    if too_few or instances[0].header.get("SOPInstanceUID") != source.instance_uid:
        raise NoReport(
            Message(
                "{file} doesn't hold the images that were measured. "
                "Open them from their own folder.",
                file=path.name,
            )
        )
    headers = {id(instance.header): instance.header for instance in instances}
    for header in headers.values():
        header.decode()
        for name in _MAY_BE_EMPTY:
            header.setdefault(name, None)
    return instances[: source.frames]


def _read(path: Path, modality: str) -> list[Instance]:
    if modality == "MR":
        return [Instance.of(found.header, found.frame) for found in slices_of(path)]
    instances = []
    for file in scans_in(path) if path.is_dir() else [path]:
        header = read_header(file)
        for frame in range(int(header.get("NumberOfFrames") or 1)):
            instances.append(Instance.of(header, frame))
    return instances
