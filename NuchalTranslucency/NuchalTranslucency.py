"""Nuchal translucency and its centile."""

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

from NuchalTranslucencyLib.logic import NuchalTranslucencyLogic
from NuchalTranslucencyLib.section import NuchalSection
from obgyn_slicer.panel.examination import ExaminationSection
from obgyn_slicer.panel.module_widget import MeasurementWidget
from obgyn_slicer.self_test import MeasurementTest


class NuchalTranslucency(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        parent.title = _("Nuchal Translucency")
        parent.categories = [translate("qSlicerAbstractCoreModule", "Ultrasound")]
        parent.dependencies = ["ObGynCore"]
        parent.contributors = ["ObGynBiometry contributors"]
        parent.helpText = _("Open a first-trimester sagittal scan, press Measure, check the calipers and type the CRL.")
        parent.acknowledgementText = _("Trained on the first-trimester sagittal planes of Cui and Dong.")


class NuchalTranslucencyWidget(MeasurementWidget):
    logic_class = NuchalTranslucencyLogic
    own_sections = (NuchalSection,)
    after_review = (ExaminationSection,)

    def enter(self) -> None:
        super().enter()
        NuchalTranslucencyLogic().take_crl()


class NuchalTranslucencyTest(MeasurementTest):
    logic_class = NuchalTranslucencyLogic
    measurement, unit, truth, tolerance, dragged = "NT", "mm", 1.8, 0.25, "NT"
