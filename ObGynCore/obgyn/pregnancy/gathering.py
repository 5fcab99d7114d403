"""Which cases belong together, and the one value of each measurement that they give for each fetus."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from statistics import fmean

from obgyn.cases.case import Case
from obgyn.tasks.registry import TASKS

FETUSES = "ABCD"
GATHERED = (
    "sac_long",
    "sac_short",
    "sac_third",
    "MSD",
    "CRL",
    "NT",
    "HC",
    "BPD",
    "OFD",
    "AC",
    "FL",
)


def examination_key(case: Case) -> str:
    """Equal for the cases of one examination.

    A DICOM image belongs to its patient's study. A picture names no patient, and stands alone until it is joined.
    """
    source = case.source
    if source.study_uid:
        return f"{source.patient}/{source.study_uid}"
    return str(case.details.get("examination") or source.digest)


def fetus_of(case: Case, measurement: str) -> str:
    """A twin sac counts for the next letter."""
    return FETUSES[
        FETUSES.index(str(case.details.get("fetus", "A"))) + measurement.endswith("_twin")
    ]


@dataclass
class Size:
    mm: float
    approved: bool
    count: int
    pictures: set[tuple[str, int]] = field(default_factory=set)


def gather(cases: Iterable[Case]) -> dict[str, dict[str, Size]]:
    """By fetus. Approved values displace the others. Repeats are averaged, except that the largest NT counts."""
    found: dict[tuple[str, str], list[tuple[float, bool, tuple[str, int]]]] = defaultdict(list)
    for case in cases:
        for each in TASKS[case.task].measure(case) if case.state != "rejected" else ():
            name = each.name.removesuffix("_twin")
            if name in GATHERED and each.unit == "mm" and each.value:
                fetus = fetus_of(case, each.name)
                found[fetus, name].append(
                    (each.value, case.state == "approved", (case.source.digest, each.frame or 0))
                )
    sizes: dict[str, dict[str, Size]] = defaultdict(dict)
    for fetus, name in sorted(found, key=lambda key: (key[0], GATHERED.index(key[1]))):
        approved = any(is_approved for _, is_approved, _ in found[fetus, name])
        # The same picture, loaded twice, is one measurement.
        counted = {
            picture: mm
            for mm, is_approved, picture in found[fetus, name]
            if is_approved == approved
        }
        mm = max(counted.values()) if name == "NT" else fmean(counted.values())
        sizes[fetus][name] = Size(mm, approved, len(counted), set(counted))
    return dict(sizes)
