"""Whose image a case is: which fetus's, and which examination's."""

from __future__ import annotations

from dataclasses import replace

from obgyn.cases.case import Case
from obgyn.cases.facts import Facts
from obgyn.results.quantity import Biometry
from obgyn.tasks.context import Context
from obgyn.tasks.registry import TASKS


def of_fetus(case: Case, fetus: str) -> Case:
    """The case as another fetus's, which takes its approval back."""
    if case.fetus == fetus:
        return case
    return _without_borrowed(case).with_fetus(fetus)


def joined(case: Case, key: str) -> Case:
    """The case as part of another examination, or with no key, of its own."""
    if case.joined_to == key:
        return case
    if case.joined_to:
        case = replace(case, facts=Facts())  # They are a copy of those of the one that it leaves.
    return _without_borrowed(case).revised(joined_to=key)


def _without_borrowed(case: Case) -> Case:
    """A case's file may hold a copy of another image's value, which is of that fetus alone."""
    borrow = TASKS[case.task].borrow
    if borrow is None:
        return case
    return borrow(case, Context(attempted=frozenset(Biometry)))
