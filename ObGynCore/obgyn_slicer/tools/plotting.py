"""Plot the open case's own charts."""

from __future__ import annotations

from obgyn.progress import Progress
from obgyn.results.chart import Chart
from obgyn_slicer.session import Session


def show_chart(session: Session, index: int, wait: bool) -> None:
    """Show one of the task's charts, which then follows the case."""
    case = session.reporting.completed(session.settled())

    def chart() -> Chart | None:
        charts = session.plot.charts_of(session.reporting.completed(session.case))
        return next(iter(charts[index:]), None)

    def precompute(progress: Progress) -> None:
        session.plot.charts_of(case)

    def show(_: None) -> None:
        session.plot.show(chart)

    if wait or session.job:
        session.plot.show(chart)
    else:
        session.start(precompute, show)
