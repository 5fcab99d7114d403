"""Find the scans of a case file or an SR again."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from obgyn.cases.case import Case, Details
from obgyn.errors import DocumentError
from obgyn.progress import Progress
from obgyn.scans.folders import scans_in, walk
from obgyn.scans.formats import format_of
from obgyn.scans.scan import Source
from obgyn.tasks.registry import TASKS
from obgyn_slicer import desktop
from obgyn_slicer.loading import Decoded

_MOST_FILES_SEARCHED = 2000


def is_stored_work(path: Path) -> bool:
    if path.suffix.lower() == ".json":
        return True
    if not path.is_file() or format_of(path) != "dicom":
        return False
    with path.open("rb") as file:
        return b"1.2.840.10008.5.1.4.1.1.88." in file.read(300)


@dataclass(frozen=True)
class Work:
    cases: list[tuple[Case, Decoded | None]]
    """Each with its scan, if that is still where it was."""
    details: Details
    """Those of their examination."""


def reader_of(path: Path) -> Callable[[Progress], Work]:
    """What reads a case file or an SR with its scans, on any thread."""
    report = None if path.suffix.lower() == ".json" else _report(path)

    def read(progress: Progress) -> Work:
        cases, details = report or ([Case.load(path)], {})
        return Work([(case, _scan_of(case, progress)) for case in cases], details)

    return read


def _scan_of(case: Case, progress: Progress) -> Decoded | None:
    if case.task not in TASKS or not Path(case.source.file).exists():
        return None
    scan = TASKS[case.task].open(case.source.input())
    if not case.source.same_scan(scan.source):
        raise DocumentError(
            f"{Path(case.source.file).name} is no longer the scan that this case was made on."
        )
    case.to_json()  # So that storing it won't hold the window.
    return Decoded.of(scan, progress)


def _report(path: Path) -> tuple[list[Case], Details]:
    """An SR holds no paths, so its images are found by their UIDs."""
    from obgyn.exports.dicom.payload import Payload

    payload = Payload.read(path)
    sources = [
        each for case in payload.cases for each in (case.source, case.source.partner) if each
    ]
    files = {each.instance_uid: desktop.file_for_instance(each.instance_uid) for each in sources}
    if not all(files.values()):
        files = _near(path) | {uid: file for uid, file in files.items() if file}

    def found(source: Source) -> Source:
        file = files.get(source.instance_uid) or f"the image {source.instance_uid}"
        return replace(source, file=file, partner=source.partner and found(source.partner))

    return [replace(case, source=found(case.source)) for case in payload.cases], payload.details


def _near(path: Path) -> dict[str, str]:
    """Where the cases beside an SR say that their scans are, and the images in its own folder."""
    from obgyn.scans.dicom_series import dicom_headers

    beside = [
        Case.load(each).source
        for each in islice(path.parent.glob("[!.]*.case.json"), _MOST_FILES_SEARCHED)
    ]
    named = {
        each.instance_uid: each.file
        for source in beside
        for each in (source, source.partner)
        if each
    }
    scans = list(
        islice(
            (file for folder in walk(path.parent) for file in scans_in(folder)),
            _MOST_FILES_SEARCHED,
        )
    )
    return {
        str(header.get("SOPInstanceUID")): str(file) for file, header in dicom_headers(scans)
    } | named
