"""NT for crown-rump length in unaffected fetuses.

This is the mixture model of Wright et al., UOG 2008;31:376-83.
"""

from __future__ import annotations

import math
from statistics import NormalDist

from obgyn.messages import Message
from obgyn.references.ranges import A_CRL, MM, Range
from obgyn.results.result import Equation

EQUATION = Equation("Wright 2008")
SOURCE = Message("Wright 2008, not checked against the primary text")

CRLS = Range(A_CRL, 45, 84, MM, Message("the NT chart"))
_SEARCHED_MM = (0.1, 10.0)
_PRECISION_MM = 1e-5


def centile(nt_mm: float, crl_mm: float) -> float:
    """An NT's centile, from 0 to 100."""
    CRLS.require(crl_mm)
    growing = NormalDist(-0.8951 + 0.02940 * crl_mm - 0.0001812 * crl_mm**2, 0.07900)
    constant = NormalDist(0.3019, 0.1945)
    constant_share = 1 / (1 + math.exp(0.3319 + 0.03790 * crl_mm))
    log_nt = math.log10(nt_mm)
    below = (1 - constant_share) * growing.cdf(log_nt) + constant_share * constant.cdf(log_nt)
    return 100 * below


def thickness_at(wanted_centile: float, crl_mm: float) -> float:
    """The NT on a centile, in mm. A mixture has no inverse, so it is found by bisection."""
    low, high = _SEARCHED_MM
    while high - low > _PRECISION_MM:
        middle = (low + high) / 2
        if centile(middle, crl_mm) < wanted_centile:
            low = middle
        else:
            high = middle
    return (low + high) / 2
