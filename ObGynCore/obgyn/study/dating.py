"""A pregnancy's one due date, followed from visit to visit.

IVF, a given date and a person's choice stand. Otherwise the first dating scan before 28 weeks
confirms the last period or replaces it, and no later scan moves the date.
"""

from __future__ import annotations

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date, timedelta

from obgyn.cases.facts import DateBy, Facts
from obgyn.errors import OutOfRange
from obgyn.messages import Message, joined
from obgyn.references import dates
from obgyn.references.dates import Dating, DatingScan, DatingSource
from obgyn.study.questions import Question, Topic
from obgyn.study.visit import Visit

THIRD_TRIMESTER_DAYS = 28 * 7
"""From here on, redating can hide growth restriction (ACOG Committee Opinion 700)."""


@dataclass(frozen=True)
class DatingChange:
    """The due date as a visit set, confirmed or changed it."""

    day: date | None
    dating: Dating


@dataclass(frozen=True)
class Comparison:
    """A scan's age against the dates that it found."""

    scan: DatingScan
    dating: Dating

    @property
    def difference_days(self) -> int:
        """Positive if the fetus measures older."""
        return round(self.scan.age_days) - round(self.dating.days)

    @property
    def limit_days(self) -> int:
        """ACOG's."""
        return dates.redating_limit_days(self.dating.days)

    @property
    def is_past_limit(self) -> bool:
        """Whether they differ by more than that."""
        return abs(self.difference_days) > self.limit_days

    @property
    def due_date(self) -> date | None:
        """By the scan."""
        return by_scan(self.scan).due_date


def by_scan(scan: DatingScan) -> Dating:
    """The dating that a scan gives."""
    return Dating(scan.age_days, DatingSource.SCAN, scan.day, scan)


def first_day(dating: Dating) -> date:
    """The day of the last period, or the day that takes its place."""
    assert dating.day is not None
    return dating.day - timedelta(days=dating.days)


def _is_loose(dating: Dating) -> bool:
    """Whether a scan may still move it."""
    if dating.confirmed_by:
        return dating.confirmed_by.is_small
    return dating.is_unconfirmed_period or dating.is_provisional


def _with_late_period(dating: Dating, period: Dating) -> Dating:
    """The first dating scan judges a period as it would have at the time. A given date stands."""
    scan = dating.scan or dating.confirmed_by
    if scan is None or dating.is_chosen:
        return dating
    if not Comparison(scan, period.on(scan.day)).is_past_limit:
        return replace(period, confirmed_by=scan)
    if dating.scan:
        return replace(dating, replaces_period=True)
    return replace(by_scan(scan).on(dating.day), replaces_period=True, is_approved=scan.is_approved)


@dataclass
class Course:
    """The dating as the visits so far leave it. Give it each visit in turn."""

    dating: Dating | None = None
    period: Dating | None = None
    """By the last period that was entered last, whether or not that dates."""
    history: list[DatingChange] = field(default_factory=list)
    reported: list[Dating] = field(default_factory=list)
    """As it stood at each visit that had a report, which a letter's hasn't."""
    comparison: Comparison | None = None
    """Of the latest visit's scan."""
    notes: list[Message] = field(default_factory=list)
    """About the latest visit."""
    questions: list[Question] = field(default_factory=list)
    is_settled: bool = False
    """Whether changing the date at the latest visit takes a reason."""
    _is_signed: bool = False
    _contradicted: Visit | None = None
    """The last signed visit, if what has been added since gives another date than it states."""
    _unapproved: DatingScan | None = None
    """An earlier scan that would have given the date, had somebody approved it."""

    @property
    def is_final(self) -> bool:
        """Whether there is a date that no scan moves."""
        return self.dating is not None and not _is_loose(self.dating)

    def visit(self, visit: Visit, scan: DatingScan | None, signed: Collection[str] | None) -> None:
        """Take in the next visit. Raises `OutOfRange` if its dates can't be right.

        `signed` are the due dates that later visits were signed with, and None for today's visit.
        """
        if visit.conflict:
            raise OutOfRange(visit.conflict)
        given = visit.facts.given(visit.study_date)
        period = self._period_of(visit, is_needed=given is None)
        before = self._advance(visit.day)
        if period:
            self._take_period(period, visit.facts, is_today=signed is None)
        if given:
            self._take_given(given, visit.facts.reason or "")
        if scan and self.dating:
            self.comparison = Comparison(scan, self.dating)
        if visit.facts.date_by and not given:
            self._take_choice(visit, scan)
        elif scan:
            self._take_scan(scan, signed)
        self._close(visit, before, is_today=signed is None)

    def _advance(self, day: date | None) -> Dating | None:
        self.comparison = None
        self.notes = []
        if self.period:
            self.period = self.period.on(day)
        if self.dating:
            self.dating = self.dating.on(day)
            self.is_settled = bool(self.reported) and (self._is_signed or self.is_final)
        return self.dating

    @staticmethod
    def _period_of(visit: Visit, is_needed: bool) -> Dating | None:
        if is_needed:
            return visit.facts.period(visit.study_date, visit.scanners_period)
        with suppress(OutOfRange):
            return visit.facts.period(visit.study_date, visit.scanners_period)
        return None

    def _take_period(self, period: Dating, facts: Facts, is_today: bool) -> None:
        """A scanner's date never replaces one that is known, or moves one that was reported."""
        is_typed = facts.lmp is not None
        known = self.period
        if known and (known.days == period.days or not is_typed):
            return
        self.period = period
        dating = self.dating
        if dating is None or dating.is_unconfirmed_period:
            self.dating = period
            return
        is_fixed = self._is_signed if is_typed else bool(self.reported)
        if dating.scan and known is None and not dating.is_chosen and not is_fixed:
            self.is_settled = False
            self.dating = _with_late_period(dating, period)
        elif is_typed and not period.agrees_with(dating) and facts.date_by != DateBy.PERIOD:
            is_decided = bool(
                facts.date_by or facts.ga_days or facts.due_date or facts.transfer_date
            )
            corrected = dating if is_decided else _with_late_period(dating, period)
            if facts.reason and not corrected.agrees_with(dating):
                self.dating = corrected
            else:
                self._pass_over(period, dating, corrected if is_today else dating)
                if dating.source is DatingSource.LAST_PERIOD:
                    self.period = known  # A report by the last period must name that one.

    def _pass_over(self, period: Dating, dating: Dating, with_reason: Dating) -> None:
        """Say that a last period doesn't move the date, and ask for a reason if that would."""
        note = Message(
            "The last period of {day} was entered after the due date was set, and doesn't move it.",
            day=first_day(period),
        )
        self.notes.append(note)
        if not with_reason.agrees_with(dating):
            text = Message(
                "With the last period of {day}, the due date would be {due}. To change it, give a "
                "reason.",
                day=first_day(period),
                due=with_reason.due_date,
            )
            self.questions.append(Question(Topic.REASON, text, blocks_signing=False))

    def _take_given(self, given: Dating, reason: str) -> None:
        dating = self.dating
        is_repeated = dating is not None and dating.agrees_with(given) and dating.is_approved
        if not (is_repeated and self.is_final) or given.source is DatingSource.IVF:
            self.dating = replace(given, reason=reason)

    def _take_choice(self, visit: Visit, scan: DatingScan | None) -> None:
        chosen = self.period
        if visit.facts.date_by == DateBy.SCAN:
            chosen = by_scan(scan) if scan else None
        if self.dating and self.dating.source is DatingSource.IVF:
            self.notes.append(Message("Neither a scan nor the last period replaces an IVF date."))
        elif chosen is None:
            self.notes.append(Message("What was chosen to date the pregnancy gives no date."))
        else:
            self.dating = replace(
                chosen,
                replaces_period=chosen.scan is not None and self.period is not None,
                is_chosen=True,
                reason=visit.facts.reason or "",
            )

    def _take_scan(self, scan: DatingScan, signed: Collection[str] | None) -> None:
        judged = self._judged(scan)
        if judged is None:
            return
        if signed is None or scan.is_approved:
            self.dating = judged
        elif any(due_date != str(judged.due_date) for due_date in signed):
            return  # What nobody has looked at never voids a signed report.
        elif self.dating is None:
            self._unapproved = self._unapproved or scan
        else:
            self.dating = replace(judged, is_approved=judged.scan is not scan)

    def _judged(self, scan: DatingScan) -> Dating | None:
        """The dating after a scan, or None if the scan has no say in it."""
        dating = self.dating
        if dating is None:
            return by_scan(scan)
        if round(dating.days) >= THIRD_TRIMESTER_DAYS:
            return None
        if dating.is_unconfirmed_period:
            return self._confirmed_or_replaced(dating, scan)
        if self.is_final or scan.is_small:
            return None
        # A longer CRL takes a small one's place. Later biometry dates worse, and only checks it.
        if scan.crl_mm is None:
            return self._confirmed_or_replaced(dating, scan)
        if self.period is None:
            return by_scan(scan)
        return self._confirmed_or_replaced(self.period, scan)

    def _confirmed_or_replaced(self, dating: Dating, scan: DatingScan) -> Dating:
        if Comparison(scan, dating).is_past_limit:
            return replace(by_scan(scan), replaces_period=self.period is not None)
        return replace(dating, confirmed_by=scan)

    def _close(self, visit: Visit, before: Dating | None, is_today: bool) -> None:
        dating = self.dating
        if dating is None:
            return
        reason = visit.facts.reason
        is_moved = before is not None and not before.agrees_with(dating)
        if reason and (is_moved or self._contradicted):
            dating = self.dating = replace(dating, reason=reason)
        self._compare_with_signed(visit, dating, is_today)
        if dating != before:
            self.history.append(DatingChange(visit.day, dating))
        if is_today and not reason and self._needs_reason(visit, before, dating):
            text = Message("Why is the due date set to {day}? Give a reason.", day=dating.due_date)
            self.questions.append(Question(Topic.REASON, text))
        if not visit.is_letter:
            self.reported.append(dating)
        self._is_signed = self._is_signed or bool(visit.signed_at)

    def _compare_with_signed(self, visit: Visit, dating: Dating, is_today: bool) -> None:
        """A letter, or a correction of an old visit, may move a date that has been signed."""
        signed = self._contradicted
        if is_today and signed and signed.signed_due_date != str(dating.due_date):
            note = Message(
                "The report of {day} was signed with the due date {due}.",
                day=signed.day,
                due=signed.signed_due_date,
            )
            self.notes.append(note)
            if not dating.reason:
                text = joined([note, Message("Give a reason for the change.")])
                self.questions.append(Question(Topic.REASON, text))
        if visit.signed_due_date and not is_today:
            is_same = visit.signed_due_date == str(dating.due_date)
            self._contradicted = None if is_same else visit

    def _needs_reason(self, visit: Visit, before: Dating | None, dating: Dating) -> bool:
        """Whether a person has overruled the limits, or has moved a date that was settled."""
        if visit.facts.date_by and dating.is_chosen:
            return True
        if before is None or before.agrees_with(dating) or not self.is_settled:
            return False
        return dating.scan is None and dating.confirmed_by is None

    def former(self) -> Dating | None:
        """The last dating that a visit reported with another due date than today's."""
        for dating in reversed(self.reported):
            if self.dating and dating.due_date != self.dating.due_date:
                return dating.on(self.dating.day)
        return None

    def open_questions(self) -> list[Question]:
        """All that the dating asks, once today's visit has been taken in."""
        dating = self.dating
        waiting = None
        if dating is None or (dating.scan and not dating.is_chosen):
            waiting = self._unapproved
        if waiting is None:
            return self.questions
        text = Message(
            "The due date should come from {scan}, which is unapproved. Approve or reject it.",
            scan=waiting.describe(),
        )
        return [*self.questions, Question(Topic.EARLIER_VISIT, text)]
