"""The one value of each quantity that an examination's images give for each fetus."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from obgyn.cases.case import Case
from obgyn.messages import Message, joined
from obgyn.results.findings import Note
from obgyn.results.quantity import Quantity, Repeats
from obgyn.results.result import Picture, Result, Role
from obgyn.tasks.registry import TASKS


@dataclass(frozen=True)
class Reading:
    """A value as one image gives it."""

    case: Case
    result: Result

    @property
    def is_usable(self) -> bool:
        """Whether it can be combined with others, dated and ranked."""
        return self.result.value is not None and not self.result.unit.is_pixels

    @property
    def picture(self) -> Picture:
        """The frame that it was read on."""
        return Picture(self.case.source.pixels_key, self.result.frame or 0)


@dataclass(frozen=True)
class Row:
    """A result of a report, with the readings that it was combined from, if any."""

    result: Result
    readings: tuple[Reading, ...] = ()


@dataclass(frozen=True)
class Gathered:
    """What an examination's cases give."""

    cases: tuple[Case, ...]
    """Those that count: not rejected, and not displaced by approved ones."""
    by_fetus: dict[str, list[Row]]
    """In the order of the fetuses' letters, and of the tasks' quantities."""


def gather(cases: Iterable[Case]) -> Gathered:
    """Approved values displace the others, and the repeats that remain are combined."""
    read = [(case, _readings(case)) for case in cases if case.state != "rejected"]
    settled = set()
    for _, readings in read:
        for reading in readings:
            if reading.result.approved and reading.is_usable:
                settled.add(_subject(reading))

    counted_cases = []
    repeats: dict[tuple[str, Quantity], list[Reading]] = defaultdict(list)
    for case, readings in read:
        standing = readings
        if case.state != "approved" and not case.rivals:
            standing = [reading for reading in readings if _subject(reading) not in settled]
        if readings and all(reading.result.quantity.is_secondary for reading in standing):
            continue
        counted_cases.append(case)
        for reading in standing:
            repeats[_subject(reading)].append(reading)

    by_fetus: dict[str, list[Row]] = {}
    for fetus in sorted({fetus for fetus, _ in repeats}):
        by_fetus[fetus] = []
        for quantity in _quantities():
            by_fetus[fetus] += _rows(repeats.get((fetus, quantity), []))
    return Gathered(tuple(counted_cases), by_fetus)


def _quantities() -> list[Quantity]:
    declared: list[Quantity] = []
    for task in TASKS.values():
        declared += task.quantities
    return list(dict.fromkeys(declared))


def _readings(case: Case) -> list[Reading]:
    """In an examination, a twin is known by its letter."""
    results = TASKS[case.task].readings(case)
    return [Reading(case, replace(result, is_twin=False)) for result in results]


def _subject(reading: Reading) -> tuple[str, Quantity]:
    return reading.result.fetus, reading.result.quantity


def _rows(readings: Sequence[Reading]) -> list[Row]:
    """One row for the usable repeats of a quantity, and one for each that is in pixels."""
    usable: dict[Picture, Reading] = {}  # The same picture, loaded twice, is one measurement.
    in_pixels = []
    without_value = []
    for reading in readings:
        if reading.is_usable:
            usable[reading.picture] = reading
        elif reading.result.value is None:
            without_value.append(reading.result)
        else:
            in_pixels.append(Row(replace(reading.result, role=Role.UNSCALED), (reading,)))

    if usable:
        counted = tuple(usable.values())
        return [Row(_combined(counted, without_value), counted), *in_pixels]
    if without_value:
        reasons = _notes_of(without_value)
        return [Row(replace(without_value[0], notes=reasons)), *in_pixels]
    return in_pixels


def _combined(readings: Sequence[Reading], without_value: Sequence[Result]) -> Result:
    results = [reading.result for reading in readings]
    values = [result.number for result in results if result.number is not None]
    if results[0].quantity.repeats is Repeats.LARGEST:
        combined = results[values.index(max(values))]
        how = Message("Largest of {count} images.", count=len(results))
    else:
        combined = replace(results[0], value=fmean(values))
        how = Message("Mean of {count} images.", count=len(results))

    notes = list(_notes_of(results))
    if len(results) > 1:
        each = joined((result.text() for result in results), ", ")
        notes += [Note(how), Note(Message("They give {values}.", values=each))]
    for note in _notes_of(without_value):
        notes.append(Note(Message("Another image gives no value. {reason}", reason=note.text)))
    # What was typed on one repeat holds for the others.
    given = [result.given for result in (combined, *results) if result.given]
    return replace(
        combined,
        notes=tuple(notes),
        pictures=frozenset(reading.picture for reading in readings),
        given=given[0] if given else None,
    )


def _notes_of(results: Iterable[Result]) -> tuple[Note, ...]:
    notes: list[Note] = []
    for result in results:
        notes += result.notes
    return tuple(dict.fromkeys(notes))
