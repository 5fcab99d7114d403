"""Propose a whole clip: the network outlines the organs at rest, and they are followed from there.

A network that looks at one frame leans toward the normal anatomy that it learned, and so reads a
descent too small. On later frames it only checks the result, and starts afresh after a break.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from obgyn.cases.case import Case
from obgyn.geometry.shapes import Drawing, Floats, Shape
from obgyn.progress import Progress
from obgyn.results.findings import Phase
from obgyn.scans.scan import Scan
from obgyn.tasks.pelvic_floor.finder import Outlined, Outliner
from obgyn.tasks.pelvic_floor.following import Follower
from obgyn.tasks.pelvic_floor.landmarks import landmarks, stored_line, to_nominal_mm
from obgyn.tasks.pelvic_floor.manoeuvre import NeckCurve, phase_frame, with_phases_found
from obgyn.tasks.pelvic_floor.parts import NECK, ORGANS, ORIGIN, REFERENCE_LINE, TRACKED_LANDMARKS
from obgyn.vision.flow import Motion, motion_of

_FRONT_ORGANS = {"pubis", "urethra"}
_AS_CERTAIN_WITHIN = 0.08
"""Chosen by hand, as are the next two."""
_STEADYING_REACH_FRAMES = 2
"""On each side of a frame that the network outlines."""
_AT_REST_WITHIN_MM = 1.5
"""Outlines that were made with the neck this near its height at rest aren't made again."""
_MOST_DISAGREEMENT_MM = 10
"""The network must see the neck so much lower than tracking does. Chosen on `train` warps."""


@dataclass(frozen=True)
class Tracked:
    """A case with a clip's shapes and its two measured frames, and how far to trust them."""

    case: Case
    certainty: dict[int, float] = field(default_factory=dict)
    model_disagrees: bool = False


def track_clip(
    blank: Case, scan: Scan, outliner: Outliner, near: Floats, progress: Progress
) -> Tracked:
    """Fill a case that has only its orientation. `near` is a point of the pane to look at."""
    motion = motion_of(scan, near, progress)
    stretches = motion.stretches()
    shapes: dict[int, Drawing] = {}
    certainty: dict[int, float] = {}
    for stretch in stretches:
        progress(1)
        tracked = _track_stretch(blank, outliner, motion.within(stretch))
        shapes |= tracked.case.shapes
        certainty |= tracked.certainty
    case = with_phases_found(replace(blank, shapes=dict(sorted(shapes.items()))))
    if not shapes:
        return Tracked(case)

    # Beyond a break, landmarks were followed from other outlines than those of rest.
    from_rest = next(each for each in stretches if phase_frame(case, Phase.REST) in each)
    for frame in shapes.keys() - from_rest:
        shapes[frame] = {name: shape for name, shape in shapes[frame].items() if name in ORGANS}
    case = replace(case, shapes=dict(sorted(shapes.items())))
    return Tracked(case, certainty, _model_disagrees(case, outliner, motion))


def _track_stretch(blank: Case, outliner: Outliner, motion: Motion) -> Tracked:
    """Any outlines tell where rest is, and those that are made there are kept."""
    stretch = list(motion.textures)
    start = _first_outlined(outliner, motion, stretch)
    if start is None:
        return Tracked(blank)
    tracked = _followed_from(start, blank, motion, start.frame)
    curve = NeckCurve.of(tracked.case)
    if curve is None:
        return tracked
    rest = curve.rest_frame()
    if abs(curve.height_mm(rest) - curve.height_mm(start.frame)) <= _AT_REST_WITHIN_MM:
        return tracked
    at_rest = outliner.outlined(rest, _neighbours(rest, stretch))
    if at_rest is None or "urethra" not in at_rest.outlines:
        return _followed_from(start, blank, motion, rest)
    pubis = tracked.case.drawing(rest).get("pubis")
    if pubis:
        at_rest = replace(at_rest, outlines={"pubis": pubis, **at_rest.outlines})
    return _followed_from(at_rest, blank, motion, rest)


def _first_outlined(outliner: Outliner, motion: Motion, stretch: list[int]) -> Outlined | None:
    """The outlines of the earliest of a few frames that is about as certain as any.

    A clip may start in a strain, where the network is less certain.
    """
    found = []
    for frame in dict.fromkeys([stretch[0], stretch[-1], stretch[len(stretch) // 2]]):
        outlined = outliner.glimpsed(frame, motion)
        if outlined:
            found.append(outlined)
    most_organs = max(map(_front_organs, found), default=0)
    complete = [each for each in found if _front_organs(each) == most_organs]
    for outlined in complete:
        if outlined.certainty >= max(each.certainty for each in complete) - _AS_CERTAIN_WITHIN:
            steadied = outliner.outlined(outlined.frame, _neighbours(outlined.frame, stretch))
            if steadied and _front_organs(steadied) >= most_organs:
                return steadied
            return outlined
    return None


def _front_organs(outlined: Outlined) -> int:
    """How many it has of those that a descent needs."""
    return len(outlined.outlines.keys() & _FRONT_ORGANS)


def _neighbours(frame: int, stretch: list[int]) -> list[int]:
    return [each for each in stretch if abs(each - frame) <= _STEADYING_REACH_FRAMES]


def _followed_from(start: Outlined, blank: Case, motion: Motion, level_frame: int) -> Tracked:
    """Outlines and their landmarks through a stretch. The line is level on `level_frame`."""
    case = replace(blank, shapes={start.frame: start.outlines})
    seeds: dict[str, Shape] = dict(start.outlines)
    for name, shape in landmarks(case, start.frame).items():
        if name in TRACKED_LANDMARKS and name != REFERENCE_LINE:
            seeds[name] = shape
    soft = {name: shape.array for name, shape in seeds.items()}
    bone = {name: soft.pop(name) for name in ("pubis", ORIGIN) if name in soft}
    follower = Follower(case, motion)
    followed = follower.with_tissue(soft, start.frame) if soft else {}
    tilts = {}
    if ORIGIN in bone:
        followed |= follower.with_pubis(bone, start.frame)
        tilts = follower.probe_tilts(start.frame, level_frame)

    shapes = {}
    certainty = {}
    for frame in motion.textures:
        drawing = {}
        for name, seed in seeds.items():
            track = followed.get(name)
            if track and (frame in track.sure or (name == "pubis" and frame in track.points)):
                drawing[name] = seed.of(track.points[frame].round(2))
        if ORIGIN in drawing:
            drawing[REFERENCE_LINE] = stored_line(case, start.frame, drawing[ORIGIN], tilts[frame])
        if not drawing:
            continue
        shapes[frame] = drawing
        matches = [track.matches.get(frame, 0) for track in followed.values()]
        certainty[frame] = round(start.certainty * sum(matches) / len(matches), 4)
    return Tracked(replace(blank, shapes=shapes), certainty)


def _model_disagrees(case: Case, outliner: Outliner, motion: Motion) -> bool:
    """Whether the network sees the bladder neck much lower on Valsalva than it was followed to.

    Tracking that fails lags behind the tissue. The network lags too, so a higher neck says nothing.
    """
    peak = phase_frame(case, Phase.VALSALVA)
    if NECK not in case.drawing(peak):
        return False
    outlined = outliner.glimpsed(peak, motion)
    if outlined is None:
        return False
    seen = landmarks(replace(case, shapes={peak: outlined.outlines}), peak).get(NECK)
    if seen is None:
        return False
    _, above_mm = (case.drawing(peak)[NECK].array - seen.array)[0] * to_nominal_mm(case, peak)
    return bool(above_mm > _MOST_DISAGREEMENT_MM)
