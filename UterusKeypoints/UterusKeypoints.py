"""Length, thickness and width of the uterus on pelvic MRI."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any

from slicer.i18n import tr as _
from slicer.i18n import translate
from slicer.ScriptedLoadableModule import ScriptedLoadableModule

# In a checkout, Slicer may read this file before it has heard of ObGynCore's folder.
if (_core := Path(__file__).parents[1] / "ObGynCore").is_dir():
    sys.path.append(str(_core))

from obgyn.geometry.shapes import bounds
from obgyn.tasks.task import Hint
from obgyn.tasks.uterus.parts import POINTS
from obgyn_slicer.logic import MeasurementLogic
from obgyn_slicer.panel.module_widget import MeasurementWidget
from obgyn_slicer.self_test import MeasurementTest
from UterusKeypointsLib.logic import UterusKeypointsLogic
from UterusKeypointsLib.sections import MarksSection, SentenceSection, SeriesSection


class UterusKeypoints(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        parent.title = _("Uterus Keypoints")
        parent.categories = [translate("qSlicerAbstractCoreModule", "Ultrasound")]
        parent.dependencies = ["ObGynCore"]
        parent.contributors = ["ObGynBiometry contributors"]
        parent.helpText = _("Open a sagittal and an axial T2 series, box the uterus, and correct the points.")
        parent.acknowledgementText = _("The box assist is SAM 2.1, by Meta.")


class UterusKeypointsWidget(MeasurementWidget):
    logic_class = UterusKeypointsLogic
    before_measure, own_sections, after_review = (SeriesSection,), (MarksSection,), (SentenceSection,)


class UterusKeypointsTest(MeasurementTest):
    logic_class = UterusKeypointsLogic
    measurement, unit, truth, tolerance, dragged = "length_3pt", "mm", 78.0, 4.0, "fundus"

    def propose(self, logic: MeasurementLogic) -> None:
        """From a box where something proposes, and else by clicks on the simulated uterus's true points."""
        from obgyn.phantoms.uterus import Pelvis

        placement, uterus = logic.case.source.placement, UterusKeypointsLogic()
        assert placement
        points = placement.from_patient(Pelvis().points)
        logic.go_to(round(points[1, 2]))
        if uterus.can_measure:
            logic.measure(Hint(box=bounds([*(points[:, :2] - 20), *(points[:, :2] + 20)]), frame=logic.frame))
        for name, point in () if uterus.can_measure else zip(POINTS, points, strict=True):
            logic.draw(name, [point[:2]])
