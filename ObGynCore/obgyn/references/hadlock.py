"""Hadlock's charts. The equations take cm; these functions take mm, and BPD outer to inner."""

from __future__ import annotations

from math import exp
from statistics import NormalDist

from obgyn.references.ranges import require


def outer_to_inner(bpd_mm: float) -> float:
    """From an outer-to-outer BPD. Wong, Australas J Ultrasound Med 2018;21:161-8."""
    return -0.403458 + 0.9714153 * bpd_mm


def _days(weeks: float) -> float:
    require(weeks, 14, 42, "weeks", "An age", "Hadlock's 1984 charts")
    return 7 * weeks


def age_from(name: str, mm: float) -> float:
    """In days. Radiology 1984;152:497-501."""
    x = mm / 10
    weeks = {
        "BPD": 9.54 + 1.482 * x + 0.1676 * x**2,
        "HC": 8.96 + 0.540 * x + 0.0003 * x**3,
        "AC": 8.14 + 0.753 * x + 0.0036 * x**2,
        "FL": 10.35 + 2.460 * x + 0.170 * x**2,
    }
    return _days(weeks[name])


def age_from_all(bpd_mm: float, hc_mm: float, ac_mm: float, fl_mm: float) -> float:
    return _days(10.85 + 0.060 * hc_mm * fl_mm / 100 + 0.670 * bpd_mm / 10 + 0.168 * ac_mm / 10)


def size_for_age(name: str, weeks: float) -> NormalDist:
    """The same paper."""
    w = _days(weeks) / 7
    mean, sd = {
        "BPD": (-3.08 + 0.41 * w - 0.000061 * w**3, 0.30),
        "HC": (-11.48 + 1.56 * w - 0.0002548 * w**3, 1.00),
        "AC": (-13.3 + 1.61 * w - 0.00998 * w**2, 1.34),
        "FL": (-3.91 + 0.427 * w - 0.0034 * w**2, 0.30),
    }[name]
    return NormalDist(10 * mean, 10 * sd)


def age_from_crl(crl_mm: float) -> float:
    """In days. Radiology 1992;182:501."""
    require(crl_mm, 5, 84, "mm", "A CRL", "Hadlock's 1992 chart")
    x = crl_mm / 10
    return 7 * exp(1.684969 + 0.315646 * x - 0.049306 * x**2 + 0.004057 * x**3 - 0.000120456 * x**4)


def weight_g(ac_mm: float, fl_mm: float, hc_mm: float | None = None) -> float:
    """Am J Obstet Gynecol 1985;151:333-7."""
    ac, fl = ac_mm / 10, fl_mm / 10
    if hc_mm is None:
        return float(10 ** (1.304 + 0.05281 * ac + 0.1938 * fl - 0.004 * ac * fl))
    return float(10 ** (1.326 - 0.00326 * ac * fl + 0.0107 * hc_mm / 10 + 0.0438 * ac + 0.158 * fl))


class WeightForAge:
    """Radiology 1991;181:129, as its printed table has it.

    The table's 3rd, 10th, 90th and 97th centiles are fixed shares of the median. Between them, z is interpolated.
    """

    _SHARES = {0.03: 0.75, 0.1: 0.83, 0.5: 1.0, 0.9: 1.17, 0.97: 1.25}

    def __init__(self, weeks: float) -> None:
        require(weeks, 10, 40, "weeks", "An age", "Hadlock's 1991 weight chart")
        median = exp(0.578 + 0.332 * weeks - 0.00354 * weeks**2)
        self._points = [
            (NormalDist().inv_cdf(share), median * factor) for share, factor in self._SHARES.items()
        ]

    def zscore(self, grams: float) -> float:
        return _along([(weight, z) for z, weight in self._points], grams)

    def inv_cdf(self, share: float) -> float:
        return _along(self._points, NormalDist().inv_cdf(share))


def _along(points: list[tuple[float, float]], x: float) -> float:
    index = sum(x > each for each, _ in points[1:-1])
    (x0, y0), (x1, y1) = points[index : index + 2]
    return y0 + (x - x0) * (y1 - y0) / (x1 - x0)
