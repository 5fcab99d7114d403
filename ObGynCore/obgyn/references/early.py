"""The first weeks: age from the sac, and from an embryo too small for INTERGROWTH-21st."""

from __future__ import annotations

from math import sqrt

from obgyn.references.ranges import require

SAC_RULES = {
    "hellman": "Hellman 1969, not checked against the primary text",
    "30-day": "30-day rule",
}


def age_from_sac(msd_mm: float, rule: str = "hellman") -> float:
    """In days. Hellman, Am J Obstet Gynecol 1969;103:789, with the divisor rounded to 0.7 as the sac paper has it.

    Neither rule has a published range. This one is 4 to 12 weeks by Hellman.
    """
    require(msd_mm, 2.5, 58, "mm", "An MSD", "the range for dating by the sac")
    return 7 * (msd_mm / 10 + 2.543) / 0.7 if rule == "hellman" else msd_mm + 30


def age_from_small_crl(crl_mm: float) -> float:
    """In days. Robinson and Fleming, corrected; Br J Obstet Gynaecol 1975;82:702-10."""
    require(crl_mm, 5, 84, "mm", "A CRL", "the Robinson-Fleming chart")
    return 8.052 * sqrt(1.037 * crl_mm) + 23.73
