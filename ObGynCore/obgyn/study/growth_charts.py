"""A size or a weight, plotted among the centiles of its reference chart."""

from __future__ import annotations

from contextlib import suppress

import numpy as np

from obgyn.errors import ObGynError, OutOfRange
from obgyn.geometry.shapes import Floats
from obgyn.messages import Message
from obgyn.references.choice import Charts
from obgyn.references.reference import SizeChart
from obgyn.results.chart import Chart
from obgyn.results.quantity import Biometry
from obgyn.results.result import Result
from obgyn.study import weight
from obgyn.study.examination import Examination
from obgyn.tasks.context import Context

_WEEKS = np.arange(8, 42.1, 0.25)
"""Wider than any chart. Each is drawn where it answers."""
_LOWER = Message("5th centile")
_UPPER = Message("95th centile")
_CENTILES = {_LOWER: 0.05, Message("50th centile"): 0.5, _UPPER: 0.95}
_MOST_TELLING = (weight.EFW.name, Biometry.HC, Biometry.AC, Biometry.CRL, Biometry.FL)
"""A report has room for the first few of these."""


def charted_names() -> list[str]:
    """The names of all that can be plotted."""
    sizes = [size.value for size in Biometry if Charts().size_chart(size)]
    return [*sizes, weight.EFW.name]


def growth_chart(examination: Examination, fetus: str, name: str) -> Chart:
    """The chart of one of `charted_names`. Raises `ObGynError` with what is missing for it."""
    context = examination.context(fetus)
    if not context.sizes:
        raise ObGynError(
            Message("Nothing has been measured in millimetres for fetus {fetus}.", fetus=fetus)
        )
    if context.wrong_dates:
        raise OutOfRange(context.wrong_dates)
    charted = _charted(context)
    if name not in charted:
        raise ObGynError(
            Message("There is no {name} to chart for fetus {fetus}.", name=name, fetus=fetus)
        )
    if context.dating is None:
        raise ObGynError(
            "A growth chart needs an age from another source: give the last period or the age."
        )
    value, chart = charted[name]
    return _plotted(value, chart, context.dating.days / 7, fetus)


def most_telling(examination: Examination) -> list[Chart]:
    """The charts that can be drawn, the weights first."""
    charts = []
    for name in _MOST_TELLING:
        for fetus in examination.fetuses:
            with suppress(ObGynError):
                charts.append(growth_chart(examination, fetus, name))
    return charts


def _charted(context: Context) -> dict[str, tuple[Result, SizeChart]]:
    charted = {}
    for size, result in context.biometry().items():
        chart = context.charts.size_chart(size)
        if chart:
            charted[size.value] = result, chart
    estimate = weight.estimate(context)
    if estimate and estimate.chart:
        charted[weight.EFW.name] = estimate.result, estimate.chart
    return charted


def _plotted(value: Result, chart: SizeChart, weeks_today: float, fetus: str) -> Chart:
    assert value.number is not None
    chart.at_weeks(weeks_today)  # Outside the chart there is a message, and no point.
    distributions = {}
    for weeks in np.union1d(_WEEKS, [weeks_today]).tolist():
        with suppress(OutOfRange):
            distributions[weeks] = chart.at_weeks(weeks)
    x = np.array(list(distributions))
    curves: dict[str, Floats] = {}
    for label, share in _CENTILES.items():
        curves[label] = np.array([each.inv_cdf(share) for each in distributions.values()])
    point = np.where(x == weeks_today, chart.convert(value.number), np.nan)
    curves[Message("fetus {fetus}", fetus=fetus)] = point
    title = Message("{name}, {chart}", name=value.title, chart=chart.citation)
    return Chart(title, Message("Weeks"), value.unit, x, curves, limits=(_LOWER, _UPPER))
