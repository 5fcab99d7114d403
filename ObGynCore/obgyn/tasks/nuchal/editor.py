"""What moving the box or the calipers does."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from obgyn.cases.case import Case
from obgyn.geometry.shapes import XY, Ruler, Shape
from obgyn.progress import Progress, ignore_progress
from obgyn.scans.scan import Scan
from obgyn.tasks.editor import Editor
from obgyn.tasks.nuchal.parts import BOX, CALIPERS, borders_of
from obgyn.tasks.nuchal.proposer import NuchalProposer

_STOPS_BETWEEN_POINTS = 8
"""Sliding calipers stop at so many places between two points of a border, which feels smooth."""


class NuchalEditor(Editor):
    """A new box is searched again, unless the calipers are the user's own."""

    def edit(self, case: Case, frame: int, name: str, shape: Shape | None) -> Case:
        """A new box voids what was traced in the old one."""
        case = super().edit(case, frame, name, shape)
        if self.needs_settling(case, name):
            return replace(case, shapes={frame: {BOX: case.shapes[frame][BOX]}})
        return case

    def needs_settling(self, case: Case, name: str) -> bool:
        """Whether the box is to be searched."""
        frame = case.first_frame
        if name != BOX or case.is_users_own(frame, CALIPERS):
            return False
        return case.is_users_own(frame, BOX)

    def settle(
        self, case: Case, scan: Scan, frame: int, name: str, progress: Progress = ignore_progress
    ) -> Case:
        """Search the box."""
        if not self.needs_settling(case, name):
            return case
        proposer = NuchalProposer()
        hint = replace(proposer.hint_from(case), options=case.options)
        proposal = proposer.propose(scan.calibrated(case.calibration), hint, progress)
        return proposer.adopt(case, proposal, scan)


class SlidingEditor(NuchalEditor):
    """Dragged calipers stay on the borders, square across the band."""

    def drag(self, case: Case, frame: int, name: str, handle: int, to: XY) -> Case:
        """Move the calipers to the place on the band that is nearest to the mouse."""
        borders = borders_of(case.drawing(frame))
        if name != CALIPERS or borders is None:
            return super().drag(case, frame, name, handle, to)
        shares = np.linspace(0, 1, _STOPS_BETWEEN_POINTS, endpoint=False)[:, None]
        starts = borders[:, :-1, None]
        steps = np.diff(borders, axis=1)[:, :, None]
        stops = (starts + shares * steps).reshape(2, -1, 2)
        pixel = case.calibration.pixel_at(np.array(to), frame)
        distances = np.linalg.norm((stops.mean(axis=0) - to) * pixel, axis=1)
        return self.edit(case, frame, CALIPERS, Ruler.of(stops[:, distances.argmin()]))
