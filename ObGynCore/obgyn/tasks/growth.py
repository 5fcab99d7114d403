"""A size's age and centile, by the chosen charts. Each result names its chart."""

from __future__ import annotations

from dataclasses import replace

from obgyn.errors import OutOfRange
from obgyn.messages import Message
from obgyn.references import growth_limits
from obgyn.references.choice import Charts
from obgyn.references.growth_limits import Limits
from obgyn.references.reference import SizeChart, centile_of
from obgyn.results.quantity import Biometry
from obgyn.results.result import Result, Role
from obgyn.results.units import Unit, weeks_and_days
from obgyn.tasks.context import Context
from obgyn.tasks.lengths import notes


def interpret(size: Result, context: Context) -> list[Result]:
    """A value, followed by its age and, given an age from another source, its centile."""
    biometry = size.quantity.biometry
    if biometry is None or size.mm is None:
        return [size]
    results = [size, *age(size, biometry, context.charts)]
    chart = context.charts.size_chart(biometry)
    if chart:
        results += ranking(size, chart, context, growth_limits.OF_SIZES.get(biometry))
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
    dated = size.derived(Role.AGE, found.days, Unit.AGE, found.note, found.equation)
    return [replace(dated, notes=notes(found.note, found.warning))]


def ranking(
    size: Result, chart: SizeChart, context: Context, limits: Limits | None = None
) -> list[Result]:
    """The z-score and centile of a size or a weight, with any finding, or why there are none."""
    assert size.number is not None
    dating = context.dating
    if dating is None:
        return [size.underived(Role.CENTILE, context.wrong_dates)] if context.wrong_dates else []
    try:
        z_score = chart.z_score(size.number, dating.days)
    except OutOfRange as error:
        return [size.underived(Role.CENTILE, str(error))]
    note = Message(
        "{chart}, at {age} by {source}.",
        chart=chart.citation,
        age=weeks_and_days(dating.days),
        source=dating.describe(),
    )
    ranks = [
        size.derived(Role.Z_SCORE, z_score, Unit.SD, note, chart.equation),
        size.derived(Role.CENTILE, centile_of(z_score), Unit.PERCENT, note, chart.equation),
    ]
    if limits is None:
        return ranks
    return [limits.applied(rank, chart.equation.name) for rank in ranks]
