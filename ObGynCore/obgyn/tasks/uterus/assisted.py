"""From one box on a sagittal slice to the outline, the points, and the width on the axial series.

Each constant here was chosen by hand.
"""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from obgyn.cases.case import Case, Proposal
from obgyn.cases.hint import Hint
from obgyn.errors import Refusal
from obgyn.geometry.shapes import Box, Drawing, Outline, Rectangle, Ruler, bounds
from obgyn.messages import Message
from obgyn.progress import Progress
from obgyn.scans.scan import Scan
from obgyn.tasks.uterus.anatomy import sagittal_anatomy
from obgyn.tasks.uterus.boxes import boxed_frame, corners, slack
from obgyn.tasks.uterus.cervix import with_cervix
from obgyn.tasks.uterus.chords import axial_width
from obgyn.tasks.uterus.outlines import KEPT_SLICES, Candidate, Outliner, best_in
from obgyn.tasks.uterus.parts import AXIAL, BOX, OUTLINE, SAGITTAL, WIDTH, UterusOptions
from obgyn.tasks.uterus.slices import SURE_SCORE, best_slice
from obgyn.tasks.uterus.stance import Stance
from obgyn.tasks.uterus.tissue import check_tissue, find_cavity
from obgyn.tasks.uterus.width import propose_width
from obgyn.vision.assist import TIGHTNESS, load_assist

_MIN_QUALITY = 0.6
"""A box whose best outline suits it less is refused."""
_SURE_EDGE = 0.45
"""An outline with less of itself on an edge gets a doubt."""
_MAX_SLACK = 0.27
"""So does one that leaves a greater share of its box empty on any side."""

_MAX_SLICES_AHEAD = KEPT_SLICES - 8
"""Encoding ahead leaves room in the cache for the slices that a box turns out to need."""
_AHEAD_MM = 24
"""It reaches so far to each side of the slice that is shown."""
_OTHER_SERIES_SPREAD = 2.5
"""On the other series it reaches so many times as far, about the middle slice."""

_NOT_FOUND = Message(
    "No uterus was found in the box. Draw a closer box, or place the points by hand."
)
_OUTLINE_UNCERTAIN = Message("The outline is uncertain.")
_BOX_NOT_FILLED = Message("The outline doesn't fill the box: part of the uterus may be missing.")


@dataclass(frozen=True, order=True)
class _QueuedSlice:
    distance_mm: float
    frame: int
    outliner: Outliner = field(compare=False)


def encode_ahead(case: Case, scan: Scan, frame: int, progress: Progress) -> None:
    """Encode the slices that a box on `frame` is likely to need, the likeliest first."""
    sam = load_assist()
    queue = []
    for stance in Stance.by_plane(case).values():
        placement = stance.series.placement
        if placement is None or stance.series.frames == 1:
            continue
        if frame in stance.frames:
            likeliest = float(frame)
            spread = 1.0
        else:
            likeliest = float(np.mean(stance.frames))
            spread = _OTHER_SERIES_SPREAD
        outliner = Outliner.of(sam, scan, stance)
        for index in stance.frames:
            distance_mm = abs(index - likeliest) * placement.pitch_mm / spread
            queue.append(_QueuedSlice(distance_mm, index, outliner))

    for queued in sorted(queue)[:_MAX_SLICES_AHEAD]:
        progress(0)
        if queued.distance_mm <= _AHEAD_MM:
            queued.outliner.encoded(queued.frame)


def from_box(case: Case, scan: Scan, hint: Hint, progress: Progress) -> Proposal:
    """Propose the uterus in a hint's box, on the nearby slice where it is largest.

    A box on a sagittal series gives the key points, and the width if there is an axial partner.
    One on an axial series gives the width alone. Raises Refusal if it holds no uterus.
    """
    if hint.box is None:
        raise Refusal(
            "The uterus needs a box around it: draw one, "
            "or give x0, y0, x1, y1 and slice in a hints file."
        )
    frame = boxed_frame(scan, hint)
    stance = Stance.of(case, frame)
    box = bounds(stance.upright(corners(hint.box)))
    outliner = Outliner.of(load_assist(), scan, stance, box)

    boxed = _outline_in_box(outliner, frame, box)
    progress(0.3)
    if stance.plane == SAGITTAL:
        boxed = with_cervix(outliner, frame, boxed, box)
    frame, best = best_slice(outliner, frame, boxed)
    progress(0.6)

    drawing: Drawing = {
        BOX: Rectangle.upright(hint.box),
        OUTLINE: Outline.of(stance.pixels(best.outline).round(2)),
    }
    shapes: dict[int, Drawing] = {}
    doubts = _outline_doubts(boxed, best, box)
    has_cervix = True
    if stance.plane == AXIAL:
        ends = axial_width(best.outline, lateral=np.array([1.0, 0]))
        shapes[frame] = {**drawing, WIDTH: Ruler.of(stance.pixels(ends))}
    else:
        cavity = find_cavity(outliner.pixels(frame), stance, best.outline)
        anatomy = sagittal_anatomy(best.outline, cavity)
        shapes[frame] = {**drawing, **anatomy.drawing(stance.pixels(np.eye(2)))}
        doubts += anatomy.doubts()
        has_cervix = anatomy.has_cervix
        axial = Stance.by_plane(case).get(AXIAL)
        if axial:
            width = propose_width(outliner, frame, best.outline, anatomy, axial)
            shapes |= width.shapes
            doubts = [*width.doubts, *doubts]
    return Proposal(
        outliner.sam.method,
        shapes,
        tuple(doubts),
        options=UterusOptions(has_cervix=has_cervix),
        certainty={frame: round(best.score, 3)},
    )


def _outline_in_box(outliner: Outliner, frame: int, box: Box) -> Candidate:
    """The outline that suits a box best. Raises Refusal if it can't be a uterus's."""
    candidates = []
    for tightness in TIGHTNESS:
        candidates += outliner.candidates(frame, box, tightness)
    if not candidates:
        raise Refusal(_NOT_FOUND)
    best = best_in(box, candidates)
    if best.quality_in(box) < _MIN_QUALITY:
        raise Refusal(_NOT_FOUND)
    best = best_in(box, [best, *outliner.candidates_near(frame, best)])
    check_tissue(outliner.pixels(frame), outliner.stance, best.outline)
    return best


def _outline_doubts(boxed: Candidate, best: Candidate, box: Box) -> list[Message]:
    """`boxed` is the outline on the box's own slice, and `best` the one that is proposed."""
    doubts = []
    if best.score < SURE_SCORE or best.edge < _SURE_EDGE:
        doubts.append(_OUTLINE_UNCERTAIN)
    if slack(boxed.outline, box).max() > _MAX_SLACK:
        doubts.append(_BOX_NOT_FILLED)
    return doubts
