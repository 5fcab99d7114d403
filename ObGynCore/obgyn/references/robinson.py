"""The age of an embryo that is too small for INTERGROWTH-21st."""

from __future__ import annotations

from math import sqrt

from obgyn.messages import Message
from obgyn.references.ranges import A_CRL, MM, Range
from obgyn.references.reference import Age
from obgyn.results.result import Equation

_CRLS = Range(A_CRL, 5, 84, MM, Message("the Robinson-Fleming chart"))


def age_from_crl(crl_mm: float) -> Age:
    """Robinson and Fleming, corrected. Br J Obstet Gynaecol 1975;82:702-10."""
    _CRLS.require(crl_mm)
    days = 8.052 * sqrt(1.037 * crl_mm) + 23.73
    return Age(days, Equation("Robinson-Fleming"), Message("Robinson-Fleming, corrected."))
