"""TID 5000, the OB-GYN Ultrasound Procedure Report. The order of its sections is significant."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import date
from typing import Any

from highdicom import sr
from pydicom import Dataset
from pydicom.sr.coding import Code

from obgyn.reports.report import Origin
from obgyn.reports.sr import codes
from obgyn.reports.sr.items import Items, container, observers, text
from obgyn.tasks.task import Measurement

_SECTIONS = {
    codes.dcm(125002, "Fetal Biometry"): ("5005", ("BPD", "OFD", "HC", "AC", "FL")),
    codes.dcm(125009, "Early Gestation"): ("5011", ("CRL", "MSD", "NT")),
}
_GROUPED = [name for _, names in _SECTIONS.values() for name in names]


class _Fetus:
    def __init__(self, items: Items, name: str, is_named: bool) -> None:
        self.items, self.name, self.is_named = items, name, is_named
        self.rows = [entry.measurement for entry in items.report.rows if entry.fetus == name]
        self.values = {
            each.name: each
            for each in self.rows
            if each.value is not None and not each.unit.startswith("px")
        }
        self.origins = [
            each
            for each in items.report.origins
            if each.fetus == name and each.measurement.value is not None
        ]

    def section(self, name: Code, template: str, content: list[Dataset]) -> list[Dataset]:
        context = [
            text(codes.loinc("11951-1", "Fetus ID"), self.name, "HAS OBS CONTEXT")
        ] * self.is_named
        return container(name, context + content if content else (), template)

    def _read_off(self, origin: Origin) -> Dataset:
        concept = codes.concept(origin.name, origin.measurement.unit)
        return self.items.number(origin.measurement, concept, origin)[0]

    def summary(self) -> Iterator[Dataset]:
        """What has no place in a biometry group."""
        in_groups = {each for name in _GROUPED for each in (name, f"GA_{name}", f"{name}_centile")}
        drawn = [
            each
            for each in self.origins
            if each.measurement.unit.startswith("px") or each.name.startswith(("sac_", "band_"))
        ]
        for name, each in self.values.items():
            if each.unit == "date":
                yield sr.DateContentItem(
                    codes.concept(name, ""), date.fromordinal(round(each.value or 0)), "CONTAINS"
                )
            elif name not in {*in_groups, "cephalic_index", *(origin.name for origin in drawn)}:
                yield self.items.number(each)[0]
        yield from map(self._read_off, drawn)
        yield from (
            text(codes.FINDING, finding)
            for finding in dict.fromkeys(each.finding for each in self.rows)
            if finding
        )
        lacking = (f"{each.name}: {each.note}" for each in self.rows if each.value is None)
        yield from (text(codes.COMMENT, note) for note in dict.fromkeys(lacking))

    def ratios(self) -> list[Dataset]:
        return [self._read_off(each) for each in self.origins if each.name == "cephalic_index"]

    def group(self, name: str) -> list[Dataset]:
        """Each image's value, their mean or largest if there are several, then the age and the centile."""
        if name not in self.values:
            return []
        origins = [
            each for each in self.origins if each.name == name and each.measurement.unit == "mm"
        ]
        approved = [each for each in origins if each.case.state == "approved"]
        content = list(map(self._read_off, approved or origins))
        if len(content) > 1:
            derivation = Code("56851009", "SCT", "Maximum") if name == "NT" else codes.MEAN
            content.append(
                self.items.number(_without_note(self.values[name]), derivation=derivation)[0]
            )
        for other, concept in ((f"GA_{name}", codes.AGE), (f"{name}_centile", codes.CENTILE)):
            content += (
                [self.items.number(self.values[other], concept)[0]] if other in self.values else []
            )
        return container(codes.dcm(125005, "Biometry Group"), content, "5008")


def _without_note(measurement: Measurement) -> Measurement:
    return Measurement(measurement.name, measurement.value, measurement.unit)


def obstetric_content(items: Items) -> Dataset:
    names = sorted({entry.fetus for entry in items.report.rows})
    fetuses = [_Fetus(items, name, names != ["A"]) for name in names]
    summaries = [
        f.section(codes.dcm(125008, "Fetus Summary"), "5003", list(f.summary())) for f in fetuses
    ]
    sections = [
        container(
            codes.dcm(121111, "Summary"),
            [*items.remarks(), *(each for own in summaries for each in own)],
            "5002",
        )
    ]
    sections += [
        f.section(codes.dcm(125001, "Fetal Biometry Ratios"), "5004", f.ratios()) for f in fetuses
    ]
    for title, (template, measured) in _SECTIONS.items():
        sections += [
            f.section(title, template, [each for name in measured for each in f.group(name)])
            for f in fetuses
        ]
    images = (
        sr.ImageContentItem(
            codes.dcm(121112, "Source of Measurement"),
            each.SOPClassUID,
            uid,
            relationship_type="CONTAINS",
        )
        for uid, each in items.evidence.items()
    )
    root = sr.ContainerContentItem(
        codes.dcm(125000, "OB-GYN Ultrasound Procedure Report"), False, "5000"
    )
    content: list[Any] = [
        *sr.LanguageOfContentItemAndDescendants(sr.CodedConcept("en", "RFC5646", "English")),
        *observers(items.report),
        *container(codes.dcm(111028, "Image Library"), images),
        *(each for section in sections for each in section),
    ]
    root.ContentSequence = sr.ContentSequence(content)
    return root
