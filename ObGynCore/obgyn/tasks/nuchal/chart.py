"""NT for crown-rump length in unaffected fetuses: the mixture model of Wright et al., UOG 2008;31:376-83."""

from __future__ import annotations

import math
from statistics import NormalDist

from obgyn.references.ranges import require

SOURCE = "Wright 2008, not checked against the primary text"
RAISED_MM = 3.5
"""The conventional 99th centile at any CRL."""


def centile(nt_mm: float, crl_mm: float) -> float:
    """From 0 to 100."""
    require(crl_mm, 45, 84, "mm", "A CRL", "the NT chart")
    growing = NormalDist(-0.8951 + 0.02940 * crl_mm - 0.0001812 * crl_mm**2, 0.07900)
    constant = NormalDist(0.3019, 0.1945)
    share = 1 / (1 + math.exp(0.3319 + 0.03790 * crl_mm))
    return 100 * (
        (1 - share) * growing.cdf(math.log10(nt_mm)) + share * constant.cdf(math.log10(nt_mm))
    )


def thickness_at(wanted_centile: float, crl_mm: float) -> float:
    low, high = 0.1, 10.0
    while high - low > 1e-5:
        middle = (low + high) / 2
        low, high = (middle, high) if centile(middle, crl_mm) < wanted_centile else (low, middle)
    return (low + high) / 2
