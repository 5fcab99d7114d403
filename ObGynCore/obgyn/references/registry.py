"""Every set of reference charts, and every rule for the sac, by name."""

from obgyn.references import hadlock, intergrowth, sac_rules

REFERENCES = {
    reference.name: reference
    for reference in (
        intergrowth.REFERENCE,
        hadlock.REFERENCE,
    )
}
"""The first is the default. What the chosen one lacks comes from the first that has it."""

SAC_RULES = {rule.name: rule for rule in (sac_rules.HELLMAN, sac_rules.THIRTY_DAYS)}
"""The first is the default."""
