"""Robinson and Fleming's dating by the crown-rump length."""

from __future__ import annotations

from math import sqrt

from obgyn.messages import Message
from obgyn.references import hadlock
from obgyn.references.ranges import A_CRL, MM, Range
from obgyn.references.reference import Age, Reference
from obgyn.results.codes import loinc
from obgyn.results.quantity import Biometry
from obgyn.results.result import Equation

_CRLS = Range(A_CRL, 5, 84, MM, Message("the Robinson-Fleming chart"))
_EQUATION = Equation("Robinson-Fleming", loinc("11914-9", "CRL, Robinson 1975"))
_MEETS_HADLOCK_AT_CRL_MM = 10
"""Here the two charts agree within 0.2 days. Below, Robinson reads too young (Papaioannou 2010)."""


def age_from_crl(crl_mm: float) -> Age:
    """Robinson and Fleming, corrected. Br J Obstet Gynaecol 1975;82:702-10."""
    _CRLS.require(crl_mm)
    days = 8.052 * sqrt(1.037 * crl_mm) + 23.73
    return Age(days, _EQUATION, Message("Robinson-Fleming, corrected."))


def _dated_by_crl(crl_mm: float) -> Age:
    if crl_mm < _MEETS_HADLOCK_AT_CRL_MM:
        return hadlock.dated_by_crl(crl_mm)
    return age_from_crl(crl_mm)


REFERENCE = Reference(
    "robinson", Message("INTERGROWTH-21st, CRL by Robinson"), ages={Biometry.CRL: _dated_by_crl}
)
