"""The numbers, and all that must be read with them."""

from __future__ import annotations

from slicer.i18n import tr as _

from obgyn.cases.case import Case
from obgyn.tasks.lengths import CHECK_SCALE
from obgyn_slicer.logic import MeasurementLogic
from obgyn_slicer.panel.section import Section
from obgyn_slicer.panel.widgets import TableRow, alert, fill_table, label, results_table, say
from obgyn_slicer.translation import translated


class ResultsSection(Section[MeasurementLogic]):
    def build(self) -> None:
        self.table = results_table("results", [_("Measurement"), _("Value")])
        self.alerts, self.notes = alert("alerts"), label()
        self.alerts.objectName, self.notes.objectName = "alerts", "notes"
        for widget in (self.table, self.alerts, self.notes):
            self.layout.addWidget(widget)
        self._shown: Case | None = None

    def refresh(self) -> None:
        case = self.session.workspace.case
        self.widget.visible = bool(case and not case.is_blank)
        if case is None or (case is self._shown and self.session.job):
            return
        self._shown, summary = case, self.logic.summary()
        rows = summary.measurements
        fill_table(
            self.table,
            [TableRow([each.name.replace("_", " "), each.text()], each.note) for each in rows],
        )
        doubts = case.proposal.doubts if case.proposal and case.state == "proposed" else ()
        urgent = [
            each.note
            for each in rows
            if each.value is None or CHECK_SCALE in each.note or each.unit == "px"
        ]
        say(
            self.alerts,
            "\n".join(
                filter(None, dict.fromkeys([*(each.finding for each in rows), *doubts, *urgent]))
            ),
        )
        charts = [
            f"{each.name.replace('_', ' ')}: {each.note}" for each in rows if each.unit == "d"
        ]
        remarks = charts + [remark for remark in summary.remarks if remark not in doubts]
        say(
            self.notes,
            "\n".join([*remarks, _("Method: {method}.").format(method=translated(summary.method))]),
        )
