"""Coded concepts (DICOM PS3.16). pydicom's own take long to import, which measuring can spare."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Code:
    """A concept of a coding scheme."""

    value: str
    scheme: str
    meaning: str


def dcm(value: str, meaning: str) -> Code:
    """A code of DICOM's own scheme."""
    return Code(value, "DCM", meaning)


def loinc(value: str, meaning: str) -> Code:
    """A LOINC code."""
    return Code(value, "LN", meaning)


def snomed(value: str, meaning: str) -> Code:
    """A SNOMED CT code."""
    return Code(value, "SCT", meaning)


# Codes that several anatomies use.
CROWN_RUMP_LENGTH = loinc("11957-8", "Crown Rump Length")
GESTATIONAL_AGE = loinc("18185-9", "Gestational Age")
UTERUS = snomed("35039007", "Uterus")
