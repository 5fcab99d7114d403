"""The examination that the open image belongs to."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from obgyn.cases.case import Case
from obgyn.errors import DocumentError, ObGynError
from obgyn.pregnancy.examination import Examination
from obgyn.pregnancy.gathering import examination_key
from obgyn.reports.examinations import SHARED
from obgyn.scans.scan import Scan
from obgyn.tasks.task import Chart
from obgyn_slicer.scene import examinations
from obgyn_slicer.scene.store import StoredCase
from obgyn_slicer.session import Session


def fetus_of(session: Session) -> str:
    return str(session.case.details.get("fetus", "A"))


def current(session: Session) -> Examination:
    return examinations.around(session.opened.history.case)


def set_facts(session: Session, details: dict[str, str | float | None]) -> None:
    """Set `lmp`, `scan_date`, `ga_days`, `chart`, `sac_rule` or `transvaginal`, and for this image's fetus
    `embryo` and `heartbeat`. None removes one. No approval is taken back: no measurement changes."""
    if unknown := details.keys() - {*SHARED, "embryo", "heartbeat"}:
        raise DocumentError(f"An examination has no {unknown.pop()}.")
    session.task.check(
        replace(
            session.case,
            details={name: value for name, value in details.items() if value is not None},
        )
    )
    key = examination_key(session.settled())
    given = {
        name if name in SHARED else f"{fetus_of(session)}.{name}": value
        for name, value in details.items()
    }
    merged = {**examinations.details_of(key), **given}
    examinations.set_details(
        key, {name: value for name, value in merged.items() if value is not None}
    )
    session.refresh()


def set_fetus(session: Session, fetus: str) -> None:
    """Say which twin this image shows: A, B or C."""
    _set_for_image(session, fetus=fetus)


def other_examinations(session: Session) -> dict[str, Any]:
    """The examinations that this image could join, by key, each with one of its volumes."""
    if session.case.source.study_uid:
        return {}
    found = {
        examination_key(case): node.GetNodeReference("volume")
        for node, case in reversed(examinations.cases())
        if case.shapes
    }
    return {key: volume for key, volume in found.items() if volume is not session.volume}


def join(session: Session, volume: Any) -> None:
    """Make a picture part of another image's examination, or with None, of none."""
    if session.case.source.study_uid:
        raise ObGynError("A DICOM image belongs to its own study, and can't join another.")
    keys = [
        examination_key(case)
        for node, case in examinations.cases()
        if node.GetNodeReference("volume") is volume
    ]
    if volume is not None and not keys:
        raise ObGynError("Nothing has been measured on that image.")
    _set_for_image(session, examination=keys[0] if keys else None)


def _set_for_image(session: Session, **details: str | None) -> None:
    """Whose picture it is holds for every measurement on it, and changes none of them."""

    def changed(case: Case) -> Case:
        return replace(case.with_inputs(None, **details), state=case.state)

    own = session.task.check(changed(session.settled()))
    for node, case in examinations.cases():
        if node.GetNodeReference("volume") is session.volume:
            StoredCase(node).write(changed(case))
    session.change(own)


def show_growth_chart(session: Session, name: str) -> None:
    def chart() -> Chart:
        for fetus in current(session).fetuses():
            if fetus.name == fetus_of(session):
                return fetus.growth_chart(name)
        raise ObGynError(f"Nothing has been measured in millimetres for fetus {fetus_of(session)}.")

    def charts() -> list[Chart]:
        with suppress(ObGynError):
            return [chart()]
        return []

    chart()
    session.plot.show(lambda: next(iter(charts()), None))


def examination_and_scans(session: Session) -> tuple[Examination, Callable[[Case], Scan]]:
    examination = current(session)
    ids = {case.id for case in examination.cases}
    frames = {
        case.id: StoredCase(node).frames() for node, case in examinations.cases() if case.id in ids
    }
    return examination, lambda case: Scan(frames[case.id], case.source, case.calibration)
