"""Sac, CRL, head, abdomen and femur, with dating and growth."""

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

from GestationalBiometryLib.logic import GestationalBiometryLogic
from GestationalBiometryLib.sections import HintSection, TaskSection
from obgyn_slicer.panel.examination import ExaminationSection
from obgyn_slicer.panel.module_widget import MeasurementWidget
from obgyn_slicer.self_test import MeasurementTest


class GestationalBiometry(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        parent.title = _("Gestational Biometry")
        parent.categories = [translate("qSlicerAbstractCoreModule", "Ultrasound")]
        parent.dependencies = ["ObGynCore"]
        parent.contributors = ["ObGynBiometry contributors"]
        parent.helpText = _("Open a scan, choose what to measure, press Measure or draw, correct, approve and export.")
        parent.acknowledgementText = _(
            "Trained on HC18 (van den Heuvel et al.) and on fetal planes (Burgos-Artizzu et al.)."
        )


class GestationalBiometryWidget(MeasurementWidget):
    logic_class = GestationalBiometryLogic
    before_measure, own_sections, after_review = (TaskSection,), (HintSection,), (ExaminationSection,)


class GestationalBiometryTest(MeasurementTest):
    logic_class = GestationalBiometryLogic
    measurement, unit, truth, tolerance, dragged = "HC", "mm", 192.3, 5.0, "head"
