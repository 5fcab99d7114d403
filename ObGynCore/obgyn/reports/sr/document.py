"""A report as a Comprehensive SR in its source's study."""

from __future__ import annotations

from contextlib import suppress
from copy import deepcopy
from pathlib import Path

from highdicom import sr
from pydicom import Dataset, dcmread
from pydicom.errors import InvalidDicomError
from pydicom.uid import generate_uid

from obgyn import __version__
from obgyn.errors import NoReport
from obgyn.exports.dicom.payload import Payload
from obgyn.files import replacing
from obgyn.reports.report import Report, is_obstetric
from obgyn.reports.sr.codes import PRIVATE
from obgyn.reports.sr.general import general_content
from obgyn.reports.sr.items import MAKER, Items, person_name
from obgyn.reports.sr.obstetric import obstetric_content

SERIES_NUMBER = 9000


def finish(dataset: Dataset, path: Path) -> None:
    """What our DICOM files share."""
    scheme = Dataset()
    scheme.CodingSchemeDesignator, scheme.CodingSchemeName = PRIVATE, f"{MAKER}'s own codes"
    dataset.CodingSchemeIdentificationSequence, dataset.SpecificCharacterSet = (
        [scheme],
        "ISO_IR 192",
    )
    with replacing(path) as draft:
        dataset.save_as(draft, enforce_file_format=True)


def _earlier(path: Path, study: str) -> Dataset | None:
    with suppress(OSError, InvalidDicomError, EOFError):
        found = dcmread(
            path,
            specific_tags=[
                "SOPClassUID",
                "SOPInstanceUID",
                "SeriesInstanceUID",
                "StudyInstanceUID",
            ],
        )
        return found if len(found) >= 4 and found.get("StudyInstanceUID") == study else None
    return None


def write_sr(report: Report, path: Path) -> None:
    """A report that replaces another names it as its predecessor."""
    items, payload, first = Items(report), Payload.of(report.cases, report.details), report.cases[0]
    uid = payload.uid([(row.measurement.name, row.measurement.value) for row in report.rows])
    earlier = _earlier(path, first.source.study_uid)
    if earlier and earlier.SOPInstanceUID == uid:
        return
    try:
        content = obstetric_content(items) if is_obstetric(first) else general_content(items)
        evidence = list(items.evidence.values())
        document = sr.ComprehensiveSR(
            evidence,
            content,
            generate_uid(entropy_srcs=[first.source.study_uid, MAKER, "SR"]),
            SERIES_NUMBER,
            uid,
            1,
            MAKER,
            is_complete=True,
            is_final=report.approved,
            is_verified=report.approved,
            verifying_observer_name=person_name(report.readers[0]) if report.approved else None,
            verifying_organization=str(evidence[0].get("InstitutionName") or "Not recorded"),
            previous_versions=[earlier] if earlier else None,
            series_description=f"{MAKER} measurements",
            software_versions=__version__,
        )
    except (ValueError, AttributeError) as error:
        raise NoReport(
            f"The scan's DICOM header has a value that no report may carry: {error}"
        ) from error
    if report.approved:
        (model,) = document.VerifyingObserverSequence
        document.VerifyingObserverSequence = [deepcopy(model) for _ in report.readers]
        for observer, reader in zip(
            document.VerifyingObserverSequence, report.readers, strict=True
        ):
            observer.VerifyingObserverName = person_name(reader)
            if decided := max(
                case.decided_at for case in report.cases if case.reader in (reader, "")
            ):
                observer.VerificationDateTime = (
                    decided.replace("-", "").replace("T", "").replace(":", "")
                )
    payload.put_into(document)
    finish(document, path)
