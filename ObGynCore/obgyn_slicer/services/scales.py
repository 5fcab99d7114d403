"""Show the marks that a scale came from, and offer the last scale for the next picture."""

from __future__ import annotations

from obgyn.errors import ScaleError
from obgyn.geometry.shapes import Ruler
from obgyn.messages import Message
from obgyn.scans.calibration import GIVEN_BY_A_PERSON, Calibration
from obgyn_slicer.scene.overlay import Guide
from obgyn_slicer.session import Session
from obgyn_slicer.tools import scale


class Scales:
    """`logic.scales`."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._given: Calibration | None = None
        self._given_size = (0, 0)
        session.case_stored.connect(self._remember)
        session.workspace.image_opened.connect(self._remember)
        session.changed.connect(self._show_marks)

    @property
    def carried(self) -> Calibration | None:
        """What `carry` would give. Only a picture of the same size that has no scale gets one."""
        case = self._session.workspace.case
        if case is None or self._given is None or case.source.size != self._given_size:
            return None
        if case.calibration.regions or case.calibration.protected:
            return None
        return case.calibration.carried_from(self._given, case.source.size)

    def carry(self) -> None:
        """Take the scale that the user last gave, once she has checked its marks."""
        carried = self.carried
        if carried is None:
            raise ScaleError(
                "There is no scale to carry over. It must come from a picture of the same size, "
                "to one that has none."
            )
        scale.take(self._session, carried)

    def _show_marks(self) -> None:
        case = self._session.workspace.case
        marks = (self.carried or case.calibration).marks if case else None
        guides = []
        if marks:
            length = Message("{length:g} mm", length=marks.length_mm)
            guides.append(Guide(Ruler.of(marks.ends), length))
        if guides != list(self._session.overlay.guides):
            self._session.overlay.set_guides(guides)

    def _remember(self) -> None:
        case = self._session.workspace.case
        if case and case.calibration.origin in GIVEN_BY_A_PERSON:
            self._given = case.calibration
            self._given_size = case.source.size
