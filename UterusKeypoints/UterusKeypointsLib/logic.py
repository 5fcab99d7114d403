"""What the uterus module offers beyond the shared steps."""

from __future__ import annotations

from collections.abc import Sequence

from obgyn.cases.hint import Hint
from obgyn.tasks.uterus.parts import MARKED, WIDTH
from obgyn.tasks.uterus.sentence import sentence
from obgyn.tasks.uterus.task import TASK
from obgyn_slicer.logic import MeasurementLogic
from obgyn_slicer.scene.nodes import Node
from obgyn_slicer.session import Profile
from UterusKeypointsLib import marking
from UterusKeypointsLib.encoding import SliceEncoder
from UterusKeypointsLib.series import Series, show_measured


class UterusKeypointsLogic(MeasurementLogic):
    """`volume` is the sagittal series, and `axial` its partner. An axial one alone is `volume`."""

    def __init__(self) -> None:
        super().__init__(Profile([TASK], partner_parts=[WIDTH], show_measured=show_measured))
        self.encoder = SliceEncoder(self.session)
        self.series = Series(self.session)
        self.series.shown.connect(self.encoder.start)

    @property
    def axial(self) -> Node:
        """The series on which the width is measured, or None."""
        return self.session.workspace.partner_volume

    @property
    def can_measure(self) -> bool:
        """Whether anything proposes: a trained model, or the box assist."""
        return marking.can_measure(self.session)

    def set_axial(self, node: Node, overwrite: bool = False) -> None:
        """Choose the series on which the width is measured, or None."""
        self.series.set_axial(node, overwrite)

    def measure(self, hint: Hint | None = None, overwrite: bool = False, wait: bool = True) -> None:
        """Propose shapes. This asks for a box if it needs one, or for the points if nothing can."""
        marking.measure(self.session, self.encoder, hint, overwrite, wait)

    def begin_measuring(self, overwrite: bool = False) -> None:
        """Measure in the background, or ask for the box or the points."""
        self.measure(None, overwrite, wait=False)

    def begin_drawing(self) -> None:
        """Ask for each point in turn."""
        self.guide()

    def pick_box(self, overwrite: bool = False) -> None:
        """Measure the uterus that the user draws a box around."""
        marking.pick_box(self.session, self.encoder, overwrite)

    def guide(self, names: Sequence[str] = MARKED) -> None:
        """Ask for each point and ruler in turn. A right-click stops."""
        marking.guide(self.session, names)

    def swap_ends(self) -> None:
        """The fundus was taken for the exocervix. The thickness and the width are removed."""
        marking.swap_ends(self.session)

    def set_observable(self, observable: bool) -> None:
        """Saying that the uterus can't be seen removes the shapes. That can be approved too."""
        marking.set_observable(self.session, observable)

    def set_picture(self, plane: str = "sagittal", anterior: str = "left") -> None:
        """Say how a single picture lies, which its file doesn't."""
        marking.set_picture(self.session, plane, anterior)

    def sentence(self) -> str:
        """The result in words, for a report."""
        return sentence(self.case)
