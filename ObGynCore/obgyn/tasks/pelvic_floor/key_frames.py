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


def propagate(
    case: Case,
    scan: Scan,
    organ: str,
    near: int | None = None,
    progress: Progress = ignore_progress,
) -> Case:
    """Redraw an organ on the frames that aren't key frames; with `near`, only as far as that key's neighbours."""
    keys = [key for key in sorted(case.key_frames) if organ in case.drawing(key)]
    if not keys:
        return case
    shapes, count = dict(case.shapes), case.source.frames
    for before, after in pairwise([-1, *keys, count]):
        frames = range(before + 1, after)
        if not frames or (near is not None and near not in (before, after)):
            continue
        ends = {key: case.shapes[key][organ].array for key in (before, after) if 0 <= key < count}
        if len(ends) == 2:
            ends = dict(zip(ends, paired(*ends.values()), strict=True))
        outlines = _straight(case, ends, frames)
        if case.details.get("between", "flow") == "flow":
            outlines = _by_flow(case, scan, ends, outlines, progress)
        for frame, outline in outlines.items():
            # Where the model saw no pelvic floor, the probe was off the patient.
            if frame in case.shapes or not case.proposal or frame in case.proposal.shapes:
                shapes[frame] = {**shapes.get(frame, {}), organ: Outline.of(np.round(outline, 2))}
    return replace(case, shapes=shapes)


def _straight(case: Case, ends: dict[int, Floats], frames: range) -> dict[int, Floats]:
    """Linear interpolation in time between two key frames, and no movement beyond the last."""
    first, last = min(ends), max(ends)
    return {
        frame: ends[first]
        + (_share(case, first, frame, last) if last > first else 0) * (ends[last] - ends[first])
        for frame in frames
    }


def _by_flow(
    case: Case, scan: Scan, ends: dict[int, Floats], straight: dict[int, Floats], progress: Progress
) -> dict[int, Floats]:
    """Follow the tissue from each key frame, weighting the nearer one more.

    How far flow from one key frame misses the other measures its error on this stretch. A departure from the
    straight path counts only as far as it exceeds that error.
    """
    from obgyn.vision.flow import motion_of

    first, last = min(ends), max(ends)
    span = range(min(first, *straight), max(last, *straight) + 1)
    carried = {
        key: motion_of(scan).carry(outline, key, span, progress) for key, outline in ends.items()
    }
    if first == last:
        return {frame: carried[first][frame] for frame in straight}
    miss = (_off(carried[first][last], ends[last]) + _off(carried[last][first], ends[first])) / 2
    outlines = {}
    for frame, line in straight.items():
        share = _share(case, first, frame, last)
        followed = (1 - share) * carried[first][frame] + share * carried[last][frame]
        trust = max(0.0, 1 - miss * share * (1 - share) / (_off(followed, line) + 1e-9))
        outlines[frame] = line + trust * (followed - line)
    return outlines


def _off(curve: Floats, truth: Floats) -> float:
    """Mean squared distance across a curve. Sliding along it changes no outline."""
    along = np.roll(truth, -1, axis=0) - np.roll(truth, 1, axis=0)
    across = (curve - truth)[:, 0] * along[:, 1] - (curve - truth)[:, 1] * along[:, 0]
    return float((across**2).sum() / ((along**2).sum() + 1e-9))


def _share(case: Case, before: int, frame: int, after: int) -> float:
    times = case.source.times_s or range(case.source.frames)
    return (times[frame] - times[before]) / (times[after] - times[before])
