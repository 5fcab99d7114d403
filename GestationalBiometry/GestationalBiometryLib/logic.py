"""What the biometry panel does beyond the shared steps."""

from __future__ import annotations

from pathlib import Path

from obgyn.cases.case import Case
from obgyn.cases.hint import Hint
from obgyn.errors import ObGynError
from obgyn.geometry.shapes import XY, bounds
from obgyn.tasks.registry import TASKS
from obgyn.tasks.sac.task import SacTask
from obgyn_slicer import desktop
from obgyn_slicer.pregnancy_logic import PregnancyLogic

OWN_TASKS = ("head", "abdomen", "femur", "crl", "sac", "sac-third")


class GestationalBiometryLogic(PregnancyLogic):
    first_task = TASKS["head"]

    def set_task(self, name: str) -> None:
        """Choose what to measure. An image keeps a case for each."""
        if name not in OWN_TASKS:
            raise ObGynError(f"This module measures {', '.join(OWN_TASKS)}, not {name}.")
        self.workspace.switch(TASKS[name])

    def task_names(self) -> tuple[str, ...]:
        return OWN_TASKS

    def _adopt_file(self, case: Case) -> Case:
        self.set_task(case.task)
        return super()._adopt_file(case)

    def pick_box(self, overwrite: bool = False) -> None:
        """Measure what the user draws a box around."""
        self._guard(overwrite)
        prompt = "Click two opposite corners of a box around it."
        self._ask(
            2,
            2,
            prompt,
            lambda at: self.measure(Hint(box=bounds(at), frame=self.frame), overwrite, wait=False),
        )

    def add_twin(self, click: XY | None = None, wait: bool = True) -> None:
        """Outline a second sac. Without `click`, the user makes it."""
        task, case = self.task, self.settled()
        self._guard(overwrite=True)
        if not isinstance(task, SacTask):
            raise ObGynError("Only a sac can have a twin on the same image.")
        if click is None:
            self._ask(
                1,
                1,
                "Click in the second sac.",
                lambda at: self.add_twin(tuple(at[0].tolist()), wait=False),
            )
            return
        desktop.ensure_packages()
        scan, hint = self._opened.scan.calibrated(case.calibration), Hint(click, frame=self.frame)
        self._start(
            lambda progress: task.with_twin(case, task.propose(scan, hint, progress)), self._change
        )
        if wait:
            self.wait()

    def install_assist(self, source: str | Path | None = None, wait: bool = True) -> None:
        """Copy a converted box assist from a folder, or else ask, download and convert it."""
        self.learning.install_assist(source, wait)
