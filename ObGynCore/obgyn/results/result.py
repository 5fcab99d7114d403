"""A quantity's value, with all that goes with it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from datetime import date
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from obgyn.messages import Message, joined
from obgyn.results.codes import Code
from obgyn.results.findings import Finding, Note, Phase
from obgyn.results.quantity import Quantity
from obgyn.results.units import Unit, count_of_days, weeks_and_days


class Role(Enum):
    """What a result says of its quantity."""

    VALUE = auto()
    """The quantity itself."""
    UNSCALED = auto()
    """The same in pixels, where it stands among an examination's values in millimetres."""
    AGE = auto()
    Z_SCORE = auto()
    CENTILE = auto()
    MEDIAN = auto()
    UPPER_LIMIT = auto()
    DELTA = auto()
    MULTIPLE = auto()
    LOW = auto()
    HIGH = auto()
    """With `LOW`, the range in which the true value of an estimate probably lies."""


@dataclass(frozen=True)
class _Wording:
    name: str
    title: Message
    decimals: int | None = None
    """None takes the quantity's."""


_WORDINGS = {
    Role.VALUE: _Wording("{of}", Message("{of}", of="")),
    Role.UNSCALED: _Wording("{of}_px", Message("{of} in pixels", of="")),
    Role.AGE: _Wording("GA_{of}", Message("Age from {of}", of=""), 1),
    Role.Z_SCORE: _Wording("{of}_z", Message("{of} z-score", of=""), 2),
    Role.CENTILE: _Wording("{of}_centile", Message("{of} centile", of=""), 1),
    Role.MEDIAN: _Wording("{of}_median", Message("{of} median", of="")),
    Role.UPPER_LIMIT: _Wording("{of}_95th", Message("{of} 95th centile", of="")),
    Role.DELTA: _Wording("{of}_delta", Message("{of} delta", of="")),
    Role.MULTIPLE: _Wording("{of}_MoM", Message("{of} MoM", of=""), 2),
    Role.LOW: _Wording("{of}_low", Message("{of} range, from", of="")),
    Role.HIGH: _Wording("{of}_high", Message("{of} range, to", of="")),
}
_CENTILES_SHOWN = (0.1, 99.9)
"""No fetus is on the centile 0 or 100."""


def centile_digits(centile: float, decimals: int = 1) -> str:
    """A centile as it is shown."""
    lowest, highest = _CENTILES_SHOWN
    if round(centile, 1) < lowest:
        return f"<{lowest}"
    if round(centile, 1) > highest:
        return f">{highest}"
    return f"{centile:.{decimals}f}"


@dataclass(frozen=True)
class Equation:
    """The published chart or formula that gave a value."""

    name: str
    code: Code | None = None


class Place(NamedTuple):
    """A shape of a case."""

    frame: int
    shape: str


class Picture(NamedTuple):
    """One frame of one scan, however often it was loaded."""

    digest: str
    frame: int


@dataclass(frozen=True)
class Result:
    """A value, or with `value` None, a note that says why there is none."""

    quantity: Quantity
    value: float | date | str | None
    """A string is one of a few choices."""
    unit: Unit
    role: Role = Role.VALUE
    notes: tuple[Note, ...] = ()
    findings: tuple[Finding, ...] = ()
    equation: Equation | None = None
    phase: Phase | None = None
    frame: int | None = None
    places: tuple[Place, ...] = ()
    """The shapes that it was read from."""
    pictures: frozenset[Picture] = frozenset()
    fetus: str = "A"
    is_twin: bool = False
    """Whether it is of the second of two fetuses on one image."""
    is_rough: bool = False
    """Whether it is too uncertain to be compared with a cut-off."""
    is_typed: bool = False
    """Whether a person typed it, so that it was read from no image."""
    approved: bool = False
    """Whether every case that it rests on is."""
    given: Result | None = None
    """A value that came with it, against which it is ranked."""

    @classmethod
    def missing(cls, quantity: Quantity, reason: str, frame: int | None = None) -> Result:
        """No value, and the reason."""
        return cls(quantity, None, Unit.NONE, notes=(Note(reason),), frame=frame)

    def derived(
        self,
        role: Role,
        value: float | None,
        unit: Unit,
        note: str,
        equation: Equation | None = None,
    ) -> Result:
        """What follows from this value: of the same fetus, and approved as far as this is."""
        return Result(
            self.quantity,
            value,
            unit,
            role,
            notes=(Note(note),),
            equation=equation,
            fetus=self.fetus,
            is_twin=self.is_twin,
            approved=self.approved,
        )

    def underived(self, role: Role, reason: str) -> Result:
        """Why something doesn't follow from this value."""
        return self.derived(role, None, Unit.NONE, reason)

    def with_finding(self, finding: Finding | None) -> Result:
        """The result with one more finding, if there is one."""
        if finding is None:
            return self
        return replace(self, findings=(*self.findings, finding))

    def against_cut_off(self) -> Result:
        """The result with the finding of its quantity's cut-off, if it passes that."""
        cut_off = self.quantity.cut_off
        if cut_off is None or self.number is None or self.phase is not cut_off.phase:
            return self
        if self.unit.is_pixels or self.is_rough or not cut_off.is_passed_by(self.number):
            return self
        return self.with_finding(cut_off.finding)

    @cached_property
    def name(self) -> str:
        """In the tables, such as `HC`, `GA_MSD_twin` or `bladder_height_rest`."""
        name = self.name_in(self.role)
        return f"{name}_twin" if self.is_twin else name

    def name_in(self, role: Role) -> str:
        """The name that it would have in some role, where its fetus is known otherwise."""
        name = _WORDINGS[role].name.format(of=self.quantity.name)
        return f"{name}_{self.phase}" if self.phase else name

    @property
    def title(self) -> Message:
        """For people to read, such as `Age from HC`."""
        title = Message(_WORDINGS[self.role].title.template, of=self.quantity.title)
        if self.phase is Phase.REST:
            title = Message("{title} at rest", title=title)
        if self.phase is Phase.VALSALVA:
            title = Message("{title} on Valsalva", title=title)
        if self.is_twin:
            title = Message("{title}, twin", title=title)
        return title

    @property
    def decimals(self) -> int:
        """How many are shown."""
        own = _WORDINGS[self.role].decimals
        return self.quantity.decimals if own is None else own

    @property
    def number(self) -> float | None:
        """The value, unless it is a date or a choice."""
        return None if isinstance(self.value, date | str) else self.value

    @property
    def mm(self) -> float | None:
        """The value, if it is a length at a known scale."""
        return self.number if self.unit is Unit.MM else None

    @property
    def note(self) -> Message:
        """All its notes, as one text."""
        return joined(note.text for note in self.notes)

    @property
    def finding(self) -> Message:
        """All its findings, as one text."""
        return joined(finding.text for finding in self.findings)

    @property
    def is_doubted(self) -> bool:
        """Whether a note says that the value is probably wrong."""
        return any(note.is_doubt for note in self.notes)

    def text(self, decimals: int | None = None) -> str:
        """The value with its unit, as it is shown."""
        if self.value is None:
            return "–"
        if isinstance(self.value, date):
            return self.value.isoformat()
        if isinstance(self.value, str):
            return self.value
        if self.unit is Unit.AGE:
            return weeks_and_days(self.value)
        if self.unit is Unit.DAYS:
            return count_of_days(self.value)
        digits = self.digits(decimals)
        if self.unit is Unit.RATIO:
            return digits
        return f"{digits} {self.unit}"

    def digits(self, decimals: int | None = None) -> str:
        """A number without its unit. What rounds to zero has no sign."""
        assert self.number is not None
        if decimals is None:
            decimals = self.decimals
        if self.role is Role.CENTILE:
            return centile_digits(self.number, decimals)
        return f"{self.number:z.{decimals}f}"
