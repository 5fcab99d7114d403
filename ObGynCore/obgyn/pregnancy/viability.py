"""The size criteria of failed pregnancy (Doubilet et al., N Engl J Med 2013;369:1443-51).

They hold only on a transvaginal scan, and only with what the clinician saw. A size alone says nothing.
"""

from __future__ import annotations

from dataclasses import dataclass

from obgyn.cases.case import Details

UNANSWERED = "To compare it with 25 mm, confirm a transvaginal scan and say whether there is an embryo and a heartbeat."
_MET = "meets a criterion of failed pregnancy (Doubilet 2013)."
_SUSPICIOUS = "is suspicious only: scan again in 7 to 10 days (Doubilet 2013)."


@dataclass(frozen=True)
class Seen:
    embryo: bool
    heartbeat: bool

    @classmethod
    def of(cls, details: Details, fetus: str) -> Seen | None:
        embryo, heartbeat = details.get(f"{fetus}.embryo"), details.get(f"{fetus}.heartbeat")
        if (
            details.get("transvaginal") is True
            and isinstance(embryo, bool)
            and isinstance(heartbeat, bool)
        ):
            return cls(embryo, heartbeat)
        return None

    def crl_finding(self, crl_mm: float) -> str:
        if not self.embryo or self.heartbeat:
            return ""
        return (
            f"CRL of 7 mm or more with no heartbeat {_MET}"
            if crl_mm >= 7
            else f"CRL under 7 mm with no heartbeat {_SUSPICIOUS}"
        )

    def sac_finding(self, msd_mm: float, has_crl: bool) -> str:
        """For the unrounded mean of three diameters."""
        if self.embryo:
            return ""
        if self.heartbeat or has_crl:
            return "No embryo is recorded, yet there is a heartbeat or a CRL. Check the entries."
        if msd_mm >= 25:
            return f"MSD of 25 mm or more with no embryo {_MET}"
        return f"MSD of 16 to under 25 mm with no embryo {_SUSPICIOUS}" if msd_mm >= 16 else ""
