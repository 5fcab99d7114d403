"""Change the examination that the open image belongs to, and plot its growth."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

from obgyn.cases.case import Case
from obgyn.cases.facts import Facts
from obgyn.cases.settings import Scalar
from obgyn.errors import ObGynError
from obgyn.results.chart import Chart
from obgyn.results.quantity import Biometry
from obgyn.study.entered import Entered
from obgyn.study.examination import Examination, examination_key
from obgyn.study.growth_charts import growth_chart
from obgyn.tasks.context import Context
from obgyn.tasks.registry import TASKS
from obgyn_slicer.scene import examinations
from obgyn_slicer.scene.nodes import Node
from obgyn_slicer.session import Session


def current(session: Session) -> Examination:
    """The examination of the open image."""
    return examinations.around(session.opened.history.case)


def set_facts(session: Session, values: Mapping[str, Scalar | None]) -> None:
    """Set facts, or answers for the open image's fetus. No case changes, and no step of undo."""
    case = session.settled()
    key = examination_key(case)
    examinations.enter(key, examinations.entered_for(key).changed(case.fetus, **values))
    session.publish()


def adopt(session: Session, entered: Entered) -> None:
    """Take what a report says of its examination. What was entered in this scene stands."""
    if entered == Entered():
        return
    key = examination_key(session.case)
    examinations.enter(key, examinations.entered_for(key).over(entered))
    session.publish()


def set_fetus(session: Session, fetus: str) -> None:
    """Say which twin the open image shows."""
    _change_image(session, partial(_of_fetus, fetus))


def joinable(session: Session) -> dict[str, Node]:
    """The examinations that the open image could join, by key, each with its first volume."""
    if session.case.source.study_uid:
        return {}
    volumes = {}
    for stored in reversed(examinations.obstetric_cases()):
        if stored.read().shapes:
            volumes[examination_key(stored.read())] = stored.volume
    return {key: volume for key, volume in volumes.items() if volume is not session.volume}


def join(session: Session, volume: Node) -> None:
    """Make the open picture part of another image's examination, or with None, of none."""
    if session.case.source.study_uid:
        raise ObGynError("A DICOM image belongs to its own study, and can't join another.")
    key = "" if volume is None else _key_of(volume)
    _change_image(session, partial(_joined, key))


def _key_of(volume: Node) -> str:
    for stored in examinations.obstetric_cases():
        if stored.volume is volume:
            return examination_key(stored.read())
    raise ObGynError("Nothing has been measured on that image.")


def _of_fetus(fetus: str, case: Case) -> Case:
    if case.fetus == fetus:
        return case
    return replace(_without_borrowed(case), fetus=fetus)


def _joined(key: str, case: Case) -> Case:
    if case.joined_to == key:
        return case
    if case.joined_to:
        case = replace(case, facts=Facts())  # They are a copy of those of the one that it leaves.
    return replace(_without_borrowed(case), joined_to=key)


def _without_borrowed(case: Case) -> Case:
    """A case's file may hold a copy of another image's value, which is of that fetus alone."""
    borrow = TASKS[case.task].borrow
    if borrow is None:
        return case
    return borrow(case, Context(attempted=frozenset(Biometry)))


def _change_image(session: Session, changed: Callable[[Case], Case]) -> None:
    """Whose picture it is holds for every measurement on it, and takes no approval back."""
    own = changed(session.settled())
    for stored in examinations.obstetric_cases():
        if stored.volume is session.volume:
            stored.write(changed(stored.read()))
    session.change(own)


def show_growth_chart(session: Session, name: str) -> None:
    """Plot a size or the weight of the open image's fetus, for as long as there is one."""

    def chart() -> Chart:
        return growth_chart(current(session), session.case.fetus, name)

    def chart_if_any() -> Chart | None:
        try:
            return chart()
        except ObGynError:
            return None

    chart()  # If there is none to begin with, the user is told why.
    session.plot.show(chart_if_any)
