"""Units, and how a value in each is written."""

from __future__ import annotations

from enum import StrEnum

from obgyn.messages import Message


class Unit(StrEnum):
    """Each member's value is its spelling in the tables."""

    NONE = ""
    """Of a result that has no value."""
    MM = "mm"
    MM2 = "mm2"
    PX = "px"
    PX2 = "px2"
    ML = "mL"
    GRAM = "g"
    DEGREE = "deg"
    PERCENT = "%"
    RATIO = "ratio"
    SD = "SD"
    MOM = "MoM"
    AGE = "d"
    """Days of gestation, which are shown as weeks and days."""
    DAYS = "days"
    DATE = "date"
    PER_MINUTE = "/min"
    CHOICE = "choice"
    """Of a value that is one of a few words, such as the presentation."""

    @property
    def is_pixels(self) -> bool:
        """Whether it stands in for millimetres on a scan with no scale."""
        return self in (Unit.PX, Unit.PX2)

    @property
    def is_geometric(self) -> bool:
        """Whether it is a length, an area, a volume or an angle."""
        return self in (Unit.MM, Unit.MM2, Unit.PX, Unit.PX2, Unit.ML, Unit.DEGREE)

    @property
    def squared(self) -> Unit:
        """The unit of an area whose sides are in this one."""
        return {Unit.MM: Unit.MM2, Unit.PX: Unit.PX2}[self]


def count_of_days(days: float) -> Message:
    """A whole number of days, such as 1 day or -3 days."""
    count = round(days)
    if abs(count) == 1:
        return Message("{count} day", count=count)
    return Message("{count} days", count=count)


def weeks_and_days(age_days: float) -> Message:
    """An age as clinicians write it, such as 20w 3d."""
    weeks, days = divmod(round(age_days), 7)
    return Message("{weeks}w {days}d", weeks=weeks, days=days)
