"""Enter the pregnancy's dates, or change its due date."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from slicer.i18n import tr as _

from obgyn.cases.facts import DATING_DECISIONS
from obgyn.messages import Message
from obgyn.references.dates import DatingSource
from obgyn.study.examination import Examination
from obgyn.study.questions import Topic
from obgyn_slicer.examination_logic import ExaminationLogic
from obgyn_slicer.panel.pregnancy.overview import dating_in_words
from obgyn_slicer.panel.section import Section
from obgyn_slicer.panel.widgets import (
    captioned,
    group,
    heading,
    note,
    row,
    say,
    show_choice,
)

_EMBRYO_DAYS = (5, 3, 2, 4, 6, 7)
"""The usual ones first."""


class DatesSection(Section[ExaminationLogic]):
    """An age, a due date and a transfer each take the place of the others."""

    def build(self) -> None:
        """Add the dating as it stands, the fields, and the ways to overrule it."""
        logic = self.logic
        self._reason = ""
        self.session.selected.connect(self._forget_reason)
        self.dating = heading(name="datingInForce")
        self.history = note(name="datingHistory")
        spelling = _("year-month-day")
        self.last_period = self.field("lmp", self._set_last_period, spelling)
        self.scan_date = self.field("scan_date", self._set_scan_date, spelling)
        self.age = self.field("ga_days", partial(self._set, logic.set_age), "32+0")
        self.due_date = self.field("due_date", partial(self._set, logic.set_due_date), spelling)
        self.transfer = self.field("transfer_date", self._set_transfer, spelling)
        days = {count: Message("day {count}", count=count) for count in _EMBRYO_DAYS}
        self.embryo_days = self.choice("embryo_days", days, self._set_embryo_days)
        self.reason = self.field("reason", self._set_reason, _("why the due date is changed"))
        self.by_scan = self.button("dateByScan", _("Date by this scan"), self._date_by_scan)
        self.by_period = self.button("dateByPeriod", _("By the last period"), self._date_by_period)
        self.take_back = self.button("clearDating", _("Take back"), logic.clear_dating)
        self.scan_date_row = captioned(_("Scan date"), self.scan_date.widget)
        self.reason_row = captioned(_("Reason"), self.reason.widget)
        ivf = group(row(self.transfer.widget, self.embryo_days, stretch=0))
        for widget in (
            self.dating,
            self.history,
            captioned(_("Last period"), self.last_period.widget),
            self.scan_date_row,
            captioned(_("Or age at this scan"), self.age.widget),
            captioned(_("Or due date"), self.due_date.widget),
            captioned(_("Or IVF transfer"), ivf),
            self.reason_row,
        ):
            self.layout.addWidget(widget)
        self.layout.addLayout(row(self.by_scan, self.by_period, self.take_back))

    def _forget_reason(self) -> None:
        self._reason = ""

    def _set_last_period(self, text: str) -> None:
        self.logic.set_last_period(text or None)

    def _set_scan_date(self, text: str) -> None:
        self.logic.set_examination(scan_date=text or None)

    def _set(self, setter: Callable[[str | None, str], None], text: str) -> None:
        setter(text or None, self.reason.text)

    def _set_transfer(self, text: str) -> None:
        self.logic.set_ivf(text or None, self.embryo_days.currentData, self.reason.text)

    def _set_embryo_days(self, _days: int) -> None:
        if self.transfer.text:
            self._set_transfer(self.transfer.text)

    def _set_reason(self, text: str) -> None:
        """A date that was refused for want of a reason is taken once there is one."""
        self._reason = text
        waiting = [field for field in (self.age, self.due_date, self.transfer) if field.is_waiting]
        if waiting:
            waiting[0].retry()
        elif _takes_reason(self.logic.examination()):
            self.logic.set_reason(text or None)

    def _date_by_scan(self) -> None:
        self.logic.date_by_scan(self.reason.text)

    def _date_by_period(self) -> None:
        self.logic.date_by_period(self.reason.text)

    def refresh(self) -> None:
        """Show what was entered at this visit, and what earlier ones settled."""
        examination = self.session.reporting.examination()
        self.widget.visible = examination is not None
        if examination is None:
            return
        say(self.dating, dating_in_words(examination))
        say(self.history, *_history(examination), *examination.pregnancy.notes)
        self._show_fields(examination)
        self._show_choices(examination)

    def _show_fields(self, examination: Examination) -> None:
        facts = examination.facts
        self.last_period.show(facts.lmp or str(examination.pregnancy.last_period or ""))
        self.scan_date.show(facts.scan_date or "")
        self.scan_date_row.visible = not examination.study_date
        self.age.show("{}+{}".format(*divmod(round(facts.ga_days), 7)) if facts.ga_days else "")
        self.due_date.show(facts.due_date or "")
        self.transfer.show(facts.transfer_date or "")
        if facts.embryo_days:
            show_choice(self.embryo_days, round(facts.embryo_days))
        self.reason.show(facts.reason or self._reason)

    def _show_choices(self, examination: Examination) -> None:
        pregnancy = examination.pregnancy
        source = pregnancy.dating.source if pregnancy.dating else None
        may_take_scan = pregnancy.comparison is not None and not pregnancy.is_dated_today
        may_take_period = bool(pregnancy.last_period) and source is not DatingSource.LAST_PERIOD
        self.by_scan.visible = may_take_scan
        self.by_period.visible = may_take_period
        self.take_back.visible = _has_decision(examination)
        needs_reason = pregnancy.is_settled or may_take_scan or may_take_period
        self.reason_row.visible = (
            needs_reason or _asks_why(examination) or bool(examination.facts.reason)
        )


def _has_decision(examination: Examination) -> bool:
    return any(name in examination.facts.stored() for name in DATING_DECISIONS)


def _asks_why(examination: Examination) -> bool:
    return any(question.topic is Topic.REASON for question in examination.questions)


def _takes_reason(examination: Examination) -> bool:
    """Otherwise a reason waits in its field for the date that it is about."""
    return _has_decision(examination) or _asks_why(examination)


def _history(examination: Examination) -> list[Message]:
    """The due dates that were in force before this one."""
    lines = []
    for change in examination.pregnancy.history:
        due_date = change.dating.due_date
        if due_date and examination.dating and due_date != examination.dating.due_date:
            source = change.dating.describe()
            lines.append(Message("Before: due {day}, by {source}.", day=due_date, source=source))
    return lines
