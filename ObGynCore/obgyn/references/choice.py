"""The charts that an examination uses."""

from __future__ import annotations

from dataclasses import dataclass

from obgyn.errors import OutOfRange
from obgyn.references.reference import Age, Reference, SizeChart, Sizes, WeightFormula
from obgyn.references.registry import REFERENCES, SAC_RULES
from obgyn.results.quantity import Biometry


@dataclass(frozen=True)
class Charts:
    """The names of the user's choices. None takes the default."""

    reference: str | None = None
    sac_rule: str | None = None

    @property
    def names(self) -> str:
        """Both choices, with the defaults named."""
        reference = self.reference or next(iter(REFERENCES))
        return f"{reference} {self.sac_rule or next(iter(SAC_RULES))}"

    def _in_order(self) -> list[Reference]:
        references = list(REFERENCES.values())
        if self.reference:
            references.insert(0, REFERENCES[self.reference])
        return references

    def age(self, size: Biometry, mm: float) -> Age | None:
        """The age that a size suggests, or None if no chart dates by it. May raise `OutOfRange`."""
        if size is Biometry.MSD:
            rule = SAC_RULES[self.sac_rule or next(iter(SAC_RULES))]
            return rule.age(mm)
        for reference in self._in_order():
            if size in reference.ages:
                return reference.ages[size](mm)
        return None

    def combined_age(self, sizes: Sizes) -> Age:
        """The age from whichever of BPD, HC, AC and FL there are. May raise `OutOfRange`."""
        for reference in self._in_order():
            if reference.combined_age is None:
                continue
            age = reference.combined_age(sizes)
            if age:
                return age
        raise OutOfRange("No chart gives an age from these sizes.")

    def size_chart(self, size: Biometry) -> SizeChart | None:
        """The chart that ranks a size, if there is one."""
        for reference in self._in_order():
            if size in reference.sizes:
                return reference.sizes[size]
        return None

    def weight_chart(self, formula: WeightFormula) -> SizeChart | None:
        """The chart that was made for a weight formula, if there is one."""
        for reference in self._in_order():
            if formula in reference.weights:
                return reference.weights[formula]
        return None
