"""What a set of reference charts declares."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from statistics import NormalDist
from typing import Protocol, TypeAlias

from obgyn.messages import Message, joined
from obgyn.results.quantity import Biometry
from obgyn.results.result import Equation

Sizes: TypeAlias = Mapping[Biometry, float]
"""A fetus's sizes in millimetres."""

_UNCERTAIN_AFTER_DAYS = 26 * 7
"""From here on, fetuses of one age differ in size by weeks of growth."""


class Distribution(Protocol):
    """A size among fetuses of one age. `statistics.NormalDist` is one."""

    def zscore(self, value: float, /) -> float:
        """How many standard deviations a value lies above the median."""

    def inv_cdf(self, share: float, /) -> float:
        """The value below which that share of fetuses lies."""


@dataclass(frozen=True)
class Age:
    """The age that a size suggests."""

    days: float
    equation: Equation
    note: str
    """Names the equation, and says what must be known of it."""
    warning: str = ""


def late_age(days: float, equation: Equation, note: str) -> Age:
    """An age from a size of the second or third trimester, with a warning if it is late."""
    if days > _UNCERTAIN_AFTER_DAYS:
        return Age(days, equation, note, Message("Dating this late is uncertain by weeks."))
    return Age(days, equation, note)


def _as_measured(value: float) -> float:
    return value


@dataclass(frozen=True)
class SizeChart:
    """How a size or a weight is distributed at each age."""

    equation: Equation
    at_weeks: Callable[[float], Distribution]
    """Raises `OutOfRange` for an age that the chart doesn't cover."""
    convert: Callable[[float], float] = _as_measured
    """From our way of measuring to the chart's."""
    conversion: str = ""
    """Names that conversion."""

    @property
    def citation(self) -> Message:
        """The chart's name, with its conversion."""
        return joined([self.equation.name, self.conversion], ", ")

    def z_score(self, value: float, age_days: float) -> float:
        """Of a value as we measure it. May raise `OutOfRange`."""
        return self.at_weeks(age_days / 7).zscore(self.convert(value))


def centile_of(z_score: float) -> float:
    """From 0 to 100."""
    return 100 * NormalDist().cdf(z_score)


class WeightFormula(Enum):
    """A weight is ranked only on a chart that was made for its formula."""

    HADLOCK_HC_AC_FL = auto()
    HADLOCK_AC_FL = auto()
    INTERGROWTH_HC_AC = auto()


@dataclass(frozen=True)
class Reference:
    """Charts that are chosen together. What they lack comes from the others in the registry."""

    name: str
    """As `--chart` takes it, and as it is stored."""
    title: str
    ages: Mapping[Biometry, Callable[[float], Age]] = field(default_factory=dict)
    """Each takes millimetres."""
    sizes: Mapping[Biometry, SizeChart] = field(default_factory=dict)
    weights: Mapping[WeightFormula, SizeChart] = field(default_factory=dict)
    combined_age: Callable[[Sizes], Age | None] | None = None
    """From whichever of BPD, HC, AC and FL there are, or None if those aren't enough."""
