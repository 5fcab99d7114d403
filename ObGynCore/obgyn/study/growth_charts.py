"""All fetuses' sizes or weights at all visits, plotted among the centiles of their chart."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

import numpy as np

from obgyn.errors import ObGynError, OutOfRange
from obgyn.geometry.shapes import Floats
from obgyn.messages import Message
from obgyn.references.choice import Charts
from obgyn.references.reference import SizeChart
from obgyn.results.chart import CENTILES, Chart, fetus_name, outer_curves
from obgyn.results.quantity import Biometry
from obgyn.results.units import Unit
from obgyn.study import series, weight
from obgyn.study.examination import Examination
from obgyn.study.series import Measured
from obgyn.tasks.context import Context
from obgyn.tasks.registry import TASKS

_WEEKS = np.arange(8, 42.1, 0.25)
"""Wider than any chart. Each is drawn where it answers."""
_IN_A_REPORT = (weight.EFW.name, Biometry.HC, Biometry.AC, Biometry.FL)


def _tasks_charts() -> dict[str, Callable[[Mapping[str, Context]], Chart]]:
    charts: dict[str, Callable[[Mapping[str, Context]], Chart]] = {}
    for task in TASKS.values():
        charts |= task.reference_charts
    return charts


def charted_names() -> list[str]:
    """The names of all that can be plotted."""
    sizes = [size.value for size in Biometry if Charts().size_chart(size)]
    return [*sizes, weight.EFW.name, *_tasks_charts()]


def contexts_of(examination: Examination) -> dict[str, Context]:
    """Those of all the pregnancy's fetuses, also of one that wasn't measured today."""
    return {fetus: examination.context(fetus) for fetus in examination.pregnancy.fetuses}


def series_of(context: Context, name: str) -> list[Measured]:
    """One fetus's weight, or its size of that name, at each visit."""
    if name == weight.EFW.name:
        return series.of_weight(context)
    return series.of_size(context, Biometry(name))


def growth_chart(examination: Examination, name: str) -> Chart:
    """The chart of one of `charted_names`. Raises `ObGynError` with what is missing for it."""
    if name not in charted_names():
        known = ", ".join(charted_names())
        message = Message("There is no chart of {name}, only of {known}.", name=name, known=known)
        raise ObGynError(message)
    contexts = contexts_of(examination)
    if name in _tasks_charts():
        return _tasks_charts()[name](contexts)
    if examination.wrong_dates:
        raise OutOfRange(examination.wrong_dates)
    if examination.dating is None or examination.pregnancy.is_dated_today:
        raise ObGynError(
            "A growth chart needs an age from another source: give the last period or the age."
        )
    by_fetus = {fetus: series_of(context, name) for fetus, context in contexts.items()}
    chart = _latest_chart(by_fetus)
    if chart is None:
        raise ObGynError(Message("There is no {name} to chart.", name=name))
    return _plotted(name, chart, by_fetus)


def of_report(examination: Examination) -> list[Chart]:
    """The charts of growth; or before there are any, that of the CRL. Then the tasks' own."""
    charts = []
    if any(context.dating for context in contexts_of(examination).values()):
        charts = _drawable(examination, _IN_A_REPORT) or _drawable(examination, [Biometry.CRL])
    return charts + _drawable(examination, list(_tasks_charts()))


def _drawable(examination: Examination, names: Sequence[str]) -> list[Chart]:
    charts = []
    for name in names:
        with suppress(ObGynError):
            charts.append(growth_chart(examination, name))
    return charts


def _latest_chart(by_fetus: Mapping[str, Sequence[Measured]]) -> SizeChart | None:
    """A weight's chart depends on its formula, which may differ from visit to visit."""
    latest = None
    for own in by_fetus.values():
        for measured in own:
            if measured.chart and (latest is None or measured.age_days > latest.age_days):
                latest = measured
    return latest.chart if latest else None


def _plotted(name: str, chart: SizeChart, by_fetus: Mapping[str, Sequence[Measured]]) -> Chart:
    points = _points(chart, by_fetus)
    distributions = {}
    for weeks in _WEEKS.tolist():
        with suppress(OutOfRange):
            distributions[weeks] = chart.at_weeks(weeks)
    curves: dict[str, Floats] = {}
    for label, centile in CENTILES.items():
        curves[label] = np.array([each.inv_cdf(centile / 100) for each in distributions.values()])
    title = Message("{name}, {chart}", name=str(name), chart=chart.citation)
    unit = Unit.GRAM if name == weight.EFW.name else Unit.MM
    x = np.array(list(distributions))
    return Chart(title, Message("Weeks"), unit, x, curves, outer_curves(CENTILES), points)


def _points(chart: SizeChart, by_fetus: Mapping[str, Sequence[Measured]]) -> dict[str, Floats]:
    """What belongs on a chart. Raises `OutOfRange` if it covers none of the visits."""
    points: dict[str, Floats] = {}
    outside = OutOfRange("The chart covers none of the visits.")
    for fetus, own in by_fetus.items():
        rows = []
        for measured in own:
            weeks = measured.age_days / 7
            try:
                chart.at_weeks(weeks)
            except OutOfRange as error:
                outside = error
                continue
            if measured.chart is chart:
                rows.append([weeks, chart.convert(measured.value)])
        if rows:
            points[fetus_name(fetus)] = np.array(rows)
    if not points:
        raise outside
    return points
