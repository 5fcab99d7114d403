"""The DICOM images behind a case, which a report refers to and takes its patient from."""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from pathlib import Path

from pydicom import Dataset

from obgyn.cases.case import Case
from obgyn.errors import NoReport, ObGynError
from obgyn.scans.dicom import read_header
from obgyn.scans.dicom_series import slices_of
from obgyn.scans.folders import scans_in
from obgyn.scans.read import reading
from obgyn.scans.scan import Source

# This one quotes the patient's name, which no log may hold.
warnings.filterwarnings("ignore", "The string .* is unlikely to represent the intended person name")
_MAY_BE_EMPTY = (
    *("PatientID", "PatientName", "PatientBirthDate", "PatientSex"),
    *("AccessionNumber", "StudyID", "StudyDate", "StudyTime"),
)


@dataclass(frozen=True, eq=False)
class Instance:
    header: Dataset
    frame_number: int | None
    """DICOM's, from 1. None for an image that has only one."""


def _instances(source: Source) -> list[Instance]:
    path = Path(source.file)
    if not (source.instance_uid and source.study_uid):
        raise NoReport(
            f"{path.name} isn't a DICOM image, so a DICOM report would have no patient, study or image to refer to."
        )
    try:
        with reading(path):
            if source.modality == "MR":
                found = [(each.header, each.frame) for each in slices_of(path)]
            else:
                headers = list(map(read_header, scans_in(path) if path.is_dir() else [path]))
                found = [
                    (each, frame)
                    for each in headers
                    for frame in range(int(each.get("NumberOfFrames") or 1))
                ]
    except ObGynError as error:
        raise NoReport(f"A DICOM report needs the header of {path.name}. {error}") from error
    if len(found) < source.frames or found[0][0].get("SOPInstanceUID") != source.instance_uid:
        raise NoReport(
            f"{path.name} doesn't hold the images that were measured. Open them from their own folder."
        )
    for header in {id(header): header for header, _ in found}.values():
        header.decode()
        for name in _MAY_BE_EMPTY:
            header.setdefault(name, None)
    return [
        Instance(header, frame + 1 if "NumberOfFrames" in header else None)
        for header, frame in found[: source.frames]
    ]


def instances_of(case: Case) -> list[Instance]:
    """One for each frame."""
    return [
        each
        for source in (case.source, case.source.partner)
        if source
        for each in _instances(source)
    ]
