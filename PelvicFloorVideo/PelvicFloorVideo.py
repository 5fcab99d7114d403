"""Pelvic organs through a Valsalva clip."""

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

from obgyn_slicer.panel.module_widget import MeasurementWidget
from obgyn_slicer.self_test import MeasurementTest
from PelvicFloorVideoLib.logic import PelvicFloorVideoLogic
from PelvicFloorVideoLib.section import PelvicFloorSection


class PelvicFloorVideo(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        parent.title = _("Pelvic Floor Video")
        parent.categories = [translate("qSlicerAbstractCoreModule", "Ultrasound")]
        parent.dependencies = ["ObGynCore"]
        parent.contributors = ["ObGynBiometry contributors"]
        parent.helpText = _("Open a midsagittal transperineal clip, press Segment and correct a few frames.")
        parent.acknowledgementText = _("Trained on frames of the PFUS1 data set.")


class PelvicFloorVideoWidget(MeasurementWidget):
    logic_class = PelvicFloorVideoLogic
    own_sections = (PelvicFloorSection,)


class PelvicFloorVideoTest(MeasurementTest):
    logic_class = PelvicFloorVideoLogic
    measurement, unit, truth, tolerance, dragged = "urethral_rotation", "deg", 22.0, 12.0, "bladder neck"
