"""Hadlock's charts. The equations take cm, and BPD outer to inner; these functions take mm."""

from __future__ import annotations

from functools import partial
from math import exp
from statistics import NormalDist, fmean

from obgyn.messages import Message
from obgyn.references.ranges import A_CRL, AN_AGE, MM, WEEKS, Range
from obgyn.references.reference import Age, Reference, SizeChart, Sizes, WeightFormula, late_age
from obgyn.results.codes import dcm, loinc
from obgyn.results.quantity import Biometry
from obgyn.results.result import Equation

_1984 = "Hadlock 1984"
_CONVERTED = Message("BPD converted to outer-to-inner (Wong 2018)")
_AGES_1984 = Range(AN_AGE, 14, 42, WEEKS, Message("Hadlock's 1984 charts"))
_AGES_1991 = Range(AN_AGE, 10, 40, WEEKS, Message("Hadlock's 1991 weight chart"))
_CRLS_1992 = Range(A_CRL, 2, 84, MM, Message("Hadlock's 1992 chart"))
_AGE_CODES = {
    Biometry.BPD: "11902-4",
    Biometry.HC: "11932-1",
    Biometry.AC: "11892-7",
    Biometry.FL: "11920-6",
}
_SIZE_CODES = {
    Biometry.BPD: "33198-3",
    Biometry.HC: "33173-6",
    Biometry.AC: "33146-2",
    Biometry.FL: "33166-0",
}


def outer_to_inner(bpd_mm: float) -> float:
    """From an outer-to-outer BPD. Wong, Australas J Ultrasound Med 2018;21:161-8."""
    return -0.403458 + 0.9714153 * bpd_mm


def size_in_weeks(size: Biometry, mm: float) -> float:
    """The dating equation, whatever its range. Radiology 1984;152:497-501."""
    cm = mm / 10
    weeks = {
        Biometry.BPD: 9.54 + 1.482 * cm + 0.1676 * cm**2,
        Biometry.HC: 8.96 + 0.540 * cm + 0.0003 * cm**3,
        Biometry.AC: 8.14 + 0.753 * cm + 0.0036 * cm**2,
        Biometry.FL: 10.35 + 2.460 * cm + 0.170 * cm**2,
    }
    return weeks[size]


def age_from(size: Biometry, mm: float) -> float:
    """The age in days from one size."""
    weeks = size_in_weeks(size, mm)
    _AGES_1984.require(weeks)
    return 7 * weeks


def age_from_all(bpd_mm: float, hc_mm: float, ac_mm: float, fl_mm: float) -> float:
    """The age in days from all four sizes, by the same paper."""
    weeks = 10.85 + 0.060 * hc_mm * fl_mm / 100 + 0.670 * bpd_mm / 10 + 0.168 * ac_mm / 10
    _AGES_1984.require(weeks)
    return 7 * weeks


def size_for_age(size: Biometry, weeks: float) -> NormalDist:
    """A size's distribution in mm, by the same paper."""
    _AGES_1984.require(weeks)
    mean_cm, sd_cm = {
        Biometry.BPD: (-3.08 + 0.41 * weeks - 0.000061 * weeks**3, 0.30),
        Biometry.HC: (-11.48 + 1.56 * weeks - 0.0002548 * weeks**3, 1.00),
        Biometry.AC: (-13.3 + 1.61 * weeks - 0.00998 * weeks**2, 1.34),
        Biometry.FL: (-3.91 + 0.427 * weeks - 0.0034 * weeks**2, 0.30),
    }[size]
    return NormalDist(10 * mean_cm, 10 * sd_cm)


def age_from_crl(crl_mm: float) -> float:
    """The age in days. Radiology 1992;182:501."""
    _CRLS_1992.require(crl_mm)
    cm = crl_mm / 10
    log_weeks = 1.684969 + 0.315646 * cm - 0.049306 * cm**2 + 0.004057 * cm**3 - 0.000120456 * cm**4
    return 7 * exp(log_weeks)


def weight_g(ac_mm: float, fl_mm: float, hc_mm: float | None = None) -> float:
    """The estimated weight. Am J Obstet Gynecol 1985;151:333-7."""
    ac = ac_mm / 10
    fl = fl_mm / 10
    if hc_mm is None:
        log_grams = 1.304 + 0.05281 * ac + 0.1938 * fl - 0.004 * ac * fl
    else:
        log_grams = 1.326 - 0.00326 * ac * fl + 0.0107 * hc_mm / 10 + 0.0438 * ac + 0.158 * fl
    return float(10**log_grams)


class WeightForAge:
    """The weight chart of Radiology 1991;181:129, as its printed table has it.

    The table's 3rd, 10th, 90th and 97th centiles are fixed shares of the median. Between them,
    z is interpolated.
    """

    _SHARES_OF_MEDIAN = {0.03: 0.75, 0.1: 0.83, 0.5: 1.0, 0.9: 1.17, 0.97: 1.25}

    def __init__(self, weeks: float) -> None:
        _AGES_1991.require(weeks)
        median_g = exp(0.578 + 0.332 * weeks - 0.00354 * weeks**2)
        self._z = [NormalDist().inv_cdf(centile) for centile in self._SHARES_OF_MEDIAN]
        self._grams = [median_g * share for share in self._SHARES_OF_MEDIAN.values()]

    def zscore(self, grams: float) -> float:
        """The z-score of a weight."""
        return _interpolated(self._grams, self._z, grams)

    def inv_cdf(self, share: float) -> float:
        """The weight below which that share of fetuses lies."""
        return _interpolated(self._z, self._grams, NormalDist().inv_cdf(share))


def _interpolated(xs: list[float], ys: list[float], x: float) -> float:
    """Linear between the points. Beyond them, the outer segments go on."""
    index = sum(x > inner for inner in xs[1:-1])
    rise = ys[index + 1] - ys[index]
    return ys[index] + (x - xs[index]) * rise / (xs[index + 1] - xs[index])


def _dated(size: Biometry, mm: float) -> Age:
    equation = Equation(_1984, loinc(_AGE_CODES[size], f"{size}, {_1984}"))
    if size is not Biometry.BPD:
        return late_age(age_from(size, mm), equation, f"{_1984}.")
    note = Message("{chart}, {conversion}.", chart=_1984, conversion=_CONVERTED)
    return late_age(age_from(size, outer_to_inner(mm)), equation, note)


def dated_by_crl(crl_mm: float) -> Age:
    """That age with its source. The other references use it for small embryos."""
    equation = Equation("Hadlock 1992", loinc("11910-7", "CRL, Hadlock 1992"))
    return Age(age_from_crl(crl_mm), equation, f"{equation.name}.")


def _combined_age(sizes: Sizes) -> Age:
    if sizes.keys() == _AGE_CODES.keys():
        bpd_mm = outer_to_inner(sizes[Biometry.BPD])
        days = age_from_all(bpd_mm, sizes[Biometry.HC], sizes[Biometry.AC], sizes[Biometry.FL])
        note = Message("From BPD, HC, AC and FL. {chart}.", chart=_1984)
    else:
        days = fmean(_dated(size, mm).days for size, mm in sizes.items())
        note = Message(
            "Mean of the ages from {sizes}. {chart}.", sizes=", ".join(sizes), chart=_1984
        )
    return late_age(days, Equation(_1984), note)


def _size_chart(size: Biometry) -> SizeChart:
    equation = Equation(_1984, loinc(_SIZE_CODES[size], f"{size} by GA, {_1984}"))
    if size is Biometry.BPD:
        return SizeChart(equation, partial(size_for_age, size), outer_to_inner, _CONVERTED)
    return SizeChart(equation, partial(size_for_age, size))


_WEIGHT_TABLE = Equation(Message("Hadlock 1991 table"), dcm("128041", "FWP by GA, Hadlock, 1991"))

REFERENCE = Reference(
    "hadlock",
    "Hadlock",
    ages={Biometry.CRL: dated_by_crl} | {size: partial(_dated, size) for size in _AGE_CODES},
    sizes={size: _size_chart(size) for size in _SIZE_CODES},
    weights={WeightFormula.HADLOCK_HC_AC_FL: SizeChart(_WEIGHT_TABLE, WeightForAge)},
    combined_age=_combined_age,
)
