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
_SOURCE = "Doubilet 2013"


def _met(sign: str) -> Finding:
    statement = Message("{sign} meets a criterion of failed pregnancy", sign=sign)
    return Finding(statement, _SOURCE)


def _suspicious(sign: str) -> Finding:
    statement = Message("{sign} is suspicious only: scan again in 7 to 10 days", sign=sign)
    return Finding(statement, _SOURCE)


FAILED_BY_CRL = _met(Message("CRL of 7 mm or more with no heartbeat"))
SUSPICIOUS_CRL = _suspicious(Message("CRL under 7 mm with no heartbeat"))
FAILED_BY_SAC = _met(Message("MSD of 25 mm or more with no embryo"))
SUSPICIOUS_SAC = _suspicious(Message("MSD of 16 to under 25 mm with no embryo"))
CONTRADICTION = Finding(
    Message("No embryo is recorded, yet there is a heartbeat or a fetal measurement"),
    advice=Message("Check the entries."),
)
NO_HEARTBEAT = Finding(Message("No heartbeat was seen"))
NO_HEARTBEAT_UNCONFIRMED = Finding(
    NO_HEARTBEAT.statement,
    advice=Message("The size criteria for an early loss need a transvaginal scan."),
)


@dataclass(frozen=True)
class Seen:
    """What the clinician saw of one fetus, and how. None is "not said"."""

    embryo: bool | None = None
    heartbeat: bool | None = None
    transvaginal: bool | None = None

    @property
    def is_size_only(self) -> bool:
        """With no embryo or no heartbeat there is no due date, no redating and no centile."""
        if self.heartbeat is None:
            return self.embryo is False
        return not self.heartbeat

    def crl_finding(self, crl_mm: float) -> Finding | None:
        """The finding for an embryo of that length."""
        if not self.transvaginal or self.embryo is False or self.heartbeat is not False:
            return None
        if crl_mm >= _FAILED_FROM_CRL_MM:
            return FAILED_BY_CRL
        return SUSPICIOUS_CRL

    def is_contradicted(self, is_measured: bool) -> bool:
        """Whether no embryo is recorded, although it has a heartbeat or has been measured."""
        return self.embryo is False and bool(self.heartbeat or is_measured)

    def sac_finding(self, msd_mm: float, has_crl: bool) -> Finding | None:
        """The finding for the unrounded mean of three diameters."""
        if not self.transvaginal or self.embryo is not False or self.is_contradicted(has_crl):
            return None
        if msd_mm >= _FAILED_FROM_MSD_MM:
            return FAILED_BY_SAC
        if msd_mm >= _SUSPICIOUS_FROM_MSD_MM:
            return SUSPICIOUS_SAC
        return None
