"""The size criteria of failed pregnancy (Doubilet et al., N Engl J Med 2013;369:1443-51).

They hold only on a transvaginal scan, and only with what the clinician saw. A size alone says
nothing.
"""

from __future__ import annotations

from dataclasses import dataclass

from obgyn.messages import Message
from obgyn.results.findings import Finding

_FAILED_FROM_CRL_MM = 7
_FAILED_FROM_MSD_MM = 25
_SUSPICIOUS_FROM_MSD_MM = 16


def _met(sign: str) -> Finding:
    statement = Message("{sign} meets a criterion of failed pregnancy", sign=sign)
    return Finding(statement, "Doubilet 2013")


def _suspicious(sign: str) -> Finding:
    statement = Message("{sign} is suspicious only: scan again in 7 to 10 days", sign=sign)
    return Finding(statement, "Doubilet 2013")


FAILED_BY_CRL = _met(Message("CRL of 7 mm or more with no heartbeat"))
SUSPICIOUS_CRL = _suspicious(Message("CRL under 7 mm with no heartbeat"))
FAILED_BY_SAC = _met(Message("MSD of 25 mm or more with no embryo"))
SUSPICIOUS_SAC = _suspicious(Message("MSD of 16 to under 25 mm with no embryo"))
CONTRADICTION = Finding(
    Message("No embryo is recorded, yet there is a heartbeat or a CRL"),
    advice=Message("Check the entries."),
)


@dataclass(frozen=True)
class Seen:
    """What the clinician saw on a transvaginal scan."""

    embryo: bool
    heartbeat: bool

    def crl_finding(self, crl_mm: float) -> Finding | None:
        """The finding for an embryo of that length."""
        if not self.embryo or self.heartbeat:
            return None
        if crl_mm >= _FAILED_FROM_CRL_MM:
            return FAILED_BY_CRL
        return SUSPICIOUS_CRL

    def sac_finding(self, msd_mm: float, has_crl: bool) -> Finding | None:
        """The finding for the unrounded mean of three diameters."""
        if self.embryo:
            return None
        if self.heartbeat or has_crl:
            return CONTRADICTION
        if msd_mm >= _FAILED_FROM_MSD_MM:
            return FAILED_BY_SAC
        if msd_mm >= _SUSPICIOUS_FROM_MSD_MM:
            return SUSPICIOUS_SAC
        return None
