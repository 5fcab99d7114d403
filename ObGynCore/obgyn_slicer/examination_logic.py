"""What the logics of the modules that measure a fetus offer besides. Each method only delegates."""

from __future__ import annotations

from obgyn.cases.settings import Scalar
from obgyn.study.examination import Examination
from obgyn_slicer.logic import MeasurementLogic
from obgyn_slicer.scene.nodes import Node
from obgyn_slicer.services import examination, visits
from obgyn_slicer.services.visits import Visit


class ExaminationLogic(MeasurementLogic):
    """Its images belong to an examination."""

    def examination(self) -> Examination:
        """The examination of the open image."""
        return examination.current(self.session)

    def set_examination(self, **details: Scalar | None) -> None:
        """Set facts of the examination. None removes one, and an approval that rests on one lapses.

        They are `lmp`, `scan_date`, `ga_days`, `chart`, `sac_rule` and `transvaginal`, and for this
        image's fetus `embryo` and `heartbeat`.
        """
        examination.set_facts(self.session, details)

    def set_fetus(self, fetus: str) -> None:
        """Say which twin this image shows: A, B or C. Its approvals are taken back."""
        examination.set_fetus(self.session, fetus)

    def join(self, volume: Node) -> None:
        """Make a picture part of another image's examination, or with None, of none."""
        examination.join(self.session, volume)

    def linked_visits(self) -> list[Visit]:
        """The earlier visits with this patient's ID. Each says whether it is linked."""
        return visits.visits_of(self.examination())

    def set_link(self, visit: Visit | str, is_linked: bool) -> None:
        """Let one of those, or the one with this key, count for the examination or not."""
        visits.set_link(self.session, visit, is_linked)

    def show_growth_chart(self, name: str) -> None:
        """Plot a size or the weight of this image's fetus against its chart."""
        examination.show_growth_chart(self.session, name)
