"""A fetus's size or weight at each visit of its pregnancy, on one chart and by one due date."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from datetime import date

from obgyn.errors import OutOfRange
from obgyn.references.reference import SizeChart, WeightFormula, centile_of
from obgyn.results.quantity import Biometry
from obgyn.study import weight
from obgyn.tasks.context import Context, EarlierSizes


@dataclass(frozen=True)
class Measured:
    """A value at one visit."""

    day: date | None
    """None for today."""
    age_days: float
    value: float
    chart: SizeChart | None
    """A weight has the chart of its formula, if that has one."""
    may_be_ranked: bool
    """False for the visit that set the date."""
    is_typed: bool

    @property
    def centile(self) -> float | None:
        """None where the chart doesn't cover the age, or the value mustn't be ranked."""
        if self.chart is None or not self.may_be_ranked:
            return None
        try:
            return centile_of(self.chart.z_score(self.value, self.age_days))
        except OutOfRange:
            return None


def of_size(context: Context, size: Biometry) -> list[Measured]:
    """Oldest first, and today's last. Without dates there is none."""
    chart = context.charts.size_chart(size)
    series = []
    for visit in context.earlier:
        if size in visit.sizes:
            series.append(_earlier(visit, visit.sizes[size], chart, size in visit.typed))
    today = context.biometry().get(size)
    if today and today.mm is not None:
        series += _today(context, today.mm, chart, today.is_typed)
    return series


def of_weight(context: Context) -> list[Measured]:
    """The same for the weight, which is worked out anew from each visit's sizes."""
    series = []
    for visit in context.earlier:
        with suppress(OutOfRange):  # The visit's sizes give no weight.
            formula, grams = _weighed(visit)
            chart = context.charts.weight_chart(formula)
            series.append(_earlier(visit, grams, chart, visit.weight_g is not None))
    today = weight.estimate(context)
    if today and today.result.number is not None:
        series += _today(context, today.result.number, today.chart, today.result.is_typed)
    return series


def _weighed(visit: EarlierSizes) -> tuple[WeightFormula, float]:
    if visit.weight_g is None:
        return weight.weigh(visit.sizes)
    return weight.FORMULA_OF_TYPED, visit.weight_g


def _earlier(
    visit: EarlierSizes, value: float, chart: SizeChart | None, is_typed: bool
) -> Measured:
    return Measured(visit.day, visit.age_days, value, chart, not visit.set_the_date, is_typed)


def _today(
    context: Context, value: float, chart: SizeChart | None, is_typed: bool
) -> list[Measured]:
    if context.age_days is None:
        return []
    return [Measured(None, context.age_days, value, chart, context.dating is not None, is_typed)]
