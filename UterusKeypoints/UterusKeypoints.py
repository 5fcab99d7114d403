"""Length, thickness and width of the uterus on pelvic MRI."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any

from slicer.i18n import tr as _
from slicer.ScriptedLoadableModule import ScriptedLoadableModule

# In a checkout, Slicer may read this file before it has heard of ObGynCore's folder.
if (_core := Path(__file__).parents[1] / "ObGynCore").is_dir():
    sys.path.append(str(_core))

from obgyn_slicer.entry import MeasurementWidget, describe, offering_logic
from obgyn_slicer.self_test import MeasurementTest

__getattr__ = offering_logic("UterusKeypoints")


class UterusKeypoints(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        describe(
            parent,
            _("Uterus Keypoints"),
            _("Open a sagittal and an axial T2 series, box the uterus, and correct the points."),
            _("The box assist is SAM 2.1, by Meta."),
        )


class UterusKeypointsWidget(MeasurementWidget):
    pass


class UterusKeypointsTest(MeasurementTest):
    measurement, unit, truth, tolerance, dragged = "length_3pt", "mm", 78.0, 4.0, "fundus"

    def propose(self, logic: Any) -> None:
        """From a box where something proposes, and else by clicks on the simulated uterus's true points."""
        from obgyn.cases.hint import Hint
        from obgyn.geometry.shapes import bounds
        from obgyn.tasks.uterus.parts import POINTS
        from obgyn.tasks.uterus.phantom import Pelvis

        points = logic.case.source.placement.from_patient(Pelvis().points)
        logic.go_to(round(points[1, 2]))
        if logic.can_measure:
            logic.measure(
                Hint(box=bounds([*(points[:, :2] - 20), *(points[:, :2] + 20)]), frame=logic.frame)
            )
        for name, point in () if logic.can_measure else zip(POINTS, points, strict=True):
            logic.draw(name, [point[:2]])
