"""What the NT panel does beyond the shared steps."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from obgyn.cases.case import Case
from obgyn.errors import ObGynError
from obgyn.tasks.nuchal.task import CALIPERS, NuchalTask
from obgyn.tasks.registry import TASKS
from obgyn_slicer import examinations, views
from obgyn_slicer.images import to_ras
from obgyn_slicer.pregnancy_logic import PregnancyLogic


class NuchalTranslucencyLogic(PregnancyLogic):
    task: NuchalTask
    first_task = TASKS["nuchal"]

    def set_crl(self, crl_mm: float | None) -> None:
        """A typed CRL stands. With None, the examination's is used if it has one."""
        self.set_details(crl_mm=crl_mm, crl_is_measured=None)

    def _completed(self, case: Case) -> Case:
        case = super()._completed(case)
        if "crl_mm" in case.details and not case.details.get("crl_is_measured"):
            return case
        name = case.details.get("fetus", "A")
        crl = next(
            (
                each.sizes.get("CRL")
                for each in examinations.around(case).fetuses()
                if each.name == name
            ),
            None,
        )
        measured = round(crl.mm, 1) if crl and crl.approved else None
        # That CRL has an approval of its own, and the NT's stands.
        return replace(
            case.with_inputs(crl_mm=measured, crl_is_measured=True if measured else None),
            state=case.state,
        )

    def take_crl(self) -> None:
        """Bring the case up to date with the examination's approved CRL."""
        if self.volume and self._completed(self.case) != self.case:
            self._change(self.case)

    def select(self, node: Any) -> None:
        super().select(node)
        self.take_crl()

    def set_method(self, method: str) -> None:
        """`default` or `paper`, for the next measurement."""
        self.set_details(method=method)

    @property
    def sliding(self) -> bool:
        return self.workspace.drag == self.task.slide

    def set_sliding(self, sliding: bool) -> None:
        """Whether dragged calipers stay on the borders."""
        self.workspace.drag = self.task.slide if sliding else self.task.drag
        self.notify()

    def zoom_to_calipers(self) -> None:
        frame, image = self.task.main_frame(self.case), self._opened.image
        calipers = self.case.drawing(frame).get(CALIPERS)
        if calipers is None:
            raise ObGynError("There are no calipers yet. Measure or draw first.")
        self.go_to(frame)
        ends = to_ras(image.pixel_to_world(frame), calipers.array)
        row = np.linalg.norm(image.pixel_to_world(frame)[:3, 1])
        for node in image.facing_views():
            views.zoom_to(
                node,
                ends.mean(axis=0),
                float(max(4 * np.linalg.norm(ends[1] - ends[0]), 100 * row)),
            )

    def zoom_out(self) -> None:
        for logic in views.showing(self._opened.image.volume):
            offset = logic.GetSliceOffset()
            logic.FitSliceToBackground()
            logic.SetSliceOffset(offset)
