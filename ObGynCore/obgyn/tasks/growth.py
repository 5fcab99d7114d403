"""A size's age and centile, by the chosen charts. Each result names its chart."""

from __future__ import annotations

from statistics import NormalDist

from obgyn.errors import OutOfRange
from obgyn.messages import Message
from obgyn.references.choice import Charts
from obgyn.references.dates import Dating
from obgyn.references.reference import SizeChart
from obgyn.results.quantity import Biometry
from obgyn.results.result import Equation, Result, Role
from obgyn.results.units import Unit, weeks_and_days
from obgyn.tasks.context import Context


def interpret(size: Result, context: Context) -> list[Result]:
    """A value, followed by its age and, given an age from another source, its centile."""
    biometry = size.quantity.biometry
    if biometry is None or size.mm is None:
        return [size]
    results = [size, *age(size, biometry, context.charts)]
    chart = context.charts.size_chart(biometry)
    if chart and context.dating:
        results += ranking(size, chart, context.dating)
    elif chart and context.wrong_dates:
        results.append(size.underived(Role.CENTILE, context.wrong_dates))
    return results


def age(size: Result, biometry: Biometry, charts: Charts) -> list[Result]:
    """The age from a size in millimetres, or why there is none. Empty if no chart dates by it."""
    assert size.mm is not None
    try:
        found = charts.age(biometry, size.mm)
    except OutOfRange as error:
        return [size.underived(Role.AGE, str(error))]
    if found is None:
        return []
    return [size.derived(Role.AGE, found.days, Unit.AGE, found.note, found.equation)]


def ranking(size: Result, chart: SizeChart, dating: Dating) -> list[Result]:
    """The z-score and centile of a size or a weight, or why there is no centile."""
    assert size.number is not None
    try:
        distribution = chart.at_weeks(dating.days / 7)
    except OutOfRange as error:
        return [size.underived(Role.CENTILE, str(error))]
    z = distribution.zscore(chart.convert(size.number))
    note = Message(
        "{chart}, at {age} by {source}.",
        chart=chart.citation,
        age=weeks_and_days(dating.days),
        source=dating.describe(),
    )
    # A chart's standard code is that of its centiles.
    uncoded = Equation(chart.equation.name)
    return [
        size.derived(Role.Z_SCORE, z, Unit.SD, note, uncoded),
        size.derived(Role.CENTILE, 100 * NormalDist().cdf(z), Unit.PERCENT, note, chart.equation),
    ]
