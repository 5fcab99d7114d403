"""INTERGROWTH-21st. Lengths are in mm, and BPD is outer to outer."""

from __future__ import annotations

from math import exp, log, sqrt
from statistics import NormalDist

from obgyn.references.ranges import require

NAME = "INTERGROWTH-21st"


def age_from_crl(crl_mm: float) -> NormalDist:
    """In days. Papageorghiou, UOG 2014;44:641-8."""
    require(crl_mm, 15, 95, "mm", "A CRL", f"the {NAME} dating chart")
    return NormalDist(
        40.9041 + 3.21585 * sqrt(crl_mm) + 0.348956 * crl_mm, 2.39102 + 0.0193474 * crl_mm
    )


def crl_for_age(days: float) -> NormalDist:
    """The same paper."""
    require(days, 58, 105, "days", "An age", f"the {NAME} CRL chart")
    return NormalDist(
        -50.6562 + 0.815118 * days + 0.00535302 * days**2, -2.21626 + 0.0984894 * days
    )


def size_for_age(name: str, weeks: float) -> NormalDist:
    """Papageorghiou, Lancet 2014;384:869-79."""
    require(weeks, 14, 40, "weeks", "An age", f"the {NAME} {name} chart")
    w, ln = weeks, log(weeks)
    mean, sd = {
        "HC": (
            -28.2849 + 1.69267 * w**2 - 0.397485 * w**2 * ln,
            1.98735 + 0.0136772 * w**3 - 0.00726264 * w**3 * ln + 0.000976253 * w**3 * ln**2,
        ),
        "BPD": (
            5.60878 + 0.158369 * w**2 - 0.00256379 * w**3,
            exp(
                0.101242 + 0.00150557 * w**3 - 0.000771535 * w**3 * ln + 0.0000999638 * w**3 * ln**2
            ),
        ),
        "OFD": (
            -12.4097 + 0.626342 * w**2 - 0.148075 * w**2 * ln,
            exp(-0.880034 + 0.0631165 * w**2 - 0.0317136 * w**2 * ln + 0.00408302 * w**2 * ln**2),
        ),
        "AC": (
            -81.3243 + 11.6772 * w - 0.000561865 * w**3,
            -4.36302 + 0.121445 * w**2 - 0.0130256 * w**3 + 0.00282143 * w**3 * ln,
        ),
        "FL": (
            -39.9616 + 4.32298 * w - 0.0380156 * w**2,
            exp(0.605843 - 42.0014 / w**2 + 0.00000917972 * w**3),
        ),
    }[name]
    return NormalDist(mean, sd)


def age_from_head(hc_mm: float, fl_mm: float | None = None) -> float:
    """In days. Papageorghiou, UOG 2016;48:719-26. It is held to the ages of the size charts."""
    require(hc_mm, 80, 380, "mm", "An HC", f"the {NAME} dating chart")
    ln = log(hc_mm)
    if fl_mm is None:
        days = exp(0.05970 * ln**2 + 6.409e-9 * hc_mm**3 + 3.3258)
    else:
        require(fl_mm, 8, 85, "mm", "An FL", f"the {NAME} dating chart")
        days = exp(0.03243 * ln**2 + 0.001644 * fl_mm * ln + 3.813)
    require(days / 7, 14, 40, "weeks", "An age", f"the {NAME} dating chart")
    return days


def weight_g(hc_mm: float, ac_mm: float) -> float:
    """Stirnemann, UOG 2017;49:478-86."""
    a = ac_mm / 1000
    return exp(5.084820 - 54.06633 * a**3 - 95.80076 * a**3 * log(a) + 3.136370 * hc_mm / 1000)


class WeightForAge:
    """An LMS chart of the logarithm of weight. Each of the two goes with its own weight formula."""

    def __init__(self, skew: float, median: float, spread: float) -> None:
        self._skew, self._median, self._spread = skew or 1e-9, median, spread

    @classmethod
    def for_hadlock(cls, weeks: float) -> WeightForAge:
        """For Hadlock's HC-AC-FL weight. Stirnemann, UOG 2020;56:946-8."""
        require(weeks, 18, 41, "weeks", "An age", f"the {NAME} 2020 weight chart")
        t = weeks / 10
        return cls(
            9.43643 + 9.41579 / t**2 - 83.54220 * log(t) / t**2,
            -2.42272 + 1.86478 * sqrt(weeks) - 1.93299e-5 * weeks**3,
            0.0193557 + 0.0310716 / t**2 - 0.0657587 * log(t) / t**2,
        )

    @classmethod
    def for_head_and_abdomen(cls, weeks: float) -> WeightForAge:
        """For `weight_g`. Stirnemann 2017."""
        require(weeks, 22, 40, "weeks", "An age", f"the {NAME} 2017 weight chart")
        w = weeks
        return cls(
            -4.257629 - 2162.234 / w**2 + 0.0002301829 * w**3,
            4.956737 + 0.0005019687 * w**3 - 0.0001227065 * w**3 * log(w),
            1e-4 * (-6.997171 + 0.057559 * w**3 - 0.01493946 * w**3 * log(w)),
        )

    def zscore(self, grams: float) -> float:
        return float(((log(grams) / self._median) ** self._skew - 1) / (self._skew * self._spread))

    def inv_cdf(self, share: float) -> float:
        return exp(
            self._median
            * (1 + self._skew * self._spread * NormalDist().inv_cdf(share)) ** (1 / self._skew)
        )
