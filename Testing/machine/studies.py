"""Two patients' studies, one of them of twins."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path


@dataclass(frozen=True)
class Study:
    patient: str
    day: str
    scans: tuple
    tasks: tuple
    last_periods: tuple = ()
    """Those that may be typed. No two patients have one in common."""

    def age_days(self, last_period):
        return (date.fromisoformat(self.day) - date.fromisoformat(last_period)).days


TWINS = Study(
    "Clara",
    "20260601",
    ("clara/head.dcm", "clara/twin.dcm"),
    ("head", "femur"),
    ("2026-01-12", "2026-01-05"),
)
TWINS_EARLIER = Study("Clara", "20260401", ("clara/early.dcm",), ("crl", "head"))
SINGLETON = Study(
    "Dora", "20260601", ("dora/head.dcm",), ("head", "femur"), ("2026-01-01", "2026-01-20")
)
STUDIES = (TWINS, TWINS_EARLIER, SINGLETON)
STUDY_OF = {scan: study for study in STUDIES for scan in study.scans}
USUAL_MM = {"head": 160, "femur": 28, "crl": 45}
USERS_FILES = ("head.pdf", "twin.sr.dcm", "head.mask.png", "notes.csv")


def chosen(options, choice):
    return options[choice % len(options)]


def scan_named(path):
    return "/".join(Path(path).parts[-2:])
