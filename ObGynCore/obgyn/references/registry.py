"""Every set of reference charts, and every rule for the sac, by name."""

from pkgutil import resolve_name

from obgyn.references import sac_rules
from obgyn.references.reference import Reference

_DECLARATIONS = (
    "obgyn.references.intergrowth:REFERENCE",
    "obgyn.references.hadlock:REFERENCE",
    "obgyn.references.robinson:REFERENCE",
)

REFERENCES: dict[str, Reference] = {
    reference.name: reference for reference in map(resolve_name, _DECLARATIONS)
}
"""The first is the default. What the chosen one lacks comes from the first that has it."""

SAC_RULES = {rule.name: rule for rule in (sac_rules.HELLMAN, sac_rules.THIRTY_DAYS)}
"""The first is the default."""
