"""The self-test that every module runs in Slicer: its sample through the real model, a drag, approval and export."""

from __future__ import annotations

import csv
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

import slicer
from slicer.ScriptedLoadableModule import ScriptedLoadableModuleTest

from obgyn_slicer.entry import class_of

if TYPE_CHECKING:
    from obgyn_slicer.logic import MeasurementLogic


class MeasurementTest(ScriptedLoadableModuleTest):
    measurement: ClassVar[str]
    unit: ClassVar[str]
    truth: ClassVar[float]
    tolerance: ClassVar[float]
    dragged: ClassVar[str]

    def propose(self, logic: MeasurementLogic) -> None:
        logic.measure()

    def runTest(self) -> None:
        slicer.mrmlScene.Clear()
        logic = class_of(type(self).__name__.removesuffix("Test"), "Logic")()
        logic.workspace.switch(logic.first_task)
        logic.open_sample()
        self.propose(logic)
        proposed = logic.values()[self.measurement] or 0
        self.assertAlmostEqual(proposed, self.truth, delta=self.tolerance)
        markup = logic.workspace.markups.nodes[self.dragged]
        right, anterior, superior = markup.GetNthControlPointPosition(0)
        markup.SetNthControlPointPosition(0, right + 3, anterior + 3, superior + 3)
        corrected = logic.values()[self.measurement] or 0
        self.assertGreater(abs(corrected - proposed), 0.5)
        logic.approve()
        with tempfile.TemporaryDirectory() as folder:
            logic.export(folder, ["csv"])
            with (Path(folder) / "measurements.csv").open(encoding="utf-8") as table:
                row = next(row for row in csv.DictReader(table) if row["name"] == self.measurement)
        self.assertEqual((row["status"], row["unit"]), ("approved", self.unit))
        self.assertAlmostEqual(float(row["value"]), corrected, places=2)
        self.delayDisplay("Passed")
