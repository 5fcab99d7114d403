"""The facts that are entered at a visit: the pregnancy's dates, and the charts that it uses."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from enum import StrEnum

from obgyn.cases.settings import Settings, accepting
from obgyn.errors import OutOfRange
from obgyn.messages import Message
from obgyn.references import dates
from obgyn.references.choice import Charts
from obgyn.references.dates import Dating, DatingSource
from obgyn.references.registry import REFERENCES, SAC_RULES

DATING_DECISIONS = ("ga_days", "due_date", "transfer_date", "embryo_days", "date_by", "reason")
"""The facts by which a person sets the due date."""


class DateBy(StrEnum):
    """What a person dates by, whatever the limits for redating say."""

    PERIOD = "period"
    SCAN = "scan"


class Chorionicity(StrEnum):
    """What twins share."""

    DICHORIONIC = "dichorionic"
    MONOCHORIONIC = "monochorionic"
    MONOAMNIOTIC = "monoamniotic"

    @property
    def caption(self) -> Message:
        """In a report."""
        return {
            Chorionicity.DICHORIONIC: Message("Dichorionic diamniotic"),
            Chorionicity.MONOCHORIONIC: Message("Monochorionic diamniotic"),
            Chorionicity.MONOAMNIOTIC: Message("Monochorionic monoamniotic"),
        }[self]

    @property
    def is_monochorionic(self) -> bool:
        """Whether they share a placenta."""
        return self is not Chorionicity.DICHORIONIC


@dataclass(frozen=True)
class Facts(Settings):
    """Dates stay as they were typed: a wrong one costs the centiles, and no measurement."""

    lmp: str | None = field(default=None, metadata=accepting(str))
    """The first day of the last period."""
    scan_date: str | None = field(default=None, metadata=accepting(str))
    """For a scan that has no date of its own."""
    ga_days: float | None = field(default=None, metadata=accepting(float))
    """The age on the day of the scan. It overrules the last period."""
    chart: str | None = field(
        default=None, metadata=accepting(REFERENCES, "for ages and centiles (default: the first)")
    )
    sac_rule: str | None = field(
        default=None, metadata=accepting(SAC_RULES, "for the age from MSD (default: the first)")
    )
    transvaginal: bool | None = field(default=None, metadata=accepting(bool))
    due_date: str | None = field(default=None, metadata=accepting(str))
    transfer_date: str | None = field(default=None, metadata=accepting(str))
    embryo_days: float | None = field(default=None, metadata=accepting(float))
    """The embryo's age at its transfer."""
    date_by: str | None = field(default=None, metadata=accepting(tuple(DateBy)))
    reason: str | None = field(default=None, metadata=accepting(str))
    """Why the due date was set or changed at this visit."""
    new_pregnancy: bool | None = field(default=None, metadata=accepting(bool))
    """Whether this visit is a pregnancy's first, where the dates and sizes can't tell."""
    chorionicity: str | None = field(default=None, metadata=accepting(tuple(Chorionicity)))

    @property
    def charts(self) -> Charts:
        """The chosen charts."""
        return Charts(self.chart, self.sac_rule)

    @property
    def is_dated(self) -> bool:
        """Whether any of them may give an age."""
        return any([self.lmp, self.ga_days, self.due_date, self.transfer_date])

    def day_of_scan(self, study_date: str) -> date | None:
        """The file's own date, or else the user's. Never today's, as a scan may be old."""
        text = study_date or self.scan_date
        if not text:
            return None
        return dates.parse_date(text, Message("scan date"))

    def dating(self, study_date: str, scanners_period: str = "") -> Dating | None:
        """The age that these facts give, if any. Raises `OutOfRange` if they can't be right."""
        return self.given(study_date) or self.period(study_date, scanners_period)

    def given(self, study_date: str) -> Dating | None:
        """The dating by IVF, a due date or an age. Raises `OutOfRange`, also if those differ."""
        given = []
        if self.transfer_date is not None:
            transfer = dates.parse_date(self.transfer_date, Message("transfer date"))
            day = self._required_day(study_date, Message("the transfer date"))
            days = dates.age_after_transfer(day, transfer, self.embryo_days)
            given.append(Dating(days, DatingSource.IVF, day))
        if self.due_date is not None:
            due = dates.parse_date(self.due_date, Message("due date"))
            day = self._required_day(study_date, Message("the due date"))
            given.append(Dating(dates.age_before(day, due), DatingSource.GIVEN_DUE_DATE, day))
        if self.ga_days is not None:
            age_days = dates.checked_age(self.ga_days)
            given.append(Dating(age_days, DatingSource.GIVEN_AGE, self.known_day(study_date)))
        for other in given[1:]:
            if not other.agrees_with(given[0]):
                raise OutOfRange(
                    Message(
                        "The ages by {one} and by {other} differ. Remove one of them.",
                        one=given[0].describe(),
                        other=other.describe(),
                    )
                )
        return given[0] if given else None

    def period(self, study_date: str, scanners_period: str = "") -> Dating | None:
        """The dating by the last period, typed or else the scanner's. May raise `OutOfRange`."""
        if self.lmp is not None:
            return self._by_period(self.lmp, study_date)
        if scanners_period:
            with suppress(OutOfRange):  # Scanners keep the date of a woman's last pregnancy.
                return self._by_period(scanners_period, study_date)
        return None

    def known_day(self, study_date: str) -> date | None:
        """The day of the scan, unless that is missing or wrong."""
        with suppress(OutOfRange):
            return self.day_of_scan(study_date)
        return None

    def _by_period(self, text: str, study_date: str) -> Dating:
        last_period = dates.parse_date(text, Message("last period"))
        day = self._required_day(study_date, Message("the last period"))
        return Dating(dates.age_on(day, last_period), DatingSource.LAST_PERIOD, day)

    def _required_day(self, study_date: str, what: Message) -> date:
        day = self.day_of_scan(study_date)
        if day is None:
            raise OutOfRange(
                Message(
                    "The scan has no date, so {what} gives no age. Give the scan date, or the age.",
                    what=what,
                )
            )
        return day
