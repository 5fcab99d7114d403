"""The examination: dates, charts, and one table across its images."""

from __future__ import annotations

from functools import partial

import qt
from slicer.i18n import tr as _

from obgyn.cases.case import FETUSES
from obgyn.cases.facts import Facts
from obgyn.cases.settings import Scalar
from obgyn.messages import Message
from obgyn.references.dates import OLDEST_DAYS
from obgyn.references.registry import REFERENCES, SAC_RULES
from obgyn.results.result import Result
from obgyn.study.entered import Answers
from obgyn.study.examination import Examination, examination_key
from obgyn.study.growth_charts import charted_names
from obgyn.study.report import Report
from obgyn_slicer.examination_logic import ExaminationLogic
from obgyn_slicer.panel.section import Section
from obgyn_slicer.panel.widgets import (
    Layout,
    Table,
    TableRow,
    Widget,
    alert,
    folded,
    group,
    label,
    number_box,
    quietly,
    refill,
    row,
    say,
    show_choice,
)
from obgyn_slicer.scene.nodes import Node
from obgyn_slicer.services.examination import joinable
from obgyn_slicer.services.visits import Visit, visits_of

_NAME_CHARACTERS = 24
"""So much of an image's name fits the list of examinations."""
_ANSWERS = {"": None, "yes": True, "no": False}


class ExaminationSection(Section[ExaminationLogic]):
    """What is entered for the open image's examination, and that examination's report."""

    def build(self) -> None:
        """Add the folded form and table, and below them the findings."""
        self._shown: Examination | None = None
        self._joinable: dict[str, Node] = {}
        fetuses = {name: Message("Fetus {name}", name=name) for name in FETUSES}
        self.fetus = self.choice("fetus", fetuses, self.logic.set_fetus)
        self.join = self.choice("join", {}, self._join)
        self.table = Table("examination", [_("Measurement"), _("Value"), _("Approved")])
        self.charted = self.choice("charted", {name: name for name in charted_names()})
        growth = self.button("growth", _("Growth chart"), self._show_growth)
        self._visits: list[Visit] = []
        self.linked = label(name="visits")
        self.visit = self.choice("visit", {})
        self.visit.connect("currentIndexChanged(int)", self._show_link_button)
        self.link = self.button("link", "", self._toggle_link)
        self.linking = group(row(self.visit, self.link, stretch=0))
        self.linking.visible = False
        self.alerts = alert("examinationAlerts")
        box, layout = folded(_("Examination: dating and growth"))
        layout.addLayout(row(self.fetus, self.join, stretch=1))
        layout.addLayout(self._form())
        layout.addWidget(self.linking)
        layout.addWidget(self.table.widget)
        layout.addLayout(row(self.charted, growth))
        self.layout.addWidget(box)
        self.layout.addWidget(self.linked)
        self.layout.addWidget(self.alerts)

    def _form(self) -> Layout:
        self.last_period = self._date_field("lmp")
        self.scan_date = self._date_field("scan_date")
        self.age = number_box("ga_days", OLDEST_DAYS, 0, _(" days"), _("not given"))
        self.age.connect("valueChanged(double)", partial(self.attempt, self._set_given, "ga_days"))
        charts = {name: reference.title for name, reference in REFERENCES.items()}
        self.chart = self.choice("chart", charts, partial(self._set, "chart"))
        rules = {name: rule.equation.name for name, rule in SAC_RULES.items()}
        self.sac_rule = self.choice("sac_rule", rules, partial(self._set, "sac_rule"))
        self.transvaginal = self._question("transvaginal")
        self.embryo = self._question("embryo")
        self.heartbeat = self._question("heartbeat")
        form = qt.QFormLayout()
        form.addRow(_("Last period"), self.last_period)
        form.addRow(_("Scan date"), self.scan_date)
        form.addRow(_("Or age at the scan"), self.age)
        form.addRow(_("Charts"), self.chart)
        form.addRow(_("Age from the sac"), self.sac_rule)
        form.addRow(_("Transvaginal scan"), self.transvaginal)
        form.addRow(_("Embryo seen"), self.embryo)
        form.addRow(_("Heartbeat seen"), self.heartbeat)
        return form

    def _date_field(self, name: str) -> Widget:
        field = self.field(name, partial(self._set_given, name))
        field.placeholderText = _("year-month-day")
        return field

    def _question(self, name: str) -> Widget:
        titles = {"": _("not said"), "yes": _("yes"), "no": _("no")}
        return self.choice(name, titles, partial(self._set_answer, name))

    def _set(self, name: str, value: Scalar | None) -> None:
        self.logic.set_examination(**{name: value})

    def _set_given(self, name: str, value: str | float) -> None:
        """An empty field, or 0, takes the fact away. Only leaving a field enters nothing."""
        given = value or None
        if given != self.logic.examination().facts.stored().get(name):
            self._set(name, given)

    def _set_answer(self, name: str, answer: str) -> None:
        self._set(name, _ANSWERS[answer])

    def _join(self, key: str) -> None:
        self.logic.join(self._joinable.get(key))

    def _toggle_link(self) -> None:
        visit = self._visits[self.visit.currentIndex]
        self.logic.set_link(visit, not visit.is_linked)

    def _show_growth(self) -> None:
        self.logic.show_growth_chart(self.charted.currentData)

    def refresh(self) -> None:
        """Show the examination. While a job runs on it, half-typed text is left alone."""
        super().refresh()
        if self.session.workspace.dragging:
            return
        examination = self.session.reporting.examination()
        is_same = examination is self._shown
        if is_same and self.session.job:
            return
        self._show_entries(examination)
        self._list_examinations()
        if not is_same:
            self._shown = examination
            self._show_report(examination)
            self._show_visits(visits_of(examination) if examination else [])

    def _show_visits(self, visits: list[Visit]) -> None:
        self._visits = visits
        titles = {}
        lines = []
        for visit in visits:
            date = visit.date or Message("undated")
            title = Message("{date}: {gives}", date=date, gives=visit.gives)
            titles[visit.key] = title
            if visit.is_linked:
                lines.append(Message("Linked earlier visit, {visit}", visit=title))
            else:
                lines.append(Message("Unlinked earlier visit, {visit}", visit=title))
        say(self.linked, *lines)
        refill(self.visit, titles, self.visit.currentData or "")
        self.linking.visible = bool(visits)
        self._show_link_button(self.visit.currentIndex)

    def _show_link_button(self, index: int) -> None:
        is_linked = bool(self._visits) and self._visits[index].is_linked
        self.link.text = _("Unlink") if is_linked else _("Link again")

    def _show_entries(self, examination: Examination | None) -> None:
        fetus = FETUSES[0]
        facts = Facts()
        answers = Answers()
        study_date = ""
        if examination:
            fetus = self.session.case.fetus
            facts = examination.facts
            answers = examination.entered.answers_for(fetus)
            study_date = examination.study_date
        show_choice(self.fetus, fetus)
        quietly(self.last_period, text=facts.lmp or "")
        quietly(self.scan_date, text=study_date or facts.scan_date or "", enabled=not study_date)
        quietly(self.age, value=facts.ga_days or 0.0)
        show_choice(self.chart, facts.chart or "")
        show_choice(self.sac_rule, facts.sac_rule or "")
        _show_answer(self.transvaginal, facts.transvaginal)
        _show_answer(self.embryo, answers.embryo)
        _show_answer(self.heartbeat, answers.heartbeat)

    def _list_examinations(self) -> None:
        case = self.session.workspace.case
        is_dicom = case is not None and bool(case.source.study_uid)
        own = _("In its DICOM study") if is_dicom else _("An examination of its own")
        titles = {"": own}
        self._joinable = joinable(self.session) if case else {}
        for key, volume in self._joinable.items():
            titles[key] = Message("With {image}", image=volume.GetName()[:_NAME_CHARACTERS])
        is_joined = case is not None and case.joined_to not in ("", case.source.digest)
        if case and is_joined and not is_dicom:
            titles.setdefault(case.joined_to, _("With images that aren't open"))
        refill(self.join, titles, examination_key(case) if case else "")
        self.join.enabled = not is_dicom

    def _show_report(self, examination: Examination | None) -> None:
        rows = []
        alerts = []
        if examination:
            report = Report.of_examination(examination)
            names_fetuses = report.names_fetuses
            for result in report.results:
                title = _for_fetus(result, result.title, names_fetuses)
                approved = _("yes") if result.approved else _("no")
                rows.append(TableRow([title, result.text(), approved], result.note))
                if result.findings:
                    alerts.append(_for_fetus(result, result.finding, names_fetuses))
                elif result.value is None:
                    alerts.append(_for_fetus(result, result.note, names_fetuses))
            alerts.append(examination.scale_conflict)
        self.table.fill(rows)
        say(self.alerts, *alerts)


def _show_answer(box: Widget, answer: bool | None) -> None:
    for word, value in _ANSWERS.items():
        if value is answer:
            show_choice(box, word)


def _for_fetus(result: Result, text: str, names_fetuses: bool) -> str:
    if not names_fetuses:
        return text
    return Message("{fetus}: {text}", fetus=result.fetus, text=text)
