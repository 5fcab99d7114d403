"""The facts of an examination: its dates, and the charts that it uses."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import date

from obgyn.cases.settings import Settings, accepting
from obgyn.errors import OutOfRange
from obgyn.messages import Message
from obgyn.references import dates
from obgyn.references.choice import Charts
from obgyn.references.dates import Dating, DatingSource
from obgyn.references.registry import REFERENCES, SAC_RULES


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

    @property
    def charts(self) -> Charts:
        """The chosen charts."""
        return Charts(self.chart, self.sac_rule)

    def day_of_scan(self, study_date: str) -> date | None:
        """The file's own date, or else the user's. Never today's, as a scan may be old."""
        text = study_date or self.scan_date
        if not text:
            return None
        return dates.parse_date(text, Message("scan date"))

    def dating(self, study_date: str) -> Dating | None:
        """The age that these facts give, if any. Raises `OutOfRange` if they can't be right."""
        if self.ga_days is not None:
            if not 0 < self.ga_days <= dates.OLDEST_DAYS:
                message = Message("An age of {days:g} days is impossible.", days=self.ga_days)
                raise OutOfRange(message)
            return Dating(float(self.ga_days), DatingSource.GIVEN_AGE)
        if self.lmp is None:
            return None
        last_period = dates.parse_date(self.lmp, Message("last period"))
        day_of_scan = self.day_of_scan(study_date)
        if day_of_scan is None:
            raise OutOfRange(
                "The scan has no date, so the last period gives no age. "
                "Give the scan date, or the age."
            )
        return Dating(dates.age_on(day_of_scan, last_period), DatingSource.LAST_PERIOD)
