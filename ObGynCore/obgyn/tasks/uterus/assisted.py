"""From one box on a sagittal slice to the outline, the points, and the width on the axial series."""

from __future__ import annotations

import cv2
import numpy as np

from obgyn.cases.case import Case, Proposal, that_apply
from obgyn.cases.hint import Hint
from obgyn.errors import ObGynError, Refusal
from obgyn.geometry.contours import closed_contours
from obgyn.geometry.curves import resampled
from obgyn.geometry.raster import fill
from obgyn.geometry.shapes import Box, Drawing, Floats, Outline, Pixels, Rectangle, Ruler, bounds
from obgyn.geometry.views import View
from obgyn.progress import Progress
from obgyn.scans.scan import Scan
from obgyn.tasks.uterus.anatomy import Anatomy, axial_width, sagittal_anatomy
from obgyn.tasks.uterus.matching import axial_cuts, lateral_on, mismatch
from obgyn.tasks.uterus.outlines import KEPT_SLICES, Outliner, Reading, corners
from obgyn.tasks.uterus.parts import BOX, OUTLINE, WIDTH
from obgyn.tasks.uterus.stance import Stance
from obgyn.vision.assist import TIGHTNESS, load_assist
from obgyn.vision.places import hinted_point

_SIDE = 160
_SEARCH_MM = 16
_NOTHING = "No uterus was found in the box. Draw a closer box, or place the points by hand."


def encode_ahead(case: Case, scan: Scan, frame: int, progress: Progress) -> None:
    """Do the slow step for the slices that a box on `frame` is likely to need, the likeliest first."""
    sam, queue = load_assist(), []
    for stance in Stance.by_plane(case).values():
        if (placement := stance.series.placement) and stance.series.frames > 1:
            outliner = Outliner.of(sam, scan, stance)
            middle, spread = (
                (frame, 1.0) if frame in stance.frames else (np.mean(stance.frames), 2.5)
            )
            queue += [
                (abs(n - middle) * placement.pitch_mm / spread, n, outliner) for n in stance.frames
            ]
    for away_mm, index, outliner in sorted(queue, key=lambda each: each[:2])[: KEPT_SLICES - 8]:
        progress(0)
        if away_mm <= 24:
            outliner.encoded(index)


def boxed_frame(scan: Scan, hint: Hint) -> int:
    hinted_point(scan, hint)
    if hint.frame is None and len(scan.frames) > 1:
        raise ObGynError("On a volume, a box needs its slice: give `slice` in the hints file.")
    scan.frames[hint.frame or 0]
    return hint.frame or 0


def from_box(case: Case, scan: Scan, hint: Hint, progress: Progress) -> Proposal:
    if hint.box is None:
        raise Refusal(
            "The uterus needs a box around it: draw one, or give x0, y0, x1, y1 and slice in a hints file."
        )
    frame, stances, sam = boxed_frame(scan, hint), Stance.by_plane(case), load_assist()
    stance = Stance.of(case, frame)
    box = bounds(stance.upright(corners(hint.box)))
    outliner = Outliner.of(sam, scan, stance, box)
    readings = [
        each for tightness in TIGHTNESS for each in outliner.readings(frame, box, tightness)
    ]
    first = max(readings, key=lambda each: _suits(each, box), default=None)
    if first is None or _suits(first, box) < 0.6:
        raise Refusal(_NOTHING)
    first = max([first, *_again(outliner, frame, first)], key=lambda each: _suits(each, box))
    _check_tissue(outliner, frame, first.outline)
    progress(0.3)
    if stance.plane == "sagittal":
        first = _with_cervix(outliner, frame, first, box)
    frame, best = _best_slice(outliner, frame, first)
    progress(0.6)
    outline = best.outline
    drawing: Drawing = {
        BOX: Rectangle.upright(hint.box),
        OUTLINE: Outline.of(stance.pixels(outline).round(2)),
    }
    doubts = {
        "The outline is uncertain.": best.score < 0.75 or best.edge < 0.45,
        "The outline doesn't fill the box: part of the uterus may be missing.": _slack(
            first.outline, box
        ).max()
        > 0.27,
    }
    shapes, said, has_cervix = dict[int, Drawing](), list[str](), True
    if stance.plane == "axial":
        shapes[frame] = {
            **drawing,
            WIDTH: Ruler.of(stance.pixels(axial_width(outline, np.array([1.0, 0])))),
        }
    else:
        anatomy = sagittal_anatomy(outline, _cavity(outliner, frame, outline))
        shapes[frame] = {**drawing, **anatomy.drawing(stance.pixels(np.eye(2)))}
        doubts, has_cervix = doubts | anatomy.doubts(), anatomy.has_cervix
        if "axial" in stances:
            found, said = _width(outliner, frame, outline, anatomy, stances["axial"])
            shapes |= found
    said += that_apply(doubts)
    return Proposal(
        sam.method,
        shapes,
        tuple(said),
        (),
        {"has_cervix": has_cervix},
        certainty={frame: round(best.score, 3)},
    )


def _slack(outline: Floats, box: Box) -> Floats:
    """How far each side of the box lies outside an outline, as a share of the box."""
    return np.asarray(
        np.subtract(bounds(outline), box)
        * (1, 1, -1, -1)
        / np.tile(np.subtract(box[2:], box[:2]), 2)
    )


def _suits(reading: Reading, box: Box) -> float:
    """A uterus reaches toward every side of its box, passes none, and leaves the corners empty."""
    slack, filled = (
        _slack(reading.outline, box),
        reading.area / np.prod(np.subtract(box[2:], box[:2])),
    )
    outside, short = np.maximum(-slack - 0.01, 0).sum(), np.maximum(slack - 0.1, 0).sum()
    return float(
        0.6 * reading.score + reading.edge - 3 * outside - 0.6 * short - 2 * max(0, filled - 0.72)
    )


def _close_up(outliner: Outliner, frame: int, outline: Floats) -> tuple[View, Pixels, Pixels]:
    pixels = outliner.stance.pixels(outline)
    view, inside = outliner.stance.around(pixels, 1.1, _SIDE), np.zeros((_SIDE, _SIDE), np.uint8)
    fill(inside, view.from_frame(pixels), 1)
    return view, view.sample(outliner.pixels(frame)), inside


def _check_tissue(outliner: Outliner, frame: int, outline: Floats) -> None:
    """In T2 the uterus is darker than fat and urine, and brighter than air."""
    _, image, inside = _close_up(outliner, frame, outline)
    grey, brightest = np.median(image[inside > 0]), np.percentile(outliner.pixels(frame), 99.5)
    if grey > 0.72 * brightest or grey <= 0.04 * brightest:
        kind = "fat or fluid, such as the bladder" if grey > 0.72 * brightest else "no tissue"
        raise Refusal(
            f"The box holds {kind}. Box the uterus on a T2 series, or place the points by hand."
        )


def _with_cervix(outliner: Outliner, frame: int, body: Reading, box: Box) -> Reading:
    """A cervix of another signal than the body is often left out. Where the box has room to spare, ask for it."""
    slack, size = _slack(body.outline, box), np.subtract(box[2:], box[:2])
    usual = float(np.clip(np.median(slack), 0, 0.1))
    spare = np.where(slack > usual + 0.05, slack - usual, 0) * np.tile(size, 2)
    shift = np.array([spare[2] - spare[0], spare[3]])
    radius, found = np.sqrt(body.area / np.pi), sagittal_anatomy(body.outline)
    cervix, whole = (np.linalg.norm(found.points[1] - found.points[end]) for end in (2, 0))
    if np.linalg.norm(shift) < 0.15 * radius or (found.is_waisted and cervix > 0.45 * whole):
        return body
    toward, points = shift / np.linalg.norm(shift), body.outline
    start = points[points @ toward > (points @ toward).max() - 0.12 * radius].mean(axis=0)
    half = (
        min(0.62 * radius, 15) if outliner.stance.in_mm else min(0.62 * radius, 0.14 * size.max())
    )
    ends = np.array([start - 0.3 * half * toward, start + shift - half * toward])
    prompt = bounds([ends.min(axis=0) - half, ends.max(axis=0) + half])
    options = [
        each for each in outliner.readings(frame, prompt) if _slack(each.outline, box).min() > -0.02
    ]
    piece = max(options, key=lambda each: _suits(each, prompt), default=None)
    if piece is None or _suits(piece, prompt) < 0.2 or piece.area > 0.8 * body.area:
        return body
    view = View.fitting(box, (_SIDE, _SIDE)).warped(np.eye(2) * 1.2)
    both = np.zeros((_SIDE, _SIDE), np.uint8)
    for each in (body, piece):
        fill(both, view.from_frame(each.outline), 1)
    closed = cv2.morphologyEx(
        both, cv2.MORPH_CLOSE, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (9, 9))
    )
    joined = closed_contours(
        np.asarray(cv2.GaussianBlur(closed.astype(np.float32), (0, 0), 1.5)) - 0.5
    )[0]
    return Reading(
        resampled(view.to_frame(joined), len(body.outline)),
        min(body.score, (body.score + piece.score) / 2),
        body.edge,
    )


def _overlap(one: Floats, other: Floats) -> float:
    view, masks = (
        View.fitting(bounds(np.vstack([one, other])), (96, 96)),
        np.zeros((2, 96, 96), np.uint8),
    )
    for mask, outline in zip(masks, (one, other), strict=True):
        fill(mask, view.from_frame(outline), 1)
    return float(masks.all(axis=0).sum() / max(1, masks.any(axis=0).sum()))


def _again(outliner: Outliner, frame: int, known: Reading) -> list[Reading]:
    """SAM is at its best with a tight box."""
    return outliner.readings(frame, bounds(known.outline))


def _follow(outliner: Outliner, frame: int, known: Reading) -> Reading | None:
    """The same organ on a neighbouring slice, if its edge is as clear there."""
    alike = [
        each
        for each in _again(outliner, frame, known)
        if _overlap(each.outline, known.outline) > 0.6
    ]
    best = max(alike, key=lambda each: 0.6 * each.score + each.edge, default=None)
    clear = best and best.edge > known.edge - 0.05 and best.score > min(0.75, known.score - 0.05)
    return outliner.snapped(frame, best) if best and clear else None


def _best_slice(outliner: Outliner, frame: int, first: Reading) -> tuple[int, Reading]:
    """Step sideways while the section grows: in length on a sagittal series, in width on an axial one."""
    stance = outliner.stance

    def size(reading: Reading) -> float:
        if stance.plane == "axial":
            return float(np.ptp(reading.outline[:, 0]))
        return float(cv2.arcLength(cv2.convexHull(reading.outline.astype(np.float32)), True))

    best, start = outliner.snapped(frame, first), frame
    steps = round(_SEARCH_MM / stance.series.placement.pitch_mm) if stance.series.placement else 0
    for way in (1, -1):
        for index in range(start + way, start + way * (steps + 1), way):
            found = _follow(outliner, index, best) if index in stance.frames else None
            if found is None or size(found) < 1.008 * size(best):
                break
            frame, best = index, found
        if frame != start:
            break
    return frame, best


def _cavity(outliner: Outliner, frame: int, outline: Floats) -> Floats | None:
    """The endometrium, if it shows as one bright stripe deep in the outline."""
    view, image, inside = _close_up(outliner, frame, outline)
    deep, smooth = (
        cv2.erode(inside, np.ones((11, 11), np.uint8)) > 0,
        cv2.GaussianBlur(image, (0, 0), 1.0),
    )
    if deep.sum() < 100:
        return None
    wall, peak = np.percentile(smooth[deep], [45, 99])
    count, labels = cv2.connectedComponents(((smooth > (wall + peak) / 2) & deep).astype(np.uint8))
    if peak < 1.4 * wall or count < 2:
        return None
    points = np.argwhere(labels == 1 + np.bincount(np.ravel(labels))[1:].argmax())[:, ::-1].astype(
        float
    )
    across, along = np.linalg.eigvalsh(np.cov(points.T)) if len(points) > 30 else (1, 0)
    return (
        outliner.stance.upright(view.to_frame(points))
        if along > 5 * across and along > 100
        else None
    )


def _width(
    sagittal: Outliner, frame: int, outline: Floats, anatomy: Anatomy, stance: Stance
) -> tuple[dict[int, Drawing], list[str]]:
    """The sagittal outline says where each axial slice cuts the uterus, and how deep it is there."""
    pixels = sagittal.stance.pixels
    hopeless, said = mismatch(sagittal.scan, pixels(outline), frame)
    cuts = axial_cuts(
        sagittal.scan, frame, pixels(outline), pixels(anatomy.points[:2].mean(axis=0))
    )
    if hopeless or cuts is None:
        return {}, said or ["No width: the axial series doesn't cover the body of the uterus."]
    index, cut = cuts[0] + stance.first_frame, stance.upright(cuts[1])
    lateral, thickness = (
        stance.upright(lateral_on(sagittal.scan)),
        float(np.linalg.norm(np.diff(anatomy.thickness, axis=0))),
    )
    lateral, depth = lateral / np.linalg.norm(lateral), np.linalg.norm(cut[1] - cut[0])
    cut = cut.mean(axis=0) + 1.08 * (cut - cut.mean(axis=0))
    boxes = [
        bounds(np.vstack([cut + side * share * thickness * lateral for side in (-0.5, 0.5)]))
        for share in (1.15, 1.5, 2)
    ]
    outliner = Outliner.of(sagittal.sam, sagittal.scan, stance, boxes[-1])

    def misses(reading: Reading) -> float:
        """By how much its front and back differ from the sagittal outline's."""
        along = (
            (reading.outline - cut.mean(axis=0))
            @ (cut[1] - cut[0])
            / np.linalg.norm(cut[1] - cut[0])
        )
        return float((abs(along.max() - depth / 2) + abs(along.min() + depth / 2)) / depth)

    readings = [each for box in boxes for each in outliner.readings(index, box)]
    first = max(
        readings, key=lambda each: 0.6 * each.score + each.edge - misses(each), default=None
    )
    if first is None or misses(first) > 0.6 or first.score < 0.5:
        return {}, [
            *said,
            "No width: the uterus couldn't be outlined on the axial series. Place it by hand.",
        ]
    said += ["The axial outline is uncertain: check the width."] * bool(
        misses(first) > 0.3 or first.score < 0.75
    )
    index, best = _best_slice(outliner, index, first)
    section = best.outline
    width = Ruler.of(stance.pixels(axial_width(section, lateral)).round(2))
    return {index: {OUTLINE: Outline.of(stance.pixels(section).round(2)), WIDTH: width}}, said
