"""Carry corrected outlines from key frames to the frames between and beyond them."""

from __future__ import annotations

from dataclasses import replace
from itertools import pairwise

import numpy as np

from obgyn.cases.case import Case
from obgyn.geometry.curves import paired
from obgyn.geometry.shapes import Floats, Outline
from obgyn.progress import Progress, ignore_progress
from obgyn.scans.scan import Scan
from obgyn.tasks.pelvic_floor.parts import PelvicFloorOptions


def key_frames_of(case: Case, name: str) -> list[int]:
    """The key frames that hold a shape, in order."""
    return [key for key in sorted(case.key_frames) if name in case.drawing(key)]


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
    keys = key_frames_of(case, organ)
    if not keys:
        return case
    shapes = dict(case.shapes)
    for before, after in pairwise([-1, *keys, case.source.frames]):
        frames = range(before + 1, after)
        if not frames or near not in (None, before, after):
            continue
        ends = _key_outlines(case, organ, before, after)
        outlines = _interpolated(case, ends, frames)
        if PelvicFloorOptions.of(case.options).between == "flow":
            outlines = _tracked(case, scan, ends, outlines, progress)
        for frame, points in outlines.items():
            if _shows_pelvic_floor(case, frame):
                shapes[frame] = {**shapes.get(frame, {}), organ: Outline.of(np.round(points, 2))}
    return replace(case, shapes=shapes)


def _shows_pelvic_floor(case: Case, frame: int) -> bool:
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
        share = _time_share(case, first, frame, last)
        outlines[frame] = ends[first] + share * (ends[last] - ends[first])
    return outlines


def _tracked(
    case: Case,
    scan: Scan,
    ends: dict[int, Floats],
    interpolated: dict[int, Floats],
    progress: Progress,
) -> dict[int, Floats]:
    """Follow the tissue from each key frame, weighting the nearer one more.

    How far flow from one key frame misses the other measures its error on this stretch. A
    departure from the interpolated outline counts only as far as it exceeds that error.
    """
    from obgyn.vision.flow import motion_of  # Linear interpolation works without OpenCV.

    motion = motion_of(scan)
    first, last = min(ends), max(ends)
    span = range(min(first, *interpolated), max(last, *interpolated) + 1)
    from_first = motion.carry(ends[first], first, span, progress)
    if first == last:
        return {frame: from_first[frame] for frame in interpolated}
    from_last = motion.carry(ends[last], last, span, progress)

    forward_error = _squared_offset(from_first[last], ends[last])
    backward_error = _squared_offset(from_last[first], ends[first])
    flow_error = (forward_error + backward_error) / 2

    outlines: dict[int, Floats] = {}
    for frame, linear in interpolated.items():
        share = _time_share(case, first, frame, last)
        followed = (1 - share) * from_first[frame] + share * from_last[frame]
        expected_error = flow_error * share * (1 - share)
        departure = _squared_offset(followed, linear)
        trust = max(0.0, 1 - expected_error / (departure + 1e-9))
        outlines[frame] = linear + trust * (followed - linear)
    return outlines


def _squared_offset(curve: Floats, reference: Floats) -> float:
    """The mean squared distance across a reference curve. Sliding along it changes no outline."""
    tangents = np.roll(reference, -1, axis=0) - np.roll(reference, 1, axis=0)
    offsets = curve - reference
    across = offsets[:, 0] * tangents[:, 1] - offsets[:, 1] * tangents[:, 0]
    return float((across**2).sum() / ((tangents**2).sum() + 1e-9))


def _time_share(case: Case, before: int, frame: int, after: int) -> float:
    """How much of the time between two frames has passed at a third."""
    times = case.source.times_s or range(case.source.frames)
    return (times[frame] - times[before]) / (times[after] - times[before])
