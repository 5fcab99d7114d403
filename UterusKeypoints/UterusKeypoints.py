"""Length, thickness and width of the uterus on pelvic MRI."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any

from slicer.i18n import tr as _
from slicer.ScriptedLoadableModule import ScriptedLoadableModule

# In a checkout, Slicer may read this file before it has heard of ObGynCore's folder.
_CORE = Path(__file__).parents[1] / "ObGynCore"
if _CORE.is_dir():
    sys.path.append(str(_CORE))

from obgyn_slicer import self_test  # CTest would run its base class too, if that were imported.
from obgyn_slicer.entry import MeasurementWidget, describe, offering_logic

__getattr__ = offering_logic("UterusKeypoints")

_BOX_MARGIN_PX = 20
"""Around the three points, which takes in the whole simulated uterus."""


class UterusKeypoints(ScriptedLoadableModule):
    """The module as Slicer lists it."""

    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        describe(
            parent,
            _("Uterus Keypoints"),
            _("Open a sagittal and an axial T2 series, box the uterus, and correct the points."),
            _("The box assist is SAM 2.1, by Meta."),
        )


class UterusKeypointsWidget(MeasurementWidget):
    """Slicer finds this class by its name."""


class UterusKeypointsTest(self_test.MeasurementTest):
    """The self-test, on a simulated scan."""

    measurement = "length_3pt"
    unit = "mm"
    truth = 78.0
    tolerance = 4.0
    dragged = "fundus"

    def propose(self, logic: Any) -> None:
        """From a box where something proposes, and else by clicks on the sample's true points."""
        from obgyn.cases.hint import Hint
        from obgyn.geometry.shapes import bounds
        from obgyn.tasks.uterus.parts import POINTS
        from obgyn.tasks.uterus.phantom import Pelvis

        places = logic.case.source.placement.from_patient(Pelvis().points)
        pixels = places[:, :2]
        logic.go_to(round(places[1, 2]))
        if logic.can_measure:
            box = bounds([*(pixels - _BOX_MARGIN_PX), *(pixels + _BOX_MARGIN_PX)])
            logic.measure(Hint(box=box, frame=logic.frame))
            return
        for name, pixel in zip(POINTS, pixels, strict=True):
            logic.draw(name, [pixel])
