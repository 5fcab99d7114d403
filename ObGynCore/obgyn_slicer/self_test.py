"""The self-test that every module runs in Slicer: its sample, a drag, approval and export."""

from __future__ import annotations

import csv
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar

import slicer
from slicer.i18n import tr as _
from slicer.ScriptedLoadableModule import ScriptedLoadableModuleTest

from obgyn.errors import MissingPackage
from obgyn_slicer.entry import TITLE, class_of

_DRAG_MM = 3
"""Along each axis. Chosen by hand, to change every module's value by more than `_LEAST_CHANGE`."""
_LEAST_CHANGE = 0.5


def _may_close_scene() -> bool:
    """Ask, if the scene holds anything. "Reload and Test" stands above the panel by default."""
    for node in slicer.util.getNodesByClass("vtkMRMLStorableNode"):
        if node.GetSaveWithScene() and not (node.GetHideFromEditors() or node.IsSingleton()):
            question = _("The self-test closes the scene without saving it. Go on?")
            return bool(slicer.util.confirmOkCancelDisplay(question, windowTitle=TITLE))
    return True


class MeasurementTest(ScriptedLoadableModuleTest):
    """A module's test says which value it checks, and which markup changes that."""

    measurement: ClassVar[str]
    unit: ClassVar[str]
    truth: ClassVar[float]
    tolerance: ClassVar[float]
    dragged: ClassVar[str]

    def propose(self, logic: Any) -> None:
        """Put shapes on the sample."""
        logic.measure()

    def runTest(self) -> None:
        """Measure with the real model, in an empty scene and on an empty record."""
        from obgyn_slicer.keeper import temporary_record  # It would slow Slicer's start.

        if not _may_close_scene():
            return
        slicer.mrmlScene.Clear()
        with temporary_record(), self._logic_in_front() as logic:
            try:
                self._measure_and_export(logic)
            except MissingPackage as error:
                if not slicer.app.testingEnabled():
                    raise
                self.skipTest(str(error))  # Under CTest, Slicer installs nothing.

    @contextmanager
    def _logic_in_front(self) -> Iterator[Any]:
        """Markups exist only in the module in front, and the test may be run from another."""
        logic = class_of(type(self).__name__.removesuffix("Test"), "Logic")()
        presence = logic.session.workspace.presence
        was_entered = presence.is_entered
        presence.enter()
        try:
            yield logic
        finally:
            if not was_entered:
                presence.exit()

    def _measure_and_export(self, logic: Any) -> None:
        first_task, *_ = logic.session.tasks
        logic.session.set_task(first_task)
        logic.open_sample()
        self.propose(logic)
        proposed = logic.values()[self.measurement]
        self.assertAlmostEqual(proposed, self.truth, delta=self.tolerance)

        markup = logic.session.workspace.markups.nodes[self.dragged]
        position = [mm + _DRAG_MM for mm in markup.GetNthControlPointPosition(0)]
        markup.SetNthControlPointPosition(0, *position)
        corrected = logic.values()[self.measurement]
        self.assertGreater(abs(corrected - proposed), _LEAST_CHANGE)

        logic.approve()
        row = self._exported_rows(logic)[self.measurement]
        self.assertEqual(row["status"], "approved")
        self.assertEqual(row["unit"], self.unit)
        self.assertAlmostEqual(float(row["value"]), corrected, places=2)
        self.delayDisplay("Passed")

    def _exported_rows(self, logic: Any) -> dict[str, dict[str, str]]:
        with tempfile.TemporaryDirectory() as folder:
            logic.export(folder, ["csv"])
            with (Path(folder) / "measurements.csv").open(encoding="utf-8") as table:
                return {row["name"]: row for row in csv.DictReader(table)}
