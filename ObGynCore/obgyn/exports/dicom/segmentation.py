"""The pelvic floor's outlines as a DICOM SEG."""

from __future__ import annotations

from copy import deepcopy
from pathlib import Path

import numpy as np
from highdicom import AlgorithmIdentificationSequence, seg
from highdicom.color import CIELabColor
from pydicom import Dataset
from pydicom.sr.coding import Code
from pydicom.tag import Tag
from pydicom.uid import UltrasoundImageStorage, generate_uid

from obgyn import __version__
from obgyn.cases.case import Case
from obgyn.errors import NoReport
from obgyn.exports.dicom.payload import Payload
from obgyn.exports.dicom.sources import Instance, instances_of
from obgyn.exports.pictures import mask
from obgyn.reports.sr import codes
from obgyn.reports.sr.document import SERIES_NUMBER, finish
from obgyn.reports.sr.items import MAKER, person_name
from obgyn.tasks.registry import TASKS

_MOST_PIXELS = 40_000_000
"""A SEG has a bit for each pixel of each organ on each frame, so a long clip's would take gigabytes."""
_ORGANS = {
    name: Code(value, "SCT", meaning)
    for name, (value, meaning) in {
        "pubis": ("82561000", "Symphysis pubis"),
        "urethra": ("13648007", "Urethra"),
        "bladder": ("89837001", "Bladder"),
        "uterus": ("35039007", "Uterus"),
        "vagina": ("76784001", "Vagina"),
        "anus": ("53505006", "Anus"),
        "rectum": ("34402009", "Rectum"),
    }.items()
}


def frames_of(case: Case) -> list[int]:
    """Every outlined frame, or of a long clip as many as fit, with rest, Valsalva and the key frames among them."""
    outlined = sorted(case.shapes)
    step = -(-len(outlined) * case.source.size[0] * case.source.size[1] // _MOST_PIXELS)
    chosen = {
        *outlined[::step],
        *case.key_frames,
        case.details.get("rest_frame"),
        case.details.get("peak_frame"),
    }
    return [frame for frame in outlined if frame in chosen]


def _segments(case: Case) -> list[seg.SegmentDescription]:
    method = case.proposal.method if case.proposal else None
    kind = "MANUAL" if method is None else "SEMIAUTOMATIC" if case.key_frames else "AUTOMATIC"
    family = codes.dcm(123110, "Artificial Intelligence")
    algorithm = (
        AlgorithmIdentificationSequence(f"{MAKER} {method.name}"[:64], family, method.release[:64])
        if method
        else None
    )
    return [
        seg.SegmentDescription(
            part.mask_label,
            part.name,
            Code("91723000", "SCT", "Anatomical Structure"),
            _ORGANS.get(part.name) or codes.private(part.name),
            kind,
            algorithm,
            display_color=CIELabColor.from_rgb(*part.colour),
        )
        for part in TASKS[case.task].parts
        if part.mask_label
    ]


def write_seg(case: Case, path: Path) -> None:
    if case.task != "pelvic-floor":
        raise NoReport("A SEG is made only of the pelvic floor's outlines.")
    everything, frames, approved = instances_of(case), frames_of(case), case.state == "approved"
    instances, study = [everything[frame] for frame in frames], case.source.study_uid
    source = deepcopy(instances[0].header)
    source.SOPClassUID = UltrasoundImageStorage
    source.pop("NumberOfFrames", None)
    source.pop(
        "FrameOfReferenceUID", None
    )  # A hand-held probe's frames have no place in the patient.
    try:
        made = seg.Segmentation(
            [source],
            np.ones(case.source.size[::-1], np.uint8),
            "BINARY",
            _segments(case),
            generate_uid(entropy_srcs=[study, MAKER, "SEG"]),
            SERIES_NUMBER + 1,
            Payload.of([case], {}).uid("SEG"),
            1,
            MAKER,
            MAKER,
            __version__,
            "0",
            content_label="APPROVED" if approved else "NOT_APPROVED",
            content_description=f"{len(frames)} of {case.source.frames} frames. For research only",
            content_creator_name=person_name(case.reader) if approved and case.reader else None,
            series_description=f"{MAKER} outlines",
        )
    except (ValueError, AttributeError) as error:
        raise NoReport(
            f"The scan's DICOM header has a value that no SEG may carry: {error}"
        ) from error
    _fill(made, case, dict(zip(frames, instances, strict=True)))
    finish(made, path)


def _item(**attributes: object) -> Dataset:
    item = Dataset()
    for name, value in attributes.items():
        setattr(item, name, value)
    return item


def _fill(made: Dataset, case: Case, instances: dict[int, Instance]) -> None:
    """highdicom writes only one frame of a source that has no frame of reference. Put the clip's in its place."""

    def reference(instance: Instance) -> dict[str, str]:
        header = instance.header
        return {
            "ReferencedSOPClassUID": header.SOPClassUID,
            "ReferencedSOPInstanceUID": header.SOPInstanceUID,
        }

    (derivation,) = made.PerFrameFunctionalGroupsSequence[0].DerivationImageSequence
    purpose = derivation.SourceImageSequence[0].PurposeOfReferenceCodeSequence
    groups, packed, planes = [], [], []
    for position, (frame, instance) in enumerate(instances.items(), 1):
        labels = mask(TASKS[case.task], case, frame)
        image = _item(
            **reference(instance),
            PurposeOfReferenceCodeSequence=purpose,
            SpatialLocationsPreserved="YES",
        )
        if instance.frame_number:
            image.ReferencedFrameNumber = instance.frame_number
        origin = _item(
            DerivationCodeSequence=derivation.DerivationCodeSequence, SourceImageSequence=[image]
        )
        for label in np.flatnonzero(np.bincount(labels.ravel())[1:]).tolist():
            content = _item(
                TemporalPositionIndex=position, DimensionIndexValues=[label + 1, position]
            )
            segment = _item(ReferencedSegmentNumber=label + 1)
            groups.append(
                _item(
                    DerivationImageSequence=[origin],
                    FrameContentSequence=[content],
                    SegmentIdentificationSequence=[segment],
                )
            )
            planes.append(labels == label + 1)
            if len(planes) == 8:  # Eight frames end on a whole byte.
                packed.append(np.packbits(planes, bitorder="little").tobytes())
                planes.clear()
    if not groups:
        raise NoReport("There are no outlines.")
    pixels = b"".join(packed) + np.packbits(np.array(planes, bool), bitorder="little").tobytes()
    made.PerFrameFunctionalGroupsSequence, made.NumberOfFrames = groups, len(groups)
    made.PixelData = pixels + b"\0" * (len(pixels) % 2)
    by_segment = made.DimensionIndexSequence[0]
    by_time = _item(
        DimensionOrganizationUID=by_segment.DimensionOrganizationUID,
        DimensionIndexPointer=Tag("TemporalPositionIndex"),
        FunctionalGroupPointer=Tag("FrameContentSequence"),
    )
    made.add_new("DimensionIndexSequence", "SQ", [by_segment, by_time])
    images = {each.header.SOPInstanceUID: _item(**reference(each)) for each in instances.values()}
    made.ReferencedSeriesSequence[0].ReferencedInstanceSequence = list(images.values())
    made.pop("SourceImageSequence", None)
    made.setdefault("PatientOrientation", None)
