"""The examination: dates, charts, and one table across its images."""

from __future__ import annotations

from functools import partial
from typing import Any

import qt
from slicer.i18n import tr as _

from obgyn.pregnancy.gathering import examination_key
from obgyn.pregnancy.growth import RANKED
from obgyn_slicer.examination_logic import ExaminationLogic
from obgyn_slicer.panel.section import Section
from obgyn_slicer.panel.widgets import (
    TableRow,
    alert,
    fill_table,
    folded,
    number_box,
    quietly,
    results_table,
    row,
    say,
)
from obgyn_slicer.services.examination import fetus_of, other_examinations


class ExaminationSection(Section[ExaminationLogic]):
    def build(self) -> None:
        logic, (box, layout) = self.logic, folded(_("Examination: dating and growth"))
        self.fetus = self.choice(
            "fetus",
            {name: _("Fetus {name}").format(name=name) for name in "ABC"},
            logic.set_fetus,
        )
        self._volume: Any = None
        self._joinable: dict[str, Any] = {}
        self.join = self.choice("join", {}, lambda key: logic.join(self._joinable.get(key)))
        self.dates = {name: self._date(name) for name in ("lmp", "scan_date")}
        self.age = number_box("ga_days", 315, 0, _(" days"), _("not given"))
        self.age.connect(
            "valueChanged(double)",
            lambda days: self.attempt(partial(self._set, "ga_days", days or None)),
        )
        answers = {"": _("not said"), "yes": _("yes"), "no": _("no")}
        self.choices = {
            "chart": self.choice(
                "chart",
                {"intergrowth": "INTERGROWTH-21st", "hadlock": "Hadlock"},
                partial(self._set, "chart"),
            ),
            "sac_rule": self.choice(
                "sac_rule",
                {"hellman": "Hellman", "30-day": _("30-day rule")},
                partial(self._set, "sac_rule"),
            ),
            **{
                name: self.choice(name, answers, partial(self._answer, name))
                for name in ("transvaginal", "embryo", "heartbeat")
            },
        }
        form = qt.QFormLayout()
        captions = (
            _("Last period"),
            _("Scan date"),
            _("Or age at the scan"),
            _("Charts"),
            _("Age from the sac"),
        )
        captions_early = (_("Transvaginal scan"), _("Embryo seen"), _("Heartbeat seen"))
        for caption, widget in zip(
            (*captions, *captions_early),
            (*self.dates.values(), self.age, *self.choices.values()),
            strict=True,
        ):
            form.addRow(caption, widget)
        self.table = results_table("examination", [_("Measurement"), _("Value"), _("Approved")])
        self.alerts = alert("")
        self.alerts.objectName = "examinationAlerts"
        charted = self.choice("charted", {name: name for name in (*RANKED, "EFW")})
        layout.addLayout(row(self.fetus, self.join, stretch=1))
        layout.addLayout(form)
        layout.addWidget(self.table)
        layout.addLayout(
            row(
                charted,
                self.button(
                    "growth",
                    _("Growth chart"),
                    lambda: logic.show_growth_chart(charted.currentData),
                ),
            )
        )
        self.layout.addWidget(box)
        self.layout.addWidget(self.alerts)

    def _date(self, name: str) -> Any:
        field = self.field(name, lambda text: self._set(name, text or None))
        field.placeholderText = _("year-month-day")
        return field

    def _set(self, name: str, value: str | float | None) -> None:
        self.logic.set_examination(**{name: value})

    def _answer(self, name: str, answer: str) -> None:
        self._set(name, {"yes": True, "no": False}.get(answer))

    def refresh(self) -> None:
        super().refresh()
        logic = self.logic
        if self.session.workspace.dragging or (self.session.job and logic.volume is self._volume):
            return
        self._volume = logic.volume
        examination = logic.examination() if logic.volume else None
        details, entries = (examination.details, examination.table()) if examination else ({}, [])
        fetus, study_date = (
            (fetus_of(self.session), examination.study_date) if examination else ("A", "")
        )
        quietly(self.fetus, currentIndex=self.fetus.findData(fetus))
        quietly(self.dates["lmp"], text=details.get("lmp", ""))
        quietly(
            self.dates["scan_date"],
            text=study_date or details.get("scan_date", ""),
            enabled=not study_date,
        )
        quietly(self.age, value=details.get("ga_days", 0.0))
        for name, box in self.choices.items():
            value = details.get(name, details.get(f"{fetus}.{name}", ""))
            quietly(
                box, currentIndex=max(0, box.findData({True: "yes", False: "no"}.get(value, value)))
            )  # type: ignore[call-overload]
        self._list_examinations()
        twins = len({entry.fetus for entry in entries}) > 1
        named = [
            (f"{entry.fetus}: " if twins else "", entry.measurement, entry.approved)
            for entry in entries
        ]
        fill_table(
            self.table,
            [
                TableRow(
                    [who + m.name.replace("_", " "), m.text(), _("yes") if ok else _("no")], m.note
                )
                for who, m, ok in named
            ],
        )
        alerts = (
            who + text
            for who, each, _approved in named
            if (text := each.finding or (each.note if each.value is None else ""))
        )
        say(self.alerts, "\n".join(dict.fromkeys(alerts)))

    def _list_examinations(self) -> None:
        logic = self.logic
        self._joinable = other_examinations(self.session) if logic.volume else {}
        blocked = self.join.blockSignals(True)
        self.join.clear()
        is_dicom = bool(logic.volume and logic.case.source.study_uid)
        self.join.addItem(
            _("In its DICOM study") if is_dicom else _("An examination of its own"), ""
        )
        for key, volume in self._joinable.items():
            self.join.addItem(_("With {image}").format(image=volume.GetName()[:24]), key)
        self.join.currentIndex = (
            max(0, self.join.findData(examination_key(logic.case))) if logic.volume else 0
        )
        self.join.enabled = not is_dicom
        self.join.blockSignals(blocked)
