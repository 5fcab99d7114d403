"""Where BPD and OFD lie, and what moving the ellipse does to them."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from obgyn.cases.case import Case
from obgyn.geometry.shapes import XY, Drawing, Ellipse, Floats, Ruler, Shape
from obgyn.tasks.editor import Editor
from obgyn.tasks.head.parts import BPD_RULER, HEAD, OFD_RULER


def diameter_along(skull: Ellipse, direction: Floats) -> Ruler:
    """The chord through an ellipse's centre, in a direction that is given in pixels."""
    radius = direction / np.linalg.norm(direction @ np.linalg.inv(skull.radii))
    return Ruler.of([skull.centre - radius, skull.centre + radius])


def diameters_on_midline(skull: Ellipse, midline: Floats, pixel: XY) -> Drawing:
    """OFD along the midline's direction, and BPD square to it in physical space."""
    along_x, along_y = midline * pixel
    across = np.array([-along_y, along_x]) / pixel
    return {BPD_RULER: diameter_along(skull, across), OFD_RULER: diameter_along(skull, midline)}


def follows_ellipse(case: Case, frame: int, name: str) -> bool:
    """Whether BPD or OFD is a diameter of the ellipse, and not a ruler of the user's."""
    drawing = case.drawing(frame)
    if HEAD not in drawing:
        return False
    if name not in drawing:
        return True
    was_proposed = case.proposal is not None and name in case.proposal.shapes.get(frame, {})
    return was_proposed and not case.is_users_own(frame, name)


class HeadEditor(Editor):
    """BPD and OFD follow the ellipse, until the user draws or moves either."""

    def guides(self, case: Case, frame: int) -> Drawing:
        """The two axes, which stand where no midline was proposed."""
        head = case.drawing(frame).get(HEAD)
        if not isinstance(head, Ellipse):
            return {}
        ends = head.aligned(case.calibration.pixel_at(head.centre, frame)).points
        return {BPD_RULER: Ruler(ends[2:]), OFD_RULER: Ruler(ends[:2])}

    def edit(self, case: Case, frame: int, name: str, shape: Shape | None) -> Case:
        """Diameters on the midline keep its direction, and end on the corrected ellipse."""
        edited = super().edit(case, frame, name, shape)
        if name != HEAD:
            return edited
        drawing = dict(edited.drawing(frame))
        for diameter in (BPD_RULER, OFD_RULER):
            if diameter not in drawing or not follows_ellipse(case, frame, diameter):
                continue
            start, end = drawing.pop(diameter).array
            if isinstance(shape, Ellipse) and _encloses(shape, (start + end) / 2):
                drawing[diameter] = diameter_along(shape, end - start)
        if not drawing:
            return replace(edited, shapes={})
        return replace(edited, shapes={frame: drawing})


def _encloses(skull: Ellipse, point: Floats) -> bool:
    """A collapsed ellipse has no inside, and one drawn elsewhere is another head."""
    is_collapsed = np.linalg.matrix_rank(skull.radii) < len(skull.radii)
    return not is_collapsed and bool(skull.distances(point) < 0)
