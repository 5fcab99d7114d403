"""Nuchal translucency and its centile."""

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

__getattr__ = offering_logic("NuchalTranslucency")


class NuchalTranslucency(ScriptedLoadableModule):
    """The module as Slicer lists it."""

    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        describe(
            parent,
            _("Nuchal Translucency"),
            _(
                "Open a first-trimester sagittal scan, press Measure, "
                "check the calipers and type the CRL."
            ),
            _("Trained on the first-trimester sagittal planes of Cui and Dong."),
        )


class NuchalTranslucencyWidget(MeasurementWidget):
    """Slicer finds this class by its name."""


class NuchalTranslucencyTest(self_test.MeasurementTest):
    """The self-test, on a simulated scan."""

    measurement = "NT"
    unit = "mm"
    truth = 1.8
    tolerance = 0.25
    dragged = "NT"
