"""Fetal head circumference and diameters."""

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

from obgyn.tasks import TASKS
from obgyn_slicer.logic import MeasurementLogic
from obgyn_slicer.panel.module_widget import MeasurementWidget
from obgyn_slicer.self_test import MeasurementTest


class GestationalBiometry(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        parent.title = _("Gestational Biometry")
        parent.categories = [translate("qSlicerAbstractCoreModule", "Ultrasound")]
        parent.dependencies = ["ObGynCore"]
        parent.contributors = ["ObGynBiometry contributors"]
        parent.helpText = _(
            "Open an axial scan of the fetal head, press Measure, drag the ellipse, approve and export."
        )
        parent.acknowledgementText = _(
            "Trained on HC18 (van den Heuvel et al.) and on fetal planes (Burgos-Artizzu et al.)."
        )


class GestationalBiometryLogic(MeasurementLogic):
    task = TASKS["head"]


class GestationalBiometryWidget(MeasurementWidget):
    logic_class = GestationalBiometryLogic


class GestationalBiometryTest(MeasurementTest):
    logic_class = GestationalBiometryLogic
    measurement, truth, tolerance, dragged = "HC", 192.3, 5.0, "head"
