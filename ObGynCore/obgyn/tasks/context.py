"""What a value is interpreted by."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import astuple, dataclass, field, replace

from obgyn.cases.case import Case
from obgyn.cases.lineage import fingerprint
from obgyn.errors import OutOfRange
from obgyn.references.choice import Charts
from obgyn.references.dates import Dating
from obgyn.references.viability import Seen
from obgyn.results.quantity import Biometry, Quantity
from obgyn.results.result import Result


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

    @classmethod
    def of(cls, case: Case) -> Context:
        """For a case on its own, from the facts that its file carries."""
        try:
            context = cls(case.facts.charts, case.facts.dating(case.source.study_date))
        except OutOfRange as error:
            context = cls(case.facts.charts, wrong_dates=str(error))
        return context.with_basis(case.source.study_date or case.facts.scan_date)

    def with_basis(self, scan_date: str | None) -> Context:
        """The context with its fingerprint. Dates that give the same age are the same basis."""
        age = None
        if self.dating:
            age = f"{self.dating.days:.3f} {self.dating.source.name} {self.dating.crl_date}"
        seen = astuple(self.seen) if self.seen else None
        charts = self.charts.names
        return replace(
            self, basis=fingerprint(charts, age, bool(self.wrong_dates), scan_date, seen)
        )

    def biometry(self) -> dict[Biometry, Result]:
        """The sizes that reference charts know."""
        known = {}
        for quantity, size in self.sizes.items():
            if quantity.biometry:
                known[quantity.biometry] = size
        return known
