"""What the NT panel does beyond the shared steps."""

from __future__ import annotations

import numpy as np

from obgyn.errors import ObGynError
from obgyn.tasks.nuchal import CALIPERS, NuchalTask
from obgyn.tasks.task import Hint
from obgyn_slicer import views
from obgyn_slicer.images import to_ras
from obgyn_slicer.logic import MeasurementLogic


class NuchalTranslucencyLogic(MeasurementLogic):
    task = NuchalTask()

    def set_crl(self, crl_mm: float | None) -> None:
        self.set_details(crl_mm=crl_mm)

    def set_method(self, method: str) -> None:
        """`default` or `paper`, for the next measurement."""
        self.set_details(method=method)

    @property
    def sliding(self) -> bool:
        return self.workspace.drag == self.task.slide

    def set_sliding(self, sliding: bool) -> None:
        """Whether dragged calipers stay on the borders."""
        self.workspace.drag = self.task.slide if sliding else self.task.drag
        self._notify()

    def pick_band(self, overwrite: bool = False) -> None:
        """Measure the band that the user clicks in."""
        self._guard(overwrite)
        self._ask(
            1,
            1,
            "Click in the nuchal band.",
            lambda points: self.measure(Hint(click=tuple(points[0].tolist()), frame=self.frame), overwrite, wait=False),
        )

    def zoom_to_calipers(self) -> None:
        frame, image = self.task.main_frame(self.case), self._opened.image
        calipers = self.case.drawing(frame).get(CALIPERS)
        if calipers is None:
            raise ObGynError("There are no calipers yet. Measure or draw first.")
        self.go_to(frame)
        ends = to_ras(image.pixel_to_world(frame), calipers.array)
        row = np.linalg.norm(image.pixel_to_world(frame)[:3, 1])
        for node in image.facing_views():
            views.zoom_to(node, ends.mean(axis=0), float(max(4 * np.linalg.norm(ends[1] - ends[0]), 100 * row)))

    def zoom_out(self) -> None:
        for logic in views.showing(self._opened.image.volume):
            offset = logic.GetSliceOffset()
            logic.FitSliceToBackground()
            logic.SetSliceOffset(offset)
