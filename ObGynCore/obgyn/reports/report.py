"""What a report says. Its SR and its PDF are both made from this, so they can't disagree."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from obgyn.cases.case import Case, Details
from obgyn.errors import NoReport
from obgyn.exports.summary import Summary, summarise
from obgyn.pregnancy.examination import Entry, Examination
from obgyn.pregnancy.gathering import GATHERED, fetus_of, gather
from obgyn.tasks.registry import TASKS
from obgyn.tasks.task import Measurement

NOTICE = "For research only. ObGynBiometry is not a medical device."


def is_obstetric(case: Case) -> bool:
    return "fetus" in TASKS[case.task].detail_types


@dataclass(frozen=True)
class Origin:
    """A value as one image gives it."""

    fetus: str
    name: str
    case: Case
    measurement: Measurement


@dataclass(frozen=True)
class Report:
    cases: Sequence[Case]
    examination: Examination | None = None
    """With one, the report also has what spans images: weight, combined age and due date."""
    details: Details = field(default_factory=dict)

    @classmethod
    def of(cls, *cases: Case) -> Report:
        """The results of one scan."""
        return cls(_reportable(cases))

    @classmethod
    def of_examination(cls, examination: Examination, approved_only: bool = False) -> Report:
        """A proposal that an approved value has displaced is left out."""
        settled = {
            (fetus, name)
            for fetus, sizes in gather(examination.cases).items()
            for name, size in sizes.items()
            if size.approved
        }

        def counts(case: Case) -> bool:
            own = {(each.fetus, each.name) for each in _origins(case) if each.name in GATHERED}
            return case.state == "approved" or not (approved_only or (own and own <= settled))

        cases = _reportable([case for case in examination.cases if counts(case)])
        return cls(cases, replace(examination, cases=cases), examination.details)

    @property
    def approved(self) -> bool:
        return all(case.state == "approved" for case in self.cases)

    @property
    def readers(self) -> list[str]:
        """Of the approved cases. Release 0.1 recorded none."""
        return list(
            dict.fromkeys(
                case.reader or "a reader who was not recorded"
                for case in self.cases
                if case.state == "approved"
            )
        )

    @property
    def review(self) -> str:
        if self.approved:
            return f"Approved by {', '.join(self.readers)}."
        waiting = [summary.review for summary in self.summaries if summary.status != "approved"]
        return (
            waiting[0]
            if len(self.cases) == 1
            else f"Not approved: {len(waiting)} of {len(self.cases)} images."
        )

    @cached_property
    def summaries(self) -> list[Summary]:
        return [summarise(TASKS[case.task], case) for case in self.cases]

    @cached_property
    def origins(self) -> list[Origin]:
        return [origin for case in self.cases for origin in _origins(case)]

    @cached_property
    def rows(self) -> list[Entry]:
        own = [
            Entry(
                each.fetus, replace(each.measurement, name=each.name), each.case.state == "approved"
            )
            for each in self.origins
        ]
        if self.examination is None:
            return own
        # The examination ages and ranks the sizes in millimetres itself.
        return self.examination.table() + [
            entry
            for entry in own
            if (each := entry.measurement).value is not None
            and (
                each.unit.startswith("px") or each.name.startswith(("cephalic", "band", "sac_area"))
            )
        ]

    def remarks(self) -> list[str]:
        """Each method with its evidence, and all that must be read with the values."""
        said = (
            [
                f"{case.task.capitalize()}: {summary.method}. {case.calibration.describe()}",
                *summary.remarks,
            ]
            for case, summary in zip(self.cases, self.summaries, strict=True)
        )
        return list(dict.fromkeys(line for lines in said for line in lines))


def _origins(case: Case) -> list[Origin]:
    return [
        Origin(fetus_of(case, each.name), each.name.removesuffix("_twin"), case, each)
        for each in (TASKS[case.task].measure(case) if case.state != "rejected" else ())
    ]


def _reportable(cases: Sequence[Case]) -> list[Case]:
    """The same picture, loaded twice, is reported once."""
    kept = {
        (
            case.task,
            case.source.identity,
            min(case.shapes, default=0),
            case.details.get("fetus"),
        ): case
        for case in sorted(cases, key=lambda case: case.state == "approved")
        if case.state != "rejected" and not case.is_blank
    }
    if not kept:
        raise NoReport("There is no result to report.")
    return sorted(
        kept.values(),
        key=lambda case: (
            str(case.details.get("fetus", "A")),
            list(TASKS).index(case.task),
            case.source.identity,
        ),
    )
