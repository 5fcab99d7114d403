"""TID 5000, the OB-GYN Ultrasound Procedure Report. The order of its sections is significant."""

from __future__ import annotations

from collections import defaultdict
from datetime import date
from typing import Any, NamedTuple

from highdicom import sr
from pydicom import Dataset
from pydicom.sr.coding import Code

from obgyn.exports.dicom import codes, items
from obgyn.exports.dicom.items import Evidence, container
from obgyn.results.codes import GESTATIONAL_AGE
from obgyn.results.quantity import Quantity, Repeats, Section
from obgyn.results.result import Result, Role
from obgyn.study.repeats import Row
from obgyn.study.report import Report


class _Template(NamedTuple):
    title: Code
    identifier: str
    has_groups: bool = False
    """Whether each quantity stands in a biometry group, with its age and centile."""


_TEMPLATES = {
    Section.SUMMARY: _Template(codes.dcm("125008", "Fetus Summary"), "5003"),
    Section.RATIOS: _Template(codes.dcm("125001", "Fetal Biometry Ratios"), "5004"),
    Section.BIOMETRY: _Template(codes.dcm("125002", "Fetal Biometry"), "5005", True),
    Section.LONG_BONES: _Template(codes.dcm("125003", "Fetal Long Bones"), "5006", True),
    Section.EARLY_GESTATION: _Template(codes.dcm("125009", "Early Gestation"), "5011", True),
}
_GROUPED_ROLES = {
    Role.VALUE: None,
    Role.AGE: codes.coded(GESTATIONAL_AGE),
    Role.CENTILE: codes.dcm("125012", "Growth Percentile Rank"),
}
"""What a biometry group has room for, each with its concept there. A value keeps its own."""
_DERIVATIONS = {
    Repeats.MEAN: Code("373098007", "SCT", "Mean"),
    Repeats.LARGEST: Code("56851009", "SCT", "Maximum"),
}
_FETUS_ID = Code("11951-1", "LN", "Fetus ID")


def obstetric_content(report: Report, evidence: Evidence) -> Dataset:
    """The content tree of a pregnancy's report."""
    sections: dict[Section, list[Dataset]] = {section: [] for section in _TEMPLATES}
    for fetus in report.fetuses:
        for section, content in _content_by_section(report, fetus, evidence).items():
            if report.names_fetuses:
                content.insert(0, items.text(_FETUS_ID, fetus, "HAS OBS CONTEXT"))
            template = _TEMPLATES[section]
            sections[section] += container(template.title, content, template.identifier)

    summary = [*items.remarks(report), *sections.pop(Section.SUMMARY)]
    tree: list[Any] = [
        *sr.LanguageOfContentItemAndDescendants(sr.CodedConcept("en", "RFC5646", "English")),
        *items.observers(report),
        *_image_library(evidence),
        *container(codes.dcm("121111", "Summary"), summary, "5002"),
    ]
    for containers in sections.values():
        tree += containers
    title = codes.dcm("125000", "OB-GYN Ultrasound Procedure Report")
    root = sr.ContainerContentItem(title, False, "5000")
    root.ContentSequence = sr.ContentSequence(tree)
    return root


def _content_by_section(
    report: Report, fetus: str, evidence: Evidence
) -> dict[Section, list[Dataset]]:
    """Only the sections that have something in them."""
    content: dict[Section, list[Dataset]] = defaultdict(list)
    groups: dict[Quantity, list[Dataset]] = defaultdict(list)
    for row in report.rows_of(fetus):
        result = row.result
        if result.value is None:
            continue  # Its note says why.
        section = _section_of(result)
        if _TEMPLATES[section].has_groups:
            groups[result.quantity] += _items(row, evidence, _GROUPED_ROLES[result.role])
        else:
            content[section] += _items(row, evidence)
    for quantity, group in groups.items():
        content[quantity.section] += container(codes.dcm("125005", "Biometry Group"), group, "5008")
    said = items.findings_and_notes(report, fetus)
    if said:
        content[Section.SUMMARY] += said
    return content


def _section_of(result: Result) -> Section:
    """What has no place in its quantity's section stands in the summary."""
    if result.unit.is_pixels or result.role not in _GROUPED_ROLES:
        return Section.SUMMARY
    return result.quantity.section


def _items(row: Row, evidence: Evidence, concept: Code | None = None) -> list[Dataset]:
    """Each image's value, then their mean or largest if there are several."""
    result = row.result
    if isinstance(result.value, date):
        return [sr.DateContentItem(codes.concept(result), result.value, "CONTAINS")]
    if not row.readings:
        return [items.number(result, concept)[0]]
    numbers = [evidence.number(reading)[0] for reading in row.readings]
    if len(numbers) > 1:
        numbers.append(items.number(result, derivation=_DERIVATIONS[result.quantity.repeats])[0])
    return numbers


def _image_library(evidence: Evidence) -> list[Dataset]:
    purpose = codes.dcm("121112", "Source of Measurement")
    images = []
    for uid, header in evidence.headers.items():
        images.append(
            sr.ImageContentItem(purpose, header.SOPClassUID, uid, relationship_type="CONTAINS")
        )
    return container(codes.dcm("111028", "Image Library"), images)
