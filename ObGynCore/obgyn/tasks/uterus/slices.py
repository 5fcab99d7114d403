"""Follow an outline to the slice where the uterus is largest.

Each constant here was chosen by hand.
"""

from __future__ import annotations

import numpy as np

from obgyn.geometry.raster import fill
from obgyn.geometry.shapes import Floats, bounds
from obgyn.geometry.views import View
from obgyn.tasks.uterus.outlines import Candidate, Outliner, hull_perimeter
from obgyn.tasks.uterus.parts import AXIAL

SURE_SCORE = 0.75
"""An outline that scores less is uncertain."""
_SEARCH_MM = 16
"""How far to each side of the first slice the search goes."""
_MIN_GROWTH = 1.008
"""A neighbouring section must be so many times as large, to be the better one."""
_MIN_OVERLAP = 0.6
"""The intersection over union of two neighbouring sections of one organ."""
_OVERLAP_RASTER_SIZE = (96, 96)
_MAX_LOSS = 0.05
"""A neighbour's edge, and its score unless that is sure, may be lower by less than this."""


def best_slice(outliner: Outliner, frame: int, first: Candidate) -> tuple[int, Candidate]:
    """Step sideways while the section grows, and give the last slice with its snapped outline."""
    start = outliner.snapped(frame, first)
    for direction in (1, -1):
        reached, section = _climb(outliner, frame, start, direction)
        if reached != frame:
            return reached, section
    return frame, start


def _climb(
    outliner: Outliner, frame: int, section: Candidate, direction: int
) -> tuple[int, Candidate]:
    stance = outliner.stance
    if stance.series.placement is None:
        return frame, section
    for _ in range(round(_SEARCH_MM / stance.series.placement.pitch_mm)):
        if frame + direction not in stance.frames:
            break
        neighbour = _same_organ(outliner, frame + direction, section)
        if neighbour is None:
            break
        if _size(neighbour, stance.plane) < _MIN_GROWTH * _size(section, stance.plane):
            break
        frame += direction
        section = neighbour
    return frame, section


def _size(section: Candidate, plane: str) -> float:
    """An axial section's width, or a sagittal one's perimeter, which grows with its length."""
    if plane == AXIAL:
        return float(np.ptp(section.outline[:, 0]))
    return hull_perimeter(section.outline)


def _same_organ(outliner: Outliner, frame: int, known: Candidate) -> Candidate | None:
    """A known section's organ on a neighbouring slice, if it is as clear there."""
    alike = []
    for candidate in outliner.candidates_near(frame, known):
        if _overlap(candidate.outline, known.outline) > _MIN_OVERLAP:
            alike.append(candidate)
    if not alike:
        return None
    best = max(alike, key=lambda candidate: candidate.quality)
    is_as_sharp = best.edge > known.edge - _MAX_LOSS
    is_as_sure = best.score > min(SURE_SCORE, known.score - _MAX_LOSS)
    if is_as_sharp and is_as_sure:
        return outliner.snapped(frame, best)
    return None


def _overlap(one: Floats, other: Floats) -> float:
    view = View.fitting(bounds(np.vstack([one, other])), _OVERLAP_RASTER_SIZE)
    masks = np.zeros((2, *view.size), np.uint8)
    fill(masks[0], view.from_frame(one), 1)
    fill(masks[1], view.from_frame(other), 1)
    return float(masks.all(axis=0).sum() / max(1, masks.any(axis=0).sum()))
