"""Change the examination that the open image belongs to, and plot its growth."""

from __future__ import annotations

from collections.abc import Mapping

from obgyn.cases.settings import Scalar
from obgyn.errors import ObGynError
from obgyn.results.chart import Chart
from obgyn.study.examination import Examination, examination_key
from obgyn.study.growth_charts import growth_chart
from obgyn_slicer.scene import examinations, picture
from obgyn_slicer.scene.nodes import Node
from obgyn_slicer.session import Session


def current(session: Session) -> Examination:
    """The examination of the open image."""
    opened = session.opened
    return session.reporting.examination() or examinations.around(opened.history.case, opened.scope)


def set_facts(session: Session, values: Mapping[str, Scalar | None]) -> None:
    """Set facts, or answers for the open image's fetus. No case changes, and no step of undo."""
    case = session.settled()
    before = current(session).entered
    entered = before.changed(case.fetus, **values)
    if entered is not before:
        examinations.enter(case, entered, session.signature, session.opened.scope)
    session.publish()


def set_fetus(session: Session, fetus: str) -> None:
    """Say which twin the open image shows. That takes back the approvals of all its cases."""
    session.change_picture(picture.of_fetus(session.settled(), fetus), picture.with_subject_of)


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
    session.change_picture(picture.joined(session.settled(), key), picture.with_subject_of)


def _key_of(volume: Node) -> str:
    for stored in examinations.obstetric_cases():
        if stored.volume is volume:
            return examination_key(stored.read())
    raise ObGynError("Nothing has been measured on that image.")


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
