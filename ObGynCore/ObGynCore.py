"""The hidden module that brings the shared packages, and registers the sample data and the video reader."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any

import slicer
import vtk
from slicer.i18n import tr as _
from slicer.ScriptedLoadableModule import ScriptedLoadableModule

from obgyn.errors import ObGynError
from obgyn.samples import SAMPLES, Sample
from obgyn.scans.formats import VIDEO_SUFFIXES
from obgyn_slicer import desktop
from obgyn_slicer.entry import describe
from obgyn_slicer.translation import translated


class ObGynCore(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        describe(parent, _("ObGynBiometry core"), _("What the ObGynBiometry modules share."), "")
        parent.dependencies = ["Markups", "Plots", "SampleData", "Segmentations", "Sequences"]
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
        return [f"{self.description()} (*{suffix})" for suffix in VIDEO_SUFFIXES]

    def canLoadFile(self, path: str) -> bool:
        return path.lower().endswith(VIDEO_SUFFIXES)

    def load(self, properties: dict[str, Any]) -> bool:
        from obgyn.scans.folders import open_scan
        from obgyn_slicer import loading

        try:
            desktop.ensure_packages()
            decoded = loading.Decoded.of(open_scan(Path(properties["fileName"])))
            self.parent.loadedNodes = [loading.show(decoded)[0].GetID()]
        except ObGynError as error:
            self.parent.userMessages().AddMessage(vtk.vtkCommand.ErrorEvent, translated(str(error)))
            return False
        return True


def register_samples() -> None:
    icons = Path(__file__).parent / "Resources" / "Icons"
    for sample in SAMPLES:
        desktop.register_sample(
            sample.name, icons / f"ObGyn-{sample.name}.png", partial(_load_sample, sample)
        )


def _load_sample(sample: Sample) -> Any:
    from obgyn.tasks.registry import TASKS
    from obgyn_slicer import loading

    return loading.load(
        loading.Decoded.of(loading.sample_scan(sample, desktop.scratch_folder())),
        TASKS[sample.task],
    )
