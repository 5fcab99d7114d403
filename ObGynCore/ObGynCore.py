"""The hidden module that brings the shared packages, the sample data and the video reader."""

from __future__ import annotations

import gc
from concurrent.futures import Future
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import qt
import slicer
import vtk
from slicer.i18n import tr as _
from slicer.ScriptedLoadableModule import ScriptedLoadableModule

from obgyn.errors import Cancelled, ObGynError
from obgyn.progress import Progress
from obgyn.samples import SAMPLES, Sample
from obgyn.scans.formats import VIDEO_SUFFIXES
from obgyn_slicer.entry import TITLE, describe

_SETTLING_MS = 2000
"""Slicer has drawn its window by then, and the user has yet to find a module. Chosen by hand."""
_NEEDED_BY_PANELS = ("obgyn.tasks.registry", "obgyn.exports.registry", "obgyn.review.worklist")
"""These import nearly all the rest, and neither Qt nor VTK."""
_running: list[object] = []
"""A job that nothing refers to could be collected while its timer runs."""


class ObGynCore(ScriptedLoadableModule):
    """Slicer loads it before the four modules."""

    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        describe(parent, _("ObGynBiometry core"), _("What the ObGynBiometry modules share."), "")
        parent.dependencies = ["Markups", "Plots", "SampleData", "Segmentations", "Sequences"]
        parent.hidden = True
        # It has no test of its own: each module's self-test goes through it.
        slicer.selfTests.pop(self.moduleName, None)
        if slicer.util.mainWindow() is None:
            slicer.app.connect("startupCompleted()", _start)
        else:  # It was dropped on a Slicer that has started long since.
            register_samples()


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
        from obgyn_slicer.scene import loading, origins
        from obgyn_slicer.translation import translated

        def decode(progress: Progress) -> loading.Decoded:
            return loading.Decoded.of(open_scan(Path(properties["fileName"])), progress)

        desktop = SlicerDesktop()
        try:
            desktop.ensure_packages("proposing")
            decoded = desktop.wait_for(_("Opening the video…"), decode)
            volume = loading.show(decoded)[0]
            origins.remember_reading(volume, decoded.scan)
            self.parent.loadedNodes = [volume.GetID()]
        except ObGynError as error:
            self.parent.userMessages().AddMessage(vtk.vtkCommand.ErrorEvent, translated(str(error)))
            return False
        return True


def _start() -> None:
    register_samples()
    qt.QTimer.singleShot(_SETTLING_MS, _import_ahead)
    # Under a script nobody could answer, and under CTest Slicer agrees to everything.
    has_user = slicer.util.mainWindow() is not None and not slicer.app.testingEnabled()
    if has_user and find_spec("gdcm"):
        from obgyn_slicer.desktop import SlicerDesktop
        from obgyn_slicer.packages import offer_to_remove_gdcm

        offer_to_remove_gdcm(SlicerDesktop())


def _import_ahead() -> None:
    """Load the package on a thread, or the first panel would hold the window while it does."""
    from obgyn_slicer.desktop import QtEventLoop
    from obgyn_slicer.jobs import Job

    def load(progress: Progress) -> None:
        for index, name in enumerate(_NEEDED_BY_PANELS):
            progress(index / len(_NEEDED_BY_PANELS))
            import_module(name)

    def done(future: Future[None]) -> None:
        _running.remove(job)
        future.result()
        gc.collect()  # So many new objects make a full collection due. Better now than then.

    job = Job(QtEventLoop(), load, done)
    _running.append(job)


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
    # Sample Data makes its buttons once, when it is first opened.
    widget = getattr(slicer.modules, "SampleDataWidget", None)
    if widget is not None:
        sources = slicer.modules.sampleDataSources
        widget.setCategoriesFromSampleDataSources(widget.categoryLayout, sources, widget.logic)
        widget.setCategoryVisible(widget.logic.developmentCategoryName, widget.developerMode)


def _load_sample(sample: Sample, source: object) -> Any:
    from obgyn.tasks.registry import TASKS
    from obgyn_slicer.desktop import SlicerDesktop
    from obgyn_slicer.scene import loading
    from obgyn_slicer.services.opening import sample_scan

    desktop = SlicerDesktop()
    folder = desktop.scratch_folder()

    def simulate(progress: Progress) -> loading.Decoded:
        return loading.Decoded.of(sample_scan(sample, folder), progress)

    try:
        decoded = desktop.wait_for(_("Simulating the scan…"), simulate)
    except Cancelled:
        return None
    return loading.load(decoded, TASKS[sample.task])
