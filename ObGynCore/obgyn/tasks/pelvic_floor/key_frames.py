"""Carry corrected outlines from key frames to the frames between and beyond them."""

from __future__ import annotations

from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from obgyn.cases.case import Case
from obgyn.geometry.curves import paired
from obgyn.geometry.shapes import Floats, Outline
from obgyn.progress import Progress, ignore_progress
from obgyn.results.findings import Phase
from obgyn.scans.scan import Scan
from obgyn.tasks.pelvic_floor.landmarks import own_frames
from obgyn.tasks.pelvic_floor.manoeuvre import NeckCurve, phase_frame
from obgyn.tasks.pelvic_floor.parts import ORGANS, PelvicFloorOptions

if TYPE_CHECKING:
    from obgyn.tasks.pelvic_floor.following import Followed

_AT_REST_SHARE = 0.25
_AT_REST_MM = 2
"""A frame counts as rest if the neck has moved by less than that share of its range, or this."""


def follows_tissue(case: Case) -> bool:
    """Whether corrections are carried by the tissue's motion, rather than interpolated."""
    return PelvicFloorOptions.of(case.options).between == "flow"


def followed(
    case: Case, scan: Scan, key: int, points: Floats, is_bone: bool, progress: Progress
) -> Followed:
    """Points of a key frame, through the clip."""
    # Linear interpolation works without OpenCV.
    from obgyn.tasks.pelvic_floor.following import Follower

    follower = Follower.on(case, scan, points[0], progress)
    follow = follower.with_pubis if is_bone else follower.with_tissue
    return follow({"shape": points}, key)["shape"]


def propagate(
    case: Case,
    scan: Scan,
    organ: str,
    near: int | None = None,
    progress: Progress = ignore_progress,
) -> Case:
    """Redraw an organ on the frames that aren't key frames.

    With `near`, only the frames between that key frame and its neighbours are redrawn.
    """
    keys = _key_frames_of(case, organ)
    if not keys:
        return case
    shapes = dict(case.shapes)
    for before, after in pairwise([-1, *keys, case.source.frames]):
        frames = range(before + 1, after)
        if not frames or near not in (None, before, after):
            continue
        ends = _key_outlines(case, organ, before, after)
        outlines = _interpolated(case, ends, frames)
        if follows_tissue(case):
            outlines = _tracked(case, scan, organ, ends, outlines, progress)
        for frame, points in outlines.items():
            if shows_pelvic_floor(case, frame):
                shapes[frame] = {**shapes.get(frame, {}), organ: Outline.of(np.round(points, 2))}
    return replace(case, shapes=shapes)


def _key_frames_of(case: Case, organ: str) -> list[int]:
    """Where the user has seen to any outline, all stay."""
    keys = [key for key in own_frames(case, *ORGANS) if organ in case.drawing(key)]
    rest = held_rest_frame(case, keys) if organ != "pubis" else None
    if rest is not None and organ in case.drawing(rest):
        return sorted([rest, *keys])
    return keys


def held_rest_frame(case: Case, keys: list[int]) -> int | None:
    """The model's frame of rest, if all these key frames lie in a strain.

    The model is best at rest, and a strain hides some of the tissue. So a correction that is made
    there fades out toward rest.
    """
    if not keys or case.proposal is None:
        return None
    options = case.options.updated(case.proposal.options)
    proposed = replace(case, shapes=case.proposal.shapes, key_frames={}, options=options)
    curve = NeckCurve.of(proposed)
    if curve is None:
        return None
    rest = phase_frame(proposed, Phase.REST)
    within_mm = max(_AT_REST_MM, _AT_REST_SHARE * curve.range_mm)
    for key in keys:
        is_at_rest = abs(curve.height_mm(key) - curve.height_mm(rest)) <= within_mm
        if key == rest or (is_at_rest and key != phase_frame(proposed, Phase.VALSALVA)):
            return None
    return rest


def shows_pelvic_floor(case: Case, frame: int) -> bool:
    """Where neither the model nor the user outlined anything, the probe was off the patient."""
    return frame in case.shapes or not case.proposal or frame in case.proposal.shapes


def _key_outlines(case: Case, organ: str, before: int, after: int) -> dict[int, Floats]:
    """The outlines at the ends of a stretch, point for point. A clip's own ends have none."""
    if before < 0:
        return {after: case.shapes[after][organ].array}
    if after >= case.source.frames:
        return {before: case.shapes[before][organ].array}
    start, end = paired(case.shapes[before][organ].array, case.shapes[after][organ].array)
    return {before: start, after: end}


def _interpolated(case: Case, ends: dict[int, Floats], frames: range) -> dict[int, Floats]:
    """Linear interpolation in time between two key frames, and no movement beyond a single one."""
    first, last = min(ends), max(ends)
    if first == last:
        return dict.fromkeys(frames, ends[first])
    outlines: dict[int, Floats] = {}
    for frame in frames:
        share = time_share(case, first, frame, last)
        outlines[frame] = ends[first] + share * (ends[last] - ends[first])
    return outlines


def _tracked(
    case: Case,
    scan: Scan,
    organ: str,
    ends: dict[int, Floats],
    interpolated: dict[int, Floats],
    progress: Progress,
) -> dict[int, Floats]:
    """Follow the tissue from each key frame. Beyond a break, an outline that is there stays."""
    tracks = {}
    for key, points in ends.items():
        tracks[key] = followed(case, scan, key, points, organ == "pubis", progress)
    flow_error = _flow_error(ends, tracks)

    outlines: dict[int, Floats] = {}
    for frame, linear in interpolated.items():
        reached = [track.points[frame] for track in tracks.values() if track.reaches(frame)]
        if len(reached) == 2:
            share = time_share(case, min(ends), frame, max(ends))
            blend = (1 - share) * reached[0] + share * reached[1]
            # A departure from the straight path counts only as far as it exceeds the flow's error.
            departure = _squared_offset(blend, linear)
            trust = max(0.0, 1 - flow_error * share * (1 - share) / (departure + 1e-9))
            outlines[frame] = linear + trust * (blend - linear)
        elif reached:
            outlines[frame] = reached[0]
        elif organ not in case.drawing(frame):
            outlines[frame] = linear
    return outlines


def _flow_error(ends: dict[int, Floats], tracks: dict[int, Followed]) -> float:
    """How far the flow from each key frame misses the other, as a mean square."""
    first, last = min(ends), max(ends)
    if not (tracks[first].reaches(last) and tracks[last].reaches(first)):
        return 0.0
    forward = _squared_offset(tracks[first].points[last], ends[last])
    backward = _squared_offset(tracks[last].points[first], ends[first])
    return (forward + backward) / 2


def _squared_offset(curve: Floats, reference: Floats) -> float:
    """The mean squared distance across a reference curve. Sliding along it changes no outline."""
    tangents = np.roll(reference, -1, axis=0) - np.roll(reference, 1, axis=0)
    offsets = curve - reference
    across = offsets[:, 0] * tangents[:, 1] - offsets[:, 1] * tangents[:, 0]
    return float((across**2).sum() / ((tangents**2).sum() + 1e-9))


def time_share(case: Case, before: int, frame: int, after: int) -> float:
    """How much of the time between two frames has passed at a third."""
    times = case.source.times_s or range(case.source.frames)
    return (times[frame] - times[before]) / (times[after] - times[before])
