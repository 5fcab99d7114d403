"""The content items that both templates are made of."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
from highdicom import sr
from pydicom import Dataset
from pydicom.sr.coding import Code
from pydicom.uid import generate_uid

from obgyn import __version__
from obgyn.exports.dicom.sources import Instance, instances_of
from obgyn.geometry.shapes import SQUARE, Ellipse, Point, Shape
from obgyn.reports.report import NOTICE, Origin, Report
from obgyn.reports.sr import codes
from obgyn.tasks.registry import TASKS
from obgyn.tasks.task import Measurement

MAKER = "ObGynBiometry"


def person_name(reader: str) -> str:
    """DICOM's separators have no place in a name that was typed as one piece."""
    return (
        "".join(" " if each in "^=\\" else each for each in reader)
        .encode()[:62]
        .decode(errors="ignore")
        + "^"
    )


def text(name: Code, value: str, relationship: str = "CONTAINS") -> sr.TextContentItem:
    return sr.TextContentItem(name, value, relationship)


def container(name: Code, items: Iterable[Any], template: str | None = None) -> list[Dataset]:
    """Nothing, if it would be empty."""
    made = sr.ContainerContentItem(name, False, template, "CONTAINS")
    made.ContentSequence = sr.ContentSequence(list(items))
    return [made] if len(made.ContentSequence) else []


def observers(report: Report) -> sr.ObservationContext:
    device = sr.DeviceObserverIdentifyingAttributes(generate_uid(entropy_srcs=[MAKER]), MAKER)
    person = (
        sr.PersonObserverIdentifyingAttributes(person_name(report.readers[0]))
        if report.approved
        else None
    )
    return sr.ObservationContext(
        sr.ObserverContext(sr.CodedConcept("121006", "DCM", "Person"), person) if person else None,
        sr.ObserverContext(sr.CodedConcept("121007", "DCM", "Device"), device),
    )


class Items:
    """Makes a report's items, and keeps the headers of the images that they refer to."""

    def __init__(self, report: Report) -> None:
        self.report = report
        self._instances = {id(case): instances_of(case) for case in report.cases}
        firsts = (
            self._instances[id(case)][TASKS[case.task].main_frame(case)].header
            for case in report.cases
        )
        self.evidence: dict[str, Dataset] = {header.SOPInstanceUID: header for header in firsts}

    def number(
        self,
        measurement: Measurement,
        concept: Code | None = None,
        origin: Origin | None = None,
        **more: Any,
    ) -> sr.Measurement:
        """With an origin, it is tied to its shapes and names its algorithm. Otherwise it names its equation."""
        assert measurement.value is not None
        if origin:
            case = origin.case
            method = case.proposal.method if case.proposal else None
            name, version = (
                (f"{MAKER} {method.name}", method.release)
                if method
                else (f"{MAKER}, drawn by hand", __version__)
            )
            shapes = TASKS[case.task].evidence(case, origin.measurement)
            more["algorithm_id"] = sr.AlgorithmIdentification(name, version)
            more["referenced_coordinates"] = [
                self._place(self._instances[id(case)][n], shape) for n, shape in shapes
            ] or None
        concept = concept or codes.concept(measurement.name, measurement.unit)
        made = sr.Measurement(
            concept, round(measurement.value, 3) + 0.0, codes.UNITS[measurement.unit], **more
        )
        if (
            equation := None
            if origin and measurement.unit.startswith(("mm", "px"))
            else codes.equation(measurement.name, measurement.note)
        ):
            inferred = [
                sr.CodeContentItem(codes.EQUATION, equation, "INFERRED FROM"),
                text(codes.CITATION, measurement.note, "INFERRED FROM"),
            ]
            made[0].ContentSequence = sr.ContentSequence(
                [
                    *made[0].get("ContentSequence", ()),
                    *inferred[: 1 + (equation.scheme_designator == codes.PRIVATE)],
                ]
            )
        return made

    def _place(self, instance: Instance, shape: Shape) -> sr.CoordinatesForMeasurement:
        header = self.evidence.setdefault(instance.header.SOPInstanceUID, instance.header)
        frames = [instance.frame_number] if instance.frame_number else None
        image = sr.SourceImageForRegion(header.SOPClassUID, header.SOPInstanceUID, frames)
        kind, points = "POINT" if isinstance(shape, Point) else "POLYLINE", shape.trace()
        if isinstance(shape, Ellipse):
            kind, points = "ELLIPSE", shape.aligned(SQUARE).array
        elif shape.closed:
            points = np.vstack([points, points[:1]])
        # DICOM counts from the corner of the first pixel, and we from its centre.
        return sr.CoordinatesForMeasurement(kind, points + 0.5, image)

    def remarks(self) -> list[Dataset]:
        return [
            text(codes.COMMENT, line)
            for line in (self.report.review, *self.report.remarks(), NOTICE)
        ]
