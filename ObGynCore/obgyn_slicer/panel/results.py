"""The numbers, and all that must be read with them."""

from __future__ import annotations

from slicer.i18n import tr as _

from obgyn.messages import Message
from obgyn.results.result import Result, Role
from obgyn.study.summary import Summary
from obgyn_slicer.logic import MeasurementLogic
from obgyn_slicer.panel.section import Section
from obgyn_slicer.panel.widgets import Table, TableRow, alert, label, say


class ResultsSection(Section[MeasurementLogic]):
    """The open image's part of the report. Each value's notes are its row's tooltip."""

    def build(self) -> None:
        """Add the table, what stands out below it, and the other notes."""
        self._shown: Summary | None = None
        self.table = Table("results", [_("Measurement"), _("Value")])
        self.alerts = alert("alerts")
        self.notes = label(name="notes")
        for widget in (self.table.widget, self.alerts, self.notes):
            self.layout.addWidget(widget)

    def refresh(self) -> None:
        """Show the case's summary, if it has changed."""
        case = self.session.workspace.case
        if case is None or case.is_blank:
            self.widget.visible = False
            self._shown = None
            return
        self.widget.visible = True
        summary = self.session.summary()
        if summary is not self._shown:
            self._shown = summary
            self._show(summary)

    def _show(self, summary: Summary) -> None:
        rows = []
        warnings = []
        charts = []
        for result in summary.measurements:
            note = result.note
            title = result.title
            rows.append(TableRow([title, result.text()], note))
            if summary.case.rivals:
                warnings.append(Message("{title}: {note}", title=title, note=note))
            elif _cannot_be_relied_on(result):
                warnings.append(note)
            elif result.role is Role.AGE:
                charts.append(Message("{title}: {note}", title=title, note=note))
        self.table.fill(rows)
        say(self.alerts, *summary.findings, *summary.doubts, *warnings)
        method = Message("Method: {method}.", method=summary.method)
        say(self.notes, *charts, *summary.checks, method)


def _cannot_be_relied_on(result: Result) -> bool:
    return result.value is None or result.is_doubted or result.unit.is_pixels
