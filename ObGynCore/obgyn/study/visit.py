"""What one visit gives its pregnancy. An examination's file carries those of the earlier ones."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property

from obgyn.cases.facts import Facts
from obgyn.cases.settings import Stored
from obgyn.results.quantity import Biometry
from obgyn.study import typed


@dataclass(frozen=True)
class Size:
    """A fetus's one value of a quantity."""

    fetus: str
    name: str
    value: float
    is_approved: bool = False
    is_typed: bool = False

    @property
    def is_vouched_for(self) -> bool:
        """Whether a person stands behind it."""
        return self.is_approved or self.is_typed


@dataclass(frozen=True)
class Visit:
    """It rests on its own examination alone, and on no date of the pregnancy."""

    key: str
    """Of its examination. A letter has that of the examination at which it was typed."""
    study_date: str = ""
    details: Stored = field(default_factory=dict)
    """Its facts."""
    sizes: tuple[Size, ...] = ()
    scanners_period: str = ""
    labels: Mapping[str, str] = field(default_factory=dict)
    is_living: Mapping[str, bool] = field(default_factory=dict)
    """For each of its fetuses. False only if it is recorded as without an embryo or a heartbeat."""
    typed_on: str = ""
    """For a letter's visit, which has no images, the day of the visit at which it was typed."""
    conflict: str = ""
    """Says which fact its files or its readers differ on."""
    has_open_repeats: bool = False
    """Whether some repeats are too far apart for a mean."""
    signed_at: str = ""
    signed_due_date: str = ""
    unlinked: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        Facts.from_stored(self.details)  # A damaged file is refused as it is read.

    @cached_property
    def facts(self) -> Facts:
        """What was entered for it, or what its cases' files agree on."""
        return Facts.from_stored(self.details)

    @cached_property
    def day(self) -> date | None:
        """None if it has no date, or a wrong one."""
        return self.facts.known_day(self.study_date)

    @property
    def is_letter(self) -> bool:
        """Whether it was typed at a later visit."""
        return bool(self.typed_on)

    @property
    def fetuses(self) -> list[str]:
        """The letters of those that it says anything of."""
        return sorted(self.is_living)

    @property
    def living(self) -> list[str]:
        """Those of them that aren't recorded as without a heartbeat."""
        return [fetus for fetus in self.fetuses if self.is_living[fetus]]

    def biometry(self, fetus: str) -> dict[Biometry, Size]:
        """A fetus's sizes that reference charts know."""
        quantities = typed.typable()
        known = {}
        for size in self.sizes:
            quantity = quantities.get(size.name)
            if size.fetus == fetus and quantity and quantity.biometry:
                known[quantity.biometry] = size
        return known
