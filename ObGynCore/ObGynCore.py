"""The hidden module that brings the shared packages, and registers the sample data and the video reader."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any

import slicer
import vtk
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


class ObGynCoreFileReader:
    """Lets a video be dropped on the window. Slicer finds this class by its name."""

    def __init__(self, parent: Any) -> None:
        self.parent = parent

    def description(self) -> str:
        return str(_("Ultrasound video"))

    def fileType(self) -> str:
        return "ObGynVideo"

    def extensions(self) -> list[str]:
        from obgyn.scans.read import VIDEO_SUFFIXES

        return [f"{self.description()} (*{suffix})" for suffix in VIDEO_SUFFIXES]

    def canLoadFile(self, path: str) -> bool:
        from obgyn.scans.read import VIDEO_SUFFIXES

        return path.lower().endswith(VIDEO_SUFFIXES)

    def load(self, properties: dict[str, Any]) -> bool:
        from obgyn.errors import ObGynError
        from obgyn.scans.scan import Input
        from obgyn_slicer import loading

        try:
            self.parent.loadedNodes = [loading.load(Input(Path(properties["fileName"]))).GetID()]
        except ObGynError as error:
            self.parent.userMessages().AddMessage(vtk.vtkCommand.ErrorEvent, str(error))
            return False
        return True


def register_samples() -> None:
    from obgyn.phantoms.samples import SAMPLES
    from obgyn_slicer import desktop, loading

    icons = Path(__file__).parent / "Resources" / "Icons"
    for sample in SAMPLES:
        desktop.register_sample(sample.name, icons / f"ObGyn-{sample.name}.png", partial(loading.load_sample, sample))
