"""No chart answers outside its range."""

from __future__ import annotations

from dataclasses import dataclass

from obgyn.errors import OutOfRange
from obgyn.messages import Message

AN_AGE = Message("An age")
A_CRL = Message("A CRL")
MM = Message("mm")
DAYS = Message("days")
WEEKS = Message("weeks")


@dataclass(frozen=True)
class Range:
    """What a chart covers."""

    what: str
    low: float
    high: float
    unit: str
    chart: str

    def require(self, value: float) -> None:
        """Raise `OutOfRange` unless the chart covers a value."""
        if self.low <= value <= self.high:
            return
        raise OutOfRange(
            Message(
                "{what} of {value:.4g} {unit} is outside {chart}, "
                "which covers {low:g} to {high:g} {unit}.",
                what=self.what,
                value=value,
                unit=self.unit,
                chart=self.chart,
                low=self.low,
                high=self.high,
            )
        )
