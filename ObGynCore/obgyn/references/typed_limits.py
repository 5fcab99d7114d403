"""The cut-offs of the values that are only typed."""

from __future__ import annotations

from obgyn.messages import Message
from obgyn.references.dates import OLDEST_DAYS
from obgyn.results.findings import CutOff, Finding, Side

_USUAL = Message("the usual cut-off")
_EARLY_RATES = "PMID 7658510"
"""It gives lower limits up to 6.2 weeks, and at 6.3 to 7.0."""
_SETTLED_RATE_FROM_DAYS = 20 * 7
"""The rate is about 170 at 9 to 10 weeks, and has long been under 160 by this age."""


def _slow(limit: int, first_day: int, last_day: int, source: str) -> CutOff:
    statement = Message("Heart rate under {limit} a minute, slow for this age", limit=limit)
    return CutOff(Side.BELOW, limit, Finding(statement, source), age_days=(first_day, last_day))


HEART_RATE = (
    _slow(100, 0, 43, _EARLY_RATES),
    _slow(120, 44, 49, _EARLY_RATES),
    _slow(110, 50, OLDEST_DAYS, _USUAL),
    CutOff(
        Side.ABOVE,
        160,
        Finding(Message("Heart rate over 160 a minute"), _USUAL),
        age_days=(_SETTLED_RATE_FROM_DAYS, OLDEST_DAYS),
    ),
)
_LITTLE_FLUID = Finding(
    Message("Deepest pocket under 2 cm"), Message("the usual cut-off for oligohydramnios")
)
_MUCH_FLUID = Finding(
    Message("Deepest pocket of 8 cm or more"), Message("the usual cut-off for polyhydramnios")
)
DEEPEST_POCKET = (CutOff(Side.BELOW, 20, _LITTLE_FLUID), CutOff(Side.AT_LEAST, 80, _MUCH_FLUID))
CERVIX = (
    CutOff(
        Side.AT_MOST,
        25,
        Finding(
            Message("Cervix of 25 mm or less: a short cervix"),
            Message("the usual cut-off for a transvaginal scan at 16 to 24 weeks"),
        ),
        age_days=(16 * 7, 24 * 7 + 6),
    ),
)
YOLK_SAC = (
    CutOff(
        Side.ABOVE,
        7,
        Finding(
            Message("Yolk sac over 7 mm is suspicious only: scan again in 7 to 10 days"),
            "Doubilet 2013",
        ),
    ),
)
