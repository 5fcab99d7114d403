"""What kind of examination a task belongs to."""

from __future__ import annotations

from dataclasses import dataclass

from obgyn.errors import Refusal
from obgyn.messages import Message
from obgyn.results.codes import Code
from obgyn.scans.scan import Source

ULTRASOUND = "US"
_IMAGING_MODALITIES = (ULTRASOUND, "MR", "CT", "PT", "CR", "DX", "MG")
"""Any other, such as a secondary capture's, may be a copy of a scan of any kind."""


@dataclass(frozen=True)
class Subject:
    """What a report is about."""

    title: str
    """The report's heading."""
    modality: str = ULTRASOUND
    procedure: Code | None = None
    site: Code | None = None
    """With `procedure`, for a measurement report. A pregnancy's report has its own template."""

    def require_modality(self, source: Source) -> None:
        """Refuse a scan that is known to be of another modality."""
        if source.modality == self.modality or source.modality not in _IMAGING_MODALITIES:
            return
        needed = Message("ultrasound") if self.modality == ULTRASOUND else self.modality
        raise Refusal(
            Message(
                "The modality is {modality}, and this measurement needs {needed}.",
                modality=source.modality,
                needed=needed,
            )
        )


PREGNANCY = Subject("Obstetric ultrasound")
"""The cases of its tasks are gathered into examinations."""
