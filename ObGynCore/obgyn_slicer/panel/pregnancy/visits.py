"""Which visits and images belong together, and the charts that they are drawn on."""

from __future__ import annotations

from functools import partial

from slicer.i18n import tr as _

from obgyn.messages import Message
from obgyn.references.registry import REFERENCES, SAC_RULES
from obgyn.study.examination import Examination
from obgyn.study.growth_charts import charted_names
from obgyn_slicer.examination_logic import ExaminationLogic
from obgyn_slicer.panel.section import Section
from obgyn_slicer.panel.widgets import (
    captioned,
    group,
    heading,
    label,
    note,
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
_IS_NEW = {"": None, "same": False, "new": True}


class JoinSection(Section[ExaminationLogic]):
    """A picture names no study, so the user says which examination it is part of."""

    def build(self) -> None:
        """Add the list, and what shows while there is no image."""
        self._joinable: dict[str, Node] = {}
        self._titles: dict[str, str] = {}
        self.empty = note(_("Open a scan first."))
        self.join = self.choice("join", {}, self._join)
        self.row = captioned(_("This picture is"), self.join)
        self.layout.addWidget(self.empty)
        self.layout.addWidget(self.row)

    def _join(self, key: str) -> None:
        self.logic.join(self._joinable.get(key))

    def refresh(self) -> None:
        """List the scene's other examinations."""
        case = self.session.workspace.case
        self.empty.visible = case is None
        self.widget.visible = case is None or not case.source.study_uid
        self.row.visible = case is not None
        if case is None:
            return
        titles = {"": _("An examination of its own")}
        self._joinable = joinable(self.session)
        for key, volume in self._joinable.items():
            titles[key] = Message("With {image}", image=volume.GetName()[:_NAME_CHARACTERS])
        if case.joined_to not in ("", case.source.digest):
            titles.setdefault(case.joined_to, _("With images that aren't open"))
        if titles != self._titles:
            self._titles = titles
            refill(self.join, titles)
        show_choice(self.join, case.examination_key)


class VisitsSection(Section[ExaminationLogic]):
    """The patient's earlier visits, which come from the record."""

    def build(self) -> None:
        """Add the list, and the ways to leave visits out."""
        self._shown: Examination | None = None
        self._visits: list[Visit] = []
        self.linked = label(name="visits")
        self.visit = self.choice("visit", {}, self._show_link_button)
        self.link = self.tool("link", "", self._toggle_link)
        self.linking = group(row(self.visit, self.link, stretch=0))
        titles = {"": _("As dates and sizes tell"), "same": _("The same"), "new": _("A new one")}
        self.is_new = self.choice("new_pregnancy", titles, self._set_new)
        self.layout.addWidget(heading(_("Earlier visits")))
        self.layout.addWidget(self.linked)
        self.layout.addWidget(self.linking)
        self.layout.addWidget(captioned(_("This pregnancy is"), self.is_new))

    def _toggle_link(self) -> None:
        visit = self._visits[self.visit.currentIndex]
        self.logic.set_link(visit, not visit.is_linked)

    def _set_new(self, word: str) -> None:
        self.logic.set_new_pregnancy(_IS_NEW[word])

    def _show_link_button(self, _key: str = "") -> None:
        is_linked = bool(self._visits) and self._visits[self.visit.currentIndex].is_linked
        self.link.text = _("Unlink") if is_linked else _("Link again")

    def refresh(self) -> None:
        """Show each visit with what it gives this one."""
        examination = self.session.reporting.examination()
        if examination is self._shown and examination is not None:
            return
        self._shown = examination
        visits = visits_of(examination) if examination else []
        self.widget.visible = bool(visits)
        if examination is None:
            return
        say(self.linked, *map(_visit_in_words, visits))
        self._visits = [visit for visit in visits if visit.key != examination.key]
        titles = {visit.key: visit.date or Message("undated") for visit in self._visits}
        refill(self.visit, titles, self.visit.currentData or "")
        self.linking.visible = bool(self._visits)
        self._show_link_button()
        for word, is_new in _IS_NEW.items():
            if is_new is examination.facts.new_pregnancy:
                show_choice(self.is_new, word)


def _visit_in_words(visit: Visit) -> Message:
    day = visit.date or Message("undated")
    if visit.is_linked:
        return Message("{day}: {gives}", day=day, gives=visit.gives)
    return Message("{day} (unlinked): {gives}", day=day, gives=visit.gives)


class ChartsSection(Section[ExaminationLogic]):
    """Plots a size across the visits, and chooses the references."""

    def build(self) -> None:
        """Add the plot's button and the references."""
        self.charted = self.choice("charted", {name: name for name in charted_names()})
        growth = self.button("growth", _("Show its chart"), self._show_growth)
        charts = {name: reference.title for name, reference in REFERENCES.items()}
        self.chart = self.choice("chart", charts, partial(self._set, "chart"))
        rules = {name: rule.equation.name for name, rule in SAC_RULES.items()}
        self.sac_rule = self.choice("sac_rule", rules, partial(self._set, "sac_rule"))
        self.layout.addWidget(heading(_("Charts")))
        self.layout.addLayout(row(self.charted, growth))
        self.layout.addWidget(captioned(_("Reference"), self.chart))
        self.layout.addWidget(captioned(_("Age from the sac"), self.sac_rule))

    def _set(self, name: str, value: str) -> None:
        self.logic.set_examination(**{name: value})

    def _show_growth(self) -> None:
        self.logic.show_growth_chart(self.charted.currentData)

    def refresh(self) -> None:
        """Show the pregnancy's references, which an earlier visit may have chosen."""
        examination = self.session.reporting.examination()
        self.widget.visible = examination is not None
        if examination:
            show_choice(self.chart, examination.pregnancy.charts.reference or "")
            show_choice(self.sac_rule, examination.pregnancy.charts.sac_rule or "")
