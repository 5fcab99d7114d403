"""The numbers, and all that must be read with them."""

from __future__ import annotations

from html import escape

import qt
from slicer.i18n import tr as _

from obgyn.cases.case import Case
from obgyn.tasks.lengths import CHECK_SCALE
from obgyn_slicer.logic import MeasurementLogic
from obgyn_slicer.panel.widgets import Section, label, say


class ResultsSection(Section[MeasurementLogic]):
    def build(self) -> None:
        self.table = qt.QTableWidget(0, 2)
        self.table.objectName = "results"
        self.table.setHorizontalHeaderLabels([_("Measurement"), _("Value")])
        self.table.horizontalHeader().setSectionResizeMode(0, qt.QHeaderView.Stretch)
        self.table.verticalHeader().visible = False
        self.table.verticalHeader().defaultSectionSize = self.table.fontMetrics().height() + 6
        self.table.setEditTriggers(qt.QAbstractItemView.NoEditTriggers)
        self.alerts, self.notes = label(alert=True), label()
        self.alerts.objectName, self.notes.objectName = "alerts", "notes"
        for widget in (self.table, self.alerts, self.notes):
            self.layout.addWidget(widget)
        self._shown: Case | None = None

    def refresh(self) -> None:
        case = self.logic.workspace.case
        self.widget.visible = bool(case and case.shapes)
        if case is None or case is self._shown:
            return
        self._shown, summary = case, self.logic.summary()
        rows = summary.measurements
        self.table.setRowCount(len(rows))
        for index, each in enumerate(rows):
            for column, text in enumerate((each.name.replace("_", " "), each.text())):
                item = qt.QTableWidgetItem(text)
                item.setToolTip(escape(each.note))
                self.table.setItem(index, column, item)
        line = self.table.verticalHeader().defaultSectionSize
        self.table.setFixedHeight(self.table.horizontalHeader().sizeHint.height() + line * min(len(rows), 9) + 4)
        doubts = case.proposal.doubts if case.proposal and case.state == "proposed" else ()
        urgent = [each.note for each in rows if each.value is None or CHECK_SCALE in each.note or each.unit == "px"]
        say(self.alerts, "\n".join(filter(None, dict.fromkeys([*(each.finding for each in rows), *doubts, *urgent]))))
        remarks = [remark for remark in summary.remarks if remark not in doubts]
        say(self.notes, "\n".join([*remarks, _("Method: {method}.").format(method=summary.method)]))
