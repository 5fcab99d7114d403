"""The uterus's width, outlined on the axial series with the sagittal outline as a guide.

That outline says where an axial slice cuts the uterus, and how deep the uterus is there. Each
constant here was chosen by hand.
"""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from obgyn.geometry.shapes import Box, Drawing, Floats, Outline, Ruler, bounds
from obgyn.messages import Message
from obgyn.tasks.uterus.anatomy import Anatomy
from obgyn.tasks.uterus.chords import axial_width
from obgyn.tasks.uterus.matching import SeriesPair
from obgyn.tasks.uterus.outlines import Candidate, Outliner
from obgyn.tasks.uterus.parts import OUTLINE, WIDTH
from obgyn.tasks.uterus.slices import SURE_SCORE, best_slice
from obgyn.tasks.uterus.stance import Stance

_BOX_DEPTH = 1.08
"""The depth of the boxes that ask for the axial section, over the uterus's."""
_BOX_WIDTHS = (1.15, 1.5, 2)
"""Their widths, over the uterus's thickness."""
_MIN_SCORE = 0.5
_MAX_DEPTH_ERROR = 0.6
"""An axial outline that scores less, or misses the sagittal one by more, gives no width."""
_SURE_DEPTH_ERROR = 0.3
"""One that misses it by more than this gets a doubt."""

_NOT_COVERED = Message("No width: the axial series doesn't cover the body of the uterus.")
_NOT_OUTLINED = Message(
    "No width: the uterus couldn't be outlined on the axial series. Place it by hand."
)
_UNCERTAIN = Message("The axial outline is uncertain: check the width.")


@dataclass(frozen=True)
class WidthProposal:
    """The axial outline and width by frame, if they were found, and what to say of them."""

    doubts: tuple[Message, ...]
    shapes: dict[int, Drawing] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class _Guide:
    """The uterus's front and back on an axial slice, in upright physical coordinates."""

    ends: Floats
    """A little outside the uterus."""
    depth: float

    @classmethod
    def along(cls, cut: Floats) -> _Guide:
        middle = cut.mean(axis=0)
        return cls(middle + _BOX_DEPTH * (cut - middle), float(np.linalg.norm(cut[1] - cut[0])))

    def box(self, width: float, lateral: Floats) -> Box:
        half_width = 0.5 * width * lateral
        return bounds(np.vstack([self.ends - half_width, self.ends + half_width]))

    def depth_error(self, section: Candidate) -> float:
        """By how much a section's front and back miss these, as a share of the depth."""
        axis = self.ends[1] - self.ends[0]
        along = (section.outline - self.ends.mean(axis=0)) @ axis / np.linalg.norm(axis)
        error = abs(along.max() - self.depth / 2) + abs(along.min() + self.depth / 2)
        return float(error / self.depth)


def propose_width(
    sagittal: Outliner, frame: int, outline: Floats, anatomy: Anatomy, axial: Stance
) -> WidthProposal:
    """Find the width, given the upright outline on a sagittal frame and its anatomy."""
    pair = SeriesPair.of(sagittal.scan)
    outline_px = sagittal.stance.pixels(outline)
    agreement = pair.agreement(frame, outline_px)
    doubts = agreement.doubts
    if not agreement.is_usable:
        return WidthProposal(doubts)
    fundus, isthmus, _ = anatomy.points
    cut = pair.axial_cut(frame, outline_px, sagittal.stance.pixels((fundus + isthmus) / 2))
    if cut is None:
        return WidthProposal(doubts or (_NOT_COVERED,))

    guide = _Guide.along(axial.upright(cut.ends))
    lateral = axial.upright(pair.lateral)
    lateral = lateral / np.linalg.norm(lateral)
    thickness = float(np.linalg.norm(np.diff(anatomy.thickness, axis=0)))
    boxes = [guide.box(share * thickness, lateral) for share in _BOX_WIDTHS]
    outliner = Outliner.of(sagittal.sam, sagittal.scan, axial, boxes[-1])
    axial_frame = axial.first_frame + cut.slice_index

    first = _first_section(outliner, axial_frame, boxes, guide)
    if first is None:
        return WidthProposal((*doubts, _NOT_OUTLINED))
    if guide.depth_error(first) > _SURE_DEPTH_ERROR or first.score < SURE_SCORE:
        doubts = (*doubts, _UNCERTAIN)

    axial_frame, widest = best_slice(outliner, axial_frame, first)
    drawing: Drawing = {
        OUTLINE: Outline.of(axial.pixels(widest.outline).round(2)),
        WIDTH: Ruler.of(axial.pixels(axial_width(widest.outline, lateral)).round(2)),
    }
    return WidthProposal(doubts, {axial_frame: drawing})


def _first_section(
    outliner: Outliner, frame: int, boxes: list[Box], guide: _Guide
) -> Candidate | None:
    """The best outline for any of the boxes, if it is good enough."""
    candidates = []
    for box in boxes:
        candidates += outliner.candidates(frame, box)
    if not candidates:
        return None
    best = max(candidates, key=lambda each: each.quality - guide.depth_error(each))
    if guide.depth_error(best) > _MAX_DEPTH_ERROR or best.score < _MIN_SCORE:
        return None
    return best
