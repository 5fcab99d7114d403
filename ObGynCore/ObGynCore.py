"""The hidden module that brings the shared packages, and registers the sample data."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any

import slicer
from slicer.i18n import tr as _
from slicer.i18n import translate
from slicer.ScriptedLoadableModule import ScriptedLoadableModule


class ObGynCore(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        parent.title = _("ObGynBiometry core")
        parent.categories = [translate("qSlicerAbstractCoreModule", "Ultrasound")]
        parent.dependencies = ["Markups", "Plots", "SampleData", "Segmentations", "Sequences"]
        parent.contributors = ["ObGynBiometry contributors"]
        parent.helpText = _("What the ObGynBiometry modules share.")
        parent.acknowledgementText = ""
        parent.hidden = True
        # It has no test of its own: each module's self-test goes through it.
        slicer.selfTests.pop(self.moduleName, None)
        slicer.app.connect("startupCompleted()", register_samples)


def register_samples() -> None:
    from obgyn.phantoms.samples import SAMPLES
    from obgyn_slicer import desktop, loading

    icons = Path(__file__).parent / "Resources" / "Icons"
    for sample in SAMPLES:
        desktop.register_sample(sample.name, icons / f"ObGyn-{sample.name}.png", partial(loading.load_sample, sample))
