"""The part of a task that says how its cases become ground truth."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from obgyn.cases.case import Case
from obgyn.cases.options import Options
from obgyn.geometry.shapes import XY, Drawing, Shape, Shapes
from obgyn.geometry.views import View
from obgyn.results.quantity import Quantity


@dataclass(frozen=True)
class Labels:
    """Every frame that has shapes is a label, as it is."""

    headline: tuple[Quantity, ...] = ()
    """The quantities by which two models, or two readers, are compared."""
    key_points: tuple[str, ...] = ()
    """The shapes that are scored by OKS."""
    consensus: Literal["mean", "intersection"] = "mean"
    """How several readers' shapes are merged by default."""

    def labelled(self, case: Case) -> Shapes:
        """The frames that an approved case labels. An empty drawing has nothing to measure."""
        return case.shapes

    def enclosed(self, drawing: Drawing) -> list[tuple[Shape, int]]:
        """Areas of the mask that are no part's own shape, each with its label."""
        return []

    def standard_view(self, case: Case, frame: int) -> tuple[View | None, Options]:
        """The turn that a frame gets in a dataset, if any, and the options that go with it."""
        return None, Options()

    def told(self, options: Options) -> Options:
        """Those of a label's options that a user gives a model, and that it needn't find."""
        return Options()

    def completed(self, drawing: Drawing, pixel: XY) -> Drawing:
        """Imported labels, with what follows from them."""
        return drawing

    def options_from(self, drawing: Drawing) -> Options:
        """What imported labels show of the picture, such as which way up it is."""
        return Options()
