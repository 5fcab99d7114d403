"""Where readers disagree there is no value, and a note that says what each decided."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from obgyn.cases.case import Case
from obgyn.messages import Message, joined
from obgyn.results.quantity import Quantity
from obgyn.results.result import Result


def disputed_readings(
    rivals: Sequence[Case], read: Callable[[Case], list[Result]], main_quantity: Quantity
) -> list[Result]:
    """A result without a value for each that any of the readers approved."""
    approved = [_by_name(read(rival)) if rival.state == "approved" else {} for rival in rivals]
    everything: dict[str, Result] = {}
    for readings in approved:
        everything |= readings
    if not everything:
        nothing = replace(Result.missing(main_quantity, ""), fetus=rivals[0].fetus)
        everything = _by_name([nothing])

    differ_on_fetus = len({rival.fetus for rival in rivals if rival.state == "approved"}) > 1
    results = []
    for key, reading in everything.items():
        opinions = []
        for rival, readings in zip(rivals, approved, strict=True):
            opinions.append(_opinion(rival, readings.get(key), differ_on_fetus))
        note = Message("Readers disagree: {opinions}.", opinions=joined(opinions, "; "))
        missing = Result.missing(reading.quantity, note)
        results.append(
            replace(missing, fetus=reading.fetus, phase=reading.phase, is_twin=reading.is_twin)
        )
    return results


def _by_name(readings: Sequence[Result]) -> dict[str, Result]:
    return {reading.name: reading for reading in readings}


def _opinion(case: Case, reading: Result | None, names_fetus: bool) -> Message:
    reader = case.reader or Message("a reader who was not recorded")
    if case.state == "rejected":
        return Message("{reader} rejected the image", reader=reader)
    if reading is None or reading.value is None:
        return Message("{reader} approved no such value", reader=reader)
    approved = Message("{reader} approved {value}", reader=reader, value=reading.text())
    if names_fetus:
        approved = Message("{approved} for fetus {fetus}", approved=approved, fetus=reading.fetus)
    finding = reading.against_cut_off().finding
    if finding:
        return Message("{approved} ({finding})", approved=approved, finding=finding)
    return approved
