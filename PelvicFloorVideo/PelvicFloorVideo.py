"""Pelvic organs through a Valsalva clip."""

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

__getattr__ = offering_logic("PelvicFloorVideo")


class PelvicFloorVideo(ScriptedLoadableModule):
    """The module as Slicer lists it."""

    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        describe(
            parent,
            _("Pelvic Floor Video"),
            _("Open a midsagittal transperineal clip, press Segment and correct a few frames."),
            _("Trained on frames of the PFUS1 data set."),
        )


class PelvicFloorVideoWidget(MeasurementWidget):
    """Slicer finds this class by its name."""


class PelvicFloorVideoTest(self_test.MeasurementTest):
    """The self-test, on a simulated scan."""

    measurement = "urethral_rotation"
    unit = "deg"
    truth = 22.0
    tolerance = 12.0
    dragged = "bladder neck"
