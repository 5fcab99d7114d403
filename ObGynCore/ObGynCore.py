"""The hidden module that brings the shared packages, the sample data and the video reader."""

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
from obgyn_slicer.entry import TITLE, describe


class ObGynCore(ScriptedLoadableModule):
    """Slicer loads it before the four modules."""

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
        """What Add Data calls such a file."""
        return str(_("Ultrasound video"))

    def fileType(self) -> str:
        """The reader's name within Slicer."""
        return "ObGynVideo"

    def extensions(self) -> list[str]:
        """The filters of the file dialog."""
        return [f"{self.description()} (*{suffix})" for suffix in VIDEO_SUFFIXES]

    def canLoadFile(self, path: str) -> bool:
        """Whether a file is named like a video."""
        return path.lower().endswith(VIDEO_SUFFIXES)

    def load(self, properties: dict[str, Any]) -> bool:
        """Add a video to the scene as a sequence, and return whether that worked."""
        from obgyn.scans.folders import open_scan
        from obgyn_slicer.desktop import SlicerDesktop
        from obgyn_slicer.scene import loading
        from obgyn_slicer.translation import translated

        try:
            SlicerDesktop().ensure_packages("proposing")
            decoded = loading.Decoded.of(open_scan(Path(properties["fileName"])))
            self.parent.loadedNodes = [loading.show(decoded)[0].GetID()]
        except ObGynError as error:
            self.parent.userMessages().AddMessage(vtk.vtkCommand.ErrorEvent, translated(str(error)))
            return False
        return True


def register_samples() -> None:
    """List the simulated scans in Sample Data. They are made, not downloaded."""
    import SampleData

    icons = Path(__file__).parent / "Resources" / "Icons"
    for sample in SAMPLES:
        SampleData.SampleDataLogic.registerCustomSampleDataSource(
            category=TITLE,
            sampleName=sample.name,
            uris=sample.name,
            fileNames=f"{sample.name}.dcm",
            nodeNames=sample.name,
            thumbnailFileName=str(icons / f"ObGyn-{sample.name}.png"),
            customDownloader=partial(_load_sample, sample),
        )


def _load_sample(sample: Sample, source: object) -> Any:
    from obgyn.tasks.registry import TASKS
    from obgyn_slicer.desktop import SlicerDesktop
    from obgyn_slicer.scene import loading
    from obgyn_slicer.services.opening import sample_scan

    scan = sample_scan(sample, SlicerDesktop().scratch_folder())
    return loading.load(loading.Decoded.of(scan), TASKS[sample.task])
