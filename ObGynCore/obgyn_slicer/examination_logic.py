"""What the logics of the modules that measure a fetus offer besides. Each method only delegates."""

from __future__ import annotations

from obgyn.cases.settings import Scalar
from obgyn.study.examination import Examination
from obgyn_slicer.logic import MeasurementLogic
from obgyn_slicer.scene.nodes import Node
from obgyn_slicer.services import examination


class ExaminationLogic(MeasurementLogic):
    """Its images belong to an examination."""

    def examination(self) -> Examination:
        """The examination of the open image."""
        return examination.current(self.session)

    def set_examination(self, **details: Scalar | None) -> None:
        """Set facts of the examination. None removes one, and no approval is taken back.

        They are `lmp`, `scan_date`, `ga_days`, `chart`, `sac_rule` and `transvaginal`, and for this
        image's fetus `embryo` and `heartbeat`.
        """
        examination.set_facts(self.session, details)

    def set_fetus(self, fetus: str) -> None:
        """Say which twin this image shows: A, B or C."""
        examination.set_fetus(self.session, fetus)

    def join(self, volume: Node) -> None:
        """Make a picture part of another image's examination, or with None, of none."""
        examination.join(self.session, volume)

    def show_growth_chart(self, name: str) -> None:
        """Plot a size or the weight of this image's fetus against its chart."""
        examination.show_growth_chart(self.session, name)
