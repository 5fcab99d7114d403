"""Sac, CRL, head, abdomen and femur, with dating and growth."""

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

__getattr__ = offering_logic("GestationalBiometry")


class GestationalBiometry(ScriptedLoadableModule):
    """The module as Slicer lists it."""

    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        describe(
            parent,
            _("Gestational Biometry"),
            _(
                "Open a scan, choose what to measure, press Measure or draw, "
                "correct, approve and export."
            ),
            _(
                "Trained on HC18 (van den Heuvel et al.) "
                "and on fetal planes (Burgos-Artizzu et al.)."
            ),
        )


class GestationalBiometryWidget(MeasurementWidget):
    """Slicer finds this class by its name."""


class GestationalBiometryTest(self_test.MeasurementTest):
    """The self-test, on a simulated scan."""

    measurement = "HC"
    unit = "mm"
    truth = 192.3
    tolerance = 5.0
    dragged = "head"
