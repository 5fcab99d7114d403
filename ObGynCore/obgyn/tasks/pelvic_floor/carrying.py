"""Carry landmarks from the frames on which the user placed or confirmed them to all others."""

from __future__ import annotations

from bisect import bisect_left
from dataclasses import replace

import numpy as np

from obgyn.cases.case import Case
from obgyn.geometry.shapes import Floats, Point, Shape
from obgyn.progress import Progress
from obgyn.scans.scan import Scan
from obgyn.tasks.pelvic_floor.key_frames import (
    followed,
    follows_tissue,
    held_rest_frame,
    shows_pelvic_floor,
    time_share,
)
from obgyn.tasks.pelvic_floor.landmarks import landmarks, line_tilt, own_frames, stored_line
from obgyn.tasks.pelvic_floor.parts import (
    ORIGIN,
    REFERENCE_LINE,
    TRACKED_LANDMARKS,
    PelvicFloorOptions,
)

_TIME_WEIGHT_PX = 3
"""Between two frames on which the tissue lies alike, time decides which is the nearer."""


def carry_landmarks(case: Case, scan: Scan, edited: str, progress: Progress) -> Case:
    """Carry a tracked landmark that was edited, or those of an organ that was."""
    names = [name for name, organ in TRACKED_LANDMARKS.items() if edited in (name, organ)]
    if not follows_tissue(case):
        if edited == ORIGIN or edited not in TRACKED_LANDMARKS:
            return without_tracked(case, *names)
        return without_tracked(case, REFERENCE_LINE) if edited == REFERENCE_LINE else case
    for name in names:
        if name != REFERENCE_LINE:
            case = _with_tracked(case, name, _carried(case, scan, name, progress))
    if ORIGIN in names or REFERENCE_LINE in names:
        case = _with_tracked(case, REFERENCE_LINE, _lines(case, scan, progress))
    return case


def without_tracked(case: Case, *names: str) -> Case:
    """The case with these landmarks only where they are the user's own."""
    for name in names:
        case = _with_tracked(case, name, {})
    return case


def _with_tracked(case: Case, name: str, tracked: dict[int, Shape]) -> Case:
    """The case with a landmark on these frames and on the user's own, and on no other."""
    shapes = {}
    for frame in sorted(case.shapes.keys() | tracked.keys()):
        drawing = dict(case.drawing(frame))
        if not case.is_users_own(frame, name):
            drawing.pop(name, None)
            if frame in tracked and shows_pelvic_floor(case, frame):
                drawing[name] = tracked[frame]
        if drawing:
            shapes[frame] = drawing
    return replace(case, shapes=shapes)


def _carried(case: Case, scan: Scan, name: str, progress: Progress) -> dict[int, Shape]:
    """A landmark on each frame to which it can be followed from the anchor before or after it."""
    anchors = _anchors(case, name)
    if not anchors:
        return _as_proposed(case, name)
    is_bone = name == ORIGIN
    tracks = {}
    for key, points in anchors.items():
        tracks[key] = followed(case, scan, key, points, is_bone, progress)
    for rest, points in _models_anchor(case, name, list(anchors)).items():
        # The symphysis doesn't move with a strain, so a correction holds as far as it reaches.
        if not (is_bone and any(rest in track.sure for track in tracks.values())):
            anchors[rest] = points
            tracks[rest] = followed(case, scan, rest, points, is_bone, progress)

    keys = sorted(anchors)
    carried: dict[int, Shape] = {key: Point.of(anchors[key]) for key in keys}
    for frame in set(range(case.source.frames)) - anchors.keys():
        after = bisect_left(keys, frame)
        sure = [key for key in keys[max(0, after - 1) : after + 1] if frame in tracks[key].sure]
        if not sure:
            continue
        start, end = tracks[sure[0]].points[frame], tracks[sure[-1]].points[frame]
        share = 0.0
        if len(sure) == 2:
            # A correction on Valsalva counts as far as the tissue has gone toward it.
            gone_px = np.linalg.norm(start - anchors[sure[0]])
            to_go_px = np.linalg.norm(end - anchors[sure[1]])
            in_time = time_share(case, sure[0], frame, sure[1])
            share = (gone_px + _TIME_WEIGHT_PX * in_time) / (gone_px + to_go_px + _TIME_WEIGHT_PX)
        carried[frame] = Point.of(np.round(start + share * (end - start), 2))
    return carried


def _anchors(case: Case, name: str) -> dict[int, Floats]:
    """Where the user has placed or confirmed a landmark, or the outline that gives it."""
    anchors = {}
    for key in own_frames(case, name, TRACKED_LANDMARKS[name]):
        landmark = landmarks(case, key).get(name)
        if landmark:
            anchors[key] = landmark.array
    return anchors


def _models_anchor(case: Case, name: str, keys: list[int]) -> dict[int, Floats]:
    """The model's landmark at rest, if the user has seen to it only in a strain."""
    rest = held_rest_frame(case, keys)
    if rest is None or case.proposal is None or TRACKED_LANDMARKS[name] not in case.drawing(rest):
        return {}
    proposed = replace(case, shapes=case.proposal.shapes, key_frames={})
    at_rest = landmarks(proposed, rest).get(name)
    return {rest: at_rest.array} if at_rest else {}


def _as_proposed(case: Case, name: str) -> dict[int, Shape]:
    """A landmark as the model tracked it, on the frames that still have its organ."""
    proposed = {}
    for frame, drawing in case.proposal.shapes.items() if case.proposal else ():
        if name in drawing and TRACKED_LANDMARKS[name] in case.drawing(frame):
            proposed[frame] = drawing[name]
    return proposed


def _lines(case: Case, scan: Scan, progress: Progress) -> dict[int, Shape]:
    """The reference line, turning with the pubis: level at rest, or as the user has set it."""
    from obgyn.tasks.pelvic_floor.following import Follower

    with_origin = [frame for frame, drawing in case.shapes.items() if ORIGIN in drawing]
    if not with_origin:
        return {}
    rest = PelvicFloorOptions.of(case.options).rest_frame
    key = [*own_frames(case, ORIGIN, "pubis"), *with_origin][0]
    follower = Follower.on(case, scan, landmarks(case, key)[ORIGIN].array[0], progress)
    probe_tilts = follower.probe_tilts(key, key if rest is None else rest)

    set_frames = own_frames(case, REFERENCE_LINE)
    offsets = [line_tilt(case, frame) - probe_tilts.get(frame, 0) for frame in set_frames]
    lines: dict[int, Shape] = {}
    for frame in with_origin:
        tilt = probe_tilts.get(frame, 0)
        if set_frames:
            tilt += float(np.interp(frame, set_frames, offsets))
        lines[frame] = stored_line(case, frame, case.shapes[frame][ORIGIN], tilt)
    return lines
