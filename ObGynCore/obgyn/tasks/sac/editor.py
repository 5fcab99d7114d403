"""The rectangle and diameters that follow a sac's outline."""

from __future__ import annotations

import numpy as np

from obgyn.cases.case import Case
from obgyn.geometry.rectangles import minimum_rectangle
from obgyn.geometry.shapes import Drawing, Ruler, Shape
from obgyn.tasks.editor import Editor
from obgyn.tasks.sac.parts import SACS


class SacEditor(Editor):
    """A dragged rectangle gives the diameters, until the outline changes."""

    def guides(self, case: Case, frame: int) -> Drawing:
        """Each outline's rectangle, and the lines between the middles of its sides."""
        drawing = case.drawing(frame)
        guides: dict[str, Shape] = {}
        for sac in SACS:
            outline = drawing.get(sac.outline)
            if outline is None:
                continue
            pixel = case.calibration.pixel_at(outline.array.mean(axis=0), frame)
            rectangle = drawing.get(sac.rectangle) or minimum_rectangle(outline.trace(), pixel)
            middles = (rectangle.array + np.roll(rectangle.array, -1, axis=0)) / 2
            short = Ruler.of(middles[0::2])
            long = Ruler.of(middles[1::2])
            if short.length(pixel) > long.length(pixel):
                short, long = long, short
            guides |= {sac.rectangle: rectangle, sac.long: long, sac.short: short}
        return guides

    def edit(self, case: Case, frame: int, name: str, shape: Shape | None) -> Case:
        """The rectangle follows a changed outline, even if it had been dragged."""
        case = super().edit(case, frame, name, shape)
        for sac in SACS:
            if name == sac.outline and sac.rectangle in case.drawing(frame):
                case = case.with_shape(frame, sac.rectangle, None)
        return case
