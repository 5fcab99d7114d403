"""INTERGROWTH-21st. Lengths are in mm, and BPD is outer to outer."""

from __future__ import annotations

from functools import partial
from math import exp, log, sqrt
from statistics import NormalDist

from obgyn.messages import Message
from obgyn.references import hadlock
from obgyn.references.ranges import A_CRL, AN_AGE, DAYS, MM, WEEKS, Range
from obgyn.references.reference import Age, Reference, SizeChart, Sizes, WeightFormula, late_age
from obgyn.results.quantity import Biometry
from obgyn.results.result import Equation

NAME = "INTERGROWTH-21st"
_EQUATION = Equation(NAME)
_DATING_CHART = Message("the INTERGROWTH-21st dating chart")
_DATED_CRLS = Range(A_CRL, 15, 95, MM, _DATING_CHART)
_MEETS_HADLOCK_AT_CRL_MM = 30
"""Here the two charts give the same age within 0.02 days, so a smaller CRL goes by Hadlock's."""
_DATED_HCS = Range(Message("An HC"), 80, 380, MM, _DATING_CHART)
_DATED_FLS = Range(Message("An FL"), 8, 85, MM, _DATING_CHART)
_DATED_AGES = Range(AN_AGE, 14, 40, WEEKS, _DATING_CHART)
"""Dating by the head is held to the ages of the size charts."""
_CRL_AGES = Range(AN_AGE, 58, 105, DAYS, Message("the INTERGROWTH-21st CRL chart"))
_AGES_2017 = Range(AN_AGE, 22, 40, WEEKS, Message("the INTERGROWTH-21st 2017 weight chart"))
_AGES_2020 = Range(AN_AGE, 18, 41, WEEKS, Message("the INTERGROWTH-21st 2020 weight chart"))
_WEIGHED_ACS = Range(Message("An AC"), 0, 400, MM, Message("the formula without FL"))
"""That formula levels off here, and past 407 mm a larger abdomen would weigh less."""
_LEAST_SKEW = 1e-9
"""The LMS method divides by the skew, which passes through 0."""


def age_from_crl(crl_mm: float) -> NormalDist:
    """The age in days. Papageorghiou, UOG 2014;44:641-8."""
    _DATED_CRLS.require(crl_mm)
    mean = 40.9041 + 3.21585 * sqrt(crl_mm) + 0.348956 * crl_mm
    return NormalDist(mean, 2.39102 + 0.0193474 * crl_mm)


def crl_for_age(days: float) -> NormalDist:
    """The CRL's distribution, by the same paper."""
    _CRL_AGES.require(days)
    mean = -50.6562 + 0.815118 * days + 0.00535302 * days**2
    return NormalDist(mean, -2.21626 + 0.0984894 * days)


def size_for_age(size: Biometry, weeks: float) -> NormalDist:
    """A size's distribution. Papageorghiou, Lancet 2014;384:869-79."""
    chart = Message("the INTERGROWTH-21st {size} chart", size=size)
    Range(AN_AGE, 14, 40, WEEKS, chart).require(weeks)
    w = weeks
    ln = log(weeks)
    mean, sd = {
        Biometry.HC: (
            -28.2849 + 1.69267 * w**2 - 0.397485 * w**2 * ln,
            1.98735 + 0.0136772 * w**3 - 0.00726264 * w**3 * ln + 0.000976253 * w**3 * ln**2,
        ),
        Biometry.BPD: (
            5.60878 + 0.158369 * w**2 - 0.00256379 * w**3,
            exp(
                0.101242 + 0.00150557 * w**3 - 0.000771535 * w**3 * ln + 0.0000999638 * w**3 * ln**2
            ),
        ),
        Biometry.OFD: (
            -12.4097 + 0.626342 * w**2 - 0.148075 * w**2 * ln,
            exp(-0.880034 + 0.0631165 * w**2 - 0.0317136 * w**2 * ln + 0.00408302 * w**2 * ln**2),
        ),
        Biometry.AC: (
            -81.3243 + 11.6772 * w - 0.000561865 * w**3,
            -4.36302 + 0.121445 * w**2 - 0.0130256 * w**3 + 0.00282143 * w**3 * ln,
        ),
        Biometry.FL: (
            -39.9616 + 4.32298 * w - 0.0380156 * w**2,
            exp(0.605843 - 42.0014 / w**2 + 0.00000917972 * w**3),
        ),
    }[size]
    return NormalDist(mean, sd)


def age_from_head(hc_mm: float, fl_mm: float | None = None) -> float:
    """The age in days from HC, with FL if there is one. Papageorghiou, UOG 2016;48:719-26."""
    _DATED_HCS.require(hc_mm)
    ln = log(hc_mm)
    if fl_mm is None:
        days = exp(0.05970 * ln**2 + 6.409e-9 * hc_mm**3 + 3.3258)
    else:
        _DATED_FLS.require(fl_mm)
        days = exp(0.03243 * ln**2 + 0.001644 * fl_mm * ln + 3.813)
    _DATED_AGES.require(days / 7)
    return days


def weight_g(hc_mm: float, ac_mm: float) -> float:
    """The estimated weight. Stirnemann, UOG 2017;49:478-86."""
    _WEIGHED_ACS.require(ac_mm)
    a = ac_mm / 1000
    return exp(5.084820 - 54.06633 * a**3 - 95.80076 * a**3 * log(a) + 3.136370 * hc_mm / 1000)


class WeightForAge:
    """An LMS chart of the logarithm of weight. Each of the two goes with its own weight formula."""

    def __init__(self, skew: float, median: float, spread: float) -> None:
        self._skew = skew or _LEAST_SKEW
        self._median = median
        self._spread = spread

    @classmethod
    def for_hadlock(cls, weeks: float) -> WeightForAge:
        """For Hadlock's HC-AC-FL weight. Stirnemann, UOG 2020;56:946-8."""
        _AGES_2020.require(weeks)
        t = weeks / 10
        return cls(
            9.43643 + 9.41579 / t**2 - 83.54220 * log(t) / t**2,
            -2.42272 + 1.86478 * sqrt(weeks) - 1.93299e-5 * weeks**3,
            0.0193557 + 0.0310716 / t**2 - 0.0657587 * log(t) / t**2,
        )

    @classmethod
    def for_head_and_abdomen(cls, weeks: float) -> WeightForAge:
        """For `weight_g`. Stirnemann 2017."""
        _AGES_2017.require(weeks)
        w = weeks
        return cls(
            -4.257629 - 2162.234 / w**2 + 0.0002301829 * w**3,
            4.956737 + 0.0005019687 * w**3 - 0.0001227065 * w**3 * log(w),
            1e-4 * (-6.997171 + 0.057559 * w**3 - 0.01493946 * w**3 * log(w)),
        )

    def zscore(self, grams: float) -> float:
        """The z-score of a weight."""
        transformed = (log(grams) / self._median) ** self._skew
        return float((transformed - 1) / (self._skew * self._spread))

    def inv_cdf(self, share: float) -> float:
        """The weight below which that share of fetuses lies."""
        transformed = 1 + self._skew * self._spread * NormalDist().inv_cdf(share)
        return exp(self._median * transformed ** (1 / self._skew))


def _dated_by_crl(crl_mm: float) -> Age:
    if crl_mm < _MEETS_HADLOCK_AT_CRL_MM:
        return hadlock.dated_by_crl(crl_mm)
    return Age(age_from_crl(crl_mm).mean, _EQUATION, f"{NAME}.")


def _dated_by_head(hc_mm: float) -> Age:
    return late_age(age_from_head(hc_mm), _EQUATION, f"{NAME}.")


def _combined_age(sizes: Sizes) -> Age | None:
    if Biometry.HC not in sizes:
        return None
    note = Message("From HC. {chart}.", chart=NAME)
    if Biometry.FL in sizes:
        note = Message("From HC and FL. {chart}.", chart=NAME)
    return late_age(age_from_head(sizes[Biometry.HC], sizes.get(Biometry.FL)), _EQUATION, note)


def _crl_at_weeks(weeks: float) -> NormalDist:
    # Rounding undoes the error of dividing by 7, which would put day 58 outside the chart.
    return crl_for_age(round(7 * weeks, 9))


_LATER_SIZES = (Biometry.HC, Biometry.BPD, Biometry.OFD, Biometry.AC, Biometry.FL)

REFERENCE = Reference(
    "intergrowth",
    NAME,
    ages={Biometry.CRL: _dated_by_crl, Biometry.HC: _dated_by_head},
    sizes={Biometry.CRL: SizeChart(_EQUATION, _crl_at_weeks)}
    | {size: SizeChart(_EQUATION, partial(size_for_age, size)) for size in _LATER_SIZES},
    weights={
        WeightFormula.HADLOCK_HC_AC_FL: SizeChart(
            Equation(f"{NAME} 2020"), WeightForAge.for_hadlock
        ),
        WeightFormula.INTERGROWTH_HC_AC: SizeChart(
            Equation(f"{NAME} 2017"), WeightForAge.for_head_and_abdomen
        ),
    },
    combined_age=_combined_age,
)
