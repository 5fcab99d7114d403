"""The values by which two drawings of one picture are compared."""

from __future__ import annotations

from typing import NamedTuple

from obgyn.cases.case import Case
from obgyn.results.units import Unit
from obgyn.tasks.task import Task


class Size(NamedTuple):
    """A length, an area, a volume or an angle."""

    value: float
    unit: Unit
    is_headline: bool
    """Whether it is one of the few by which models and readers are compared."""


def sizes_of(task: Task, case: Case) -> dict[str, Size]:
    """The values that are read off a case's shapes, by their names in the tables."""
    sizes = {}
    for result in task.readings(case):
        if result.number is not None and result.unit.is_geometric:
            is_headline = result.quantity in task.labels.headline and not result.is_twin
            sizes[result.name] = Size(result.number, result.unit, is_headline)
    return sizes
