"""Sac, CRL, head, abdomen and femur, with dating and growth."""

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

__getattr__ = offering_logic("GestationalBiometry")


class GestationalBiometry(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        describe(
            parent,
            _("Gestational Biometry"),
            _(
                "Open a scan, choose what to measure, press Measure or draw, correct, approve and export."
            ),
            _(
                "Trained on HC18 (van den Heuvel et al.) and on fetal planes (Burgos-Artizzu et al.)."
            ),
        )


class GestationalBiometryWidget(MeasurementWidget):
    pass


class GestationalBiometryTest(MeasurementTest):
    measurement, unit, truth, tolerance, dragged = "HC", "mm", 192.3, 5.0, "head"
