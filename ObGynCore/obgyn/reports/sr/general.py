"""TID 1500, the Measurement Report, for the uterus and the pelvic floor."""

from __future__ import annotations

from highdicom import sr
from pydicom import Dataset
from pydicom.sr.coding import Code
from pydicom.uid import generate_uid

from obgyn.reports.sr import codes
from obgyn.reports.sr.items import Items, observers, text

_SUBJECTS = {
    "uterus": (
        codes.loinc("25056-3", "MRI unspecified body region"),
        Code("35039007", "SCT", "Uterus"),
    ),
    "pelvic-floor": (
        Code("363679005", "SCT", "Imaging procedure"),
        Code("816092008", "SCT", "Pelvis"),
    ),
}
"""The procedure, and the finding site."""


def general_content(items: Items) -> Dataset:
    (case,), origins = items.report.cases, items.report.origins
    procedure, site = _SUBJECTS[case.task]
    group = sr.MeasurementsAndQualitativeEvaluations(
        sr.TrackingIdentifier(
            generate_uid(entropy_srcs=[case.source.instance_uid, case.task]), case.task
        ),
        finding_sites=[sr.FindingSite(site)],
        measurements=[
            items.number(each.measurement, origin=each)
            for each in origins
            if each.measurement.value is not None
        ]
        or None,
    )
    measurements = [each.measurement for each in origins]
    notes = dict.fromkeys(f"{each.name}: {each.note}" for each in measurements if each.note)
    group[0].ContentSequence.extend(
        [
            *(text(codes.FINDING, each.finding) for each in measurements if each.finding),
            *(text(codes.COMMENT, note) for note in notes),
            *items.remarks(),
        ]
    )
    return sr.MeasurementReport(observers(items.report), procedure, [group])[0]
