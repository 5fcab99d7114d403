"""What a value is interpreted by."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import astuple, dataclass, field, replace
from datetime import date

from obgyn.cases.case import Case
from obgyn.cases.lineage import fingerprint
from obgyn.errors import OutOfRange
from obgyn.references.choice import Charts
from obgyn.references.dates import Dating
from obgyn.references.viability import Seen
from obgyn.results.quantity import Biometry, Quantity
from obgyn.results.result import Result


@dataclass(frozen=True)
class EarlierSizes:
    """A fetus's approved or typed sizes at an earlier visit."""

    day: date
    age_days: float
    """By today's due date."""
    sizes: Mapping[Biometry, float]
    """In millimetres."""
    typed: frozenset[Biometry] = frozenset()
    """Those of them that were typed."""
    set_the_date: bool = False
    """Whether the due date is from this visit, whose sizes then can't be ranked."""
    weight_g: float | None = None
    """A weight that was typed."""


@dataclass(frozen=True)
class Context:
    """All that is known of one fetus on the day of its scan."""

    charts: Charts = field(default_factory=Charts)
    dating: Dating | None = None
    """The age that centiles use. It never comes from the sizes that they rank."""
    wrong_dates: str = ""
    """Why the dates that were given yield no age."""
    sizes: Mapping[Quantity, Result] = field(default_factory=dict)
    """The fetus's one value of each quantity, across the examination's images."""
    attempted: frozenset[Biometry] = frozenset()
    """The sizes for which the examination holds a case, of any fetus and in any state."""
    seen: Seen | None = None
    basis: str = ""
    """A fingerprint of the dates, charts and answers. An approval holds for one basis."""
    age_days: float | None = None
    """The pregnancy's age, also where no size may be ranked by it."""
    earlier: tuple[EarlierSizes, ...] = ()
    """Oldest first."""

    @classmethod
    def of(cls, case: Case) -> Context:
        """For a case on its own, from the facts that its file carries."""
        source = case.source
        try:
            dating = case.facts.dating(source.study_date, source.last_period)
            context = cls(case.facts.charts, dating, age_days=dating.days if dating else None)
        except OutOfRange as error:
            context = cls(case.facts.charts, wrong_dates=str(error))
        return context.with_basis(source.study_date or case.facts.scan_date)

    def with_basis(self, scan_date: str | None) -> Context:
        """The context with its fingerprint. Dates that give the same age are the same basis."""
        age = f"{self.dating.days:.3f} {self.dating.source.name}" if self.dating else None
        seen = None
        if self.seen and (self.seen.embryo is not None or self.seen.heartbeat is not None):
            seen = astuple(self.seen)
        earlier = []
        for visit in self.earlier:
            sizes = sorted(f"{size} {mm:.2f}" for size, mm in visit.sizes.items())
            earlier.append(f"{visit.day} {visit.set_the_date} {visit.weight_g} {sizes}")
        is_wrong = bool(self.wrong_dates)
        basis = fingerprint(self.charts.names, age, is_wrong, scan_date, seen, *earlier)
        return replace(self, basis=basis)

    def biometry(self) -> dict[Biometry, Result]:
        """The sizes that reference charts know."""
        known = {}
        for quantity, size in self.sizes.items():
            if quantity.biometry:
                known[quantity.biometry] = size
        return known
