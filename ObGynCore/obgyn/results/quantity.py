"""What a task declares of each thing that it measures. Every output works from this."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, StrEnum, auto

from obgyn.results.codes import Code
from obgyn.results.findings import CutOff
from obgyn.results.units import Unit


class Biometry(StrEnum):
    """The sizes of a pregnancy, as reference charts and weight formulas know them."""

    MSD = "MSD"
    CRL = "CRL"
    BPD = "BPD"
    """Outer to outer."""
    HC = "HC"
    OFD = "OFD"
    AC = "AC"
    FL = "FL"


class Section(Enum):
    """Where a quantity stands in an obstetric report (DICOM TID 5000)."""

    DATES = auto()
    """The pregnancy's, and so the same for every fetus. They head the report."""
    SUMMARY = auto()
    RATIOS = auto()
    BIOMETRY = auto()
    LONG_BONES = auto()
    EARLY_GESTATION = auto()
    AMNIOTIC_SAC = auto()
    PELVIS = auto()


class Repeats(Enum):
    """How the values of several images become the examination's."""

    MEAN = auto()
    LARGEST = auto()


@dataclass(frozen=True, eq=False)
class Quantity:
    """One thing that is measured or worked out. Each is declared once, and compared by identity."""

    name: str
    """In the tables' `name` column."""
    title: str
    """In the panel and the PDF."""
    unit: Unit = Unit.MM
    """On a scan that has a scale."""
    decimals: int = 1
    definition: str = ""
    """How it is measured, which is said with every value."""
    shapes: tuple[str, ...] = ()
    """The names of the shapes that it is read from."""
    plausible: tuple[float, float] | None = None
    """Wider than any patient. A value outside points to a wrong scale."""
    cut_off: CutOff | None = None
    examination_cut_offs: tuple[CutOff, ...] = ()
    """Those that an examination applies to its one value. They may depend on the age."""
    biometry: Biometry | None = None
    """With this, the reference charts give it an age and a centile."""
    code: Code | None = None
    """Without one, a DICOM report gives it a private code."""
    centile_code: Code | None = None
    section: Section = Section.SUMMARY
    repeats: Repeats = Repeats.MEAN
    is_secondary: bool = False
    """Whether it only describes a shape that was drawn for another quantity."""
    is_detail: bool = False
    """Whether a table folds it away, unless it has a finding. A secondary one is folded too."""
    change_of: Quantity | None = None
    """If it is the change of another from rest to Valsalva, a table has it in that one's row."""
    row_title: str = ""
    """The title of that shared row, which names both."""
