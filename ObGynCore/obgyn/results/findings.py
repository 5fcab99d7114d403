"""What is said with a value: notes on how to read it, and findings."""

from __future__ import annotations

import operator
from dataclasses import dataclass
from enum import Enum, StrEnum, auto

from obgyn.messages import Message, joined


@dataclass(frozen=True)
class Note:
    """A sentence that must be read with a value, or that says why there is none."""

    text: str
    is_doubt: bool = False
    """Whether the value is probably wrong, so that a proposal needs review."""
    is_question: bool = False
    """Whether it asks the clinician for something, without which there is no value."""


@dataclass(frozen=True)
class Finding:
    """Something of clinical weight that a value shows. It is no diagnosis."""

    statement: str
    """A sentence without its full stop."""
    source: str = ""
    advice: str = ""

    @property
    def text(self) -> Message:
        """The finding as every output words it."""
        sentence = Message("{statement}.", statement=self.statement)
        if self.source:
            sentence = Message(
                "{statement} ({source}).", statement=self.statement, source=self.source
            )
        return joined([sentence, self.advice])


class Phase(StrEnum):
    """A moment of a manoeuvre. Its value ends the names of the results of that moment."""

    REST = "rest"
    VALSALVA = "valsalva"

    @property
    def caption(self) -> Message:
        """Its name in a heading."""
        return {Phase.REST: Message("Rest"), Phase.VALSALVA: Message("Valsalva")}[self]


class Side(Enum):
    """The side of a limit on which a finding lies."""

    AT_LEAST = auto()
    AT_MOST = auto()
    ABOVE = auto()
    BELOW = auto()


_COMPARISONS = {
    Side.AT_LEAST: operator.ge,
    Side.AT_MOST: operator.le,
    Side.ABOVE: operator.gt,
    Side.BELOW: operator.lt,
}


@dataclass(frozen=True)
class CutOff:
    """A fixed limit, past which a value is a finding."""

    side: Side
    limit: float
    finding: Finding
    phase: Phase | None = None
    """The only phase in which it holds."""
    decimals: int | None = None
    """If given, the value is rounded before it is compared."""
    age_days: tuple[int, int] | None = None
    """The first and the last day of gestation on which it holds, if not on all."""

    def holds_at(self, age_days: float | None) -> bool:
        """Whether it applies at an age, which may be unknown."""
        if self.age_days is None:
            return True
        first, last = self.age_days
        return age_days is not None and first <= round(age_days) <= last

    def is_passed_by(self, value: float) -> bool:
        """Whether a value lies on the side of the finding."""
        if self.decimals is not None:
            value = round(value, self.decimals)
        return bool(_COMPARISONS[self.side](value, self.limit))
