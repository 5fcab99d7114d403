"""Follow shapes from one frame through a clip: soft tissue by flow, and the pubis as a bone.

Each constant here was chosen on warps of the `train` frames.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d

from obgyn.cases.case import Case
from obgyn.geometry.curves import as_complex, from_complex
from obgyn.geometry.shapes import Floats
from obgyn.progress import Progress
from obgyn.scans.scan import Scan
from obgyn.tasks.pelvic_floor.landmarks import landmarks, to_nominal_mm
from obgyn.tasks.pelvic_floor.parts import ORIGIN
from obgyn.vision.bone import Bone
from obgyn.vision.flow import Motion, Track, motion_of

_LEAST_TISSUE_MATCH = 0.45
_LEAST_BONE_MATCH = 0.27
"""Below these correlations, a landmark counts as lost."""
_LEAST_SHARE_IN_FAN = 0.4
"""Of the points that began there. With fewer, an organ has left the picture."""
_SMOOTHING_PARTS = 40
"""An outline's shifts are smoothed along it, over one part in so many of its length."""

_MOST_ORIGIN_GAP_MM = 6
"""A pubis's outline that is further from the symphysis is on something else."""
_BONE_CENTRE_MM = (-8, 1)
_BONE_RADIUS_MM = 8
"""Without an outline, the pubis is taken to be this disc, placed from the symphysis."""
_TILT_FADES_IN_DEG = (3, 6)
"""A smaller tilt can't be told from the search's own error, so the line stays level."""


@dataclass(frozen=True)
class Followed:
    """Where one shape lies on the frames that aren't blank."""

    points: dict[int, Floats]
    matches: dict[int, float]
    """How well it was matched on the way there, from 0 to 1."""
    sure: set[int]
    """The frames to which it was followed without a loss."""

    def reaches(self, frame: int) -> bool:
        """Whether tissue can be followed to a frame at all."""
        return self.matches.get(frame, 0) > 0


class Follower:
    """Follows the shapes of one case."""

    def __init__(self, case: Case, motion: Motion) -> None:
        self._case = case
        self._motion = motion
        self._bones: dict[int, Bone] = {}

    @staticmethod
    def on(case: Case, scan: Scan, near: Floats, progress: Progress) -> Follower:
        """Through a whole scan. `near` is a point of the anatomy, which tells its pane."""
        return Follower(case, motion_of(scan, near, progress))

    def with_tissue(self, shapes: dict[str, Floats], key: int) -> dict[str, Followed]:
        """Outlines and points of frame `key`, as the soft tissue moves."""
        track = self._motion.carry(np.concatenate(list(shapes.values())), key)
        followed = {}
        for name, (points, matches) in _split(track, shapes).items():
            shown = self._motion.shows(points.reshape(-1, 2)).reshape(len(points), -1).sum(axis=1)
            is_in_fan = shown >= _LEAST_SHARE_IN_FAN * self._motion.shows(shapes[name]).sum()
            is_sure = is_in_fan
            if len(shapes[name]) == 1:
                is_sure = is_in_fan & (matches >= _LEAST_TISSUE_MATCH)
            else:
                # An organ's edge bends smoothly, and the flow at each point of it is noisy.
                sigma = len(shapes[name]) / _SMOOTHING_PARTS
                shifts = gaussian_filter1d(points - shapes[name], sigma, axis=1, mode="wrap")
                points = shapes[name] + shifts
            in_picture = np.clip(points, *self._motion.corners)
            followed[name] = _as_followed(list(track.points), in_picture, matches, is_sure)
        return followed

    def with_pubis(self, shapes: dict[str, Floats], key: int) -> dict[str, Followed]:
        """Shapes of frame `key`, as the pubis moves. That frame has a pubis or a symphysis."""
        all_points = np.concatenate(list(shapes.values()))
        if key not in self._bones:
            self._bones[key] = Bone(self._motion, self._bone(key), key)
        track = self._bones[key].carry(all_points)
        followed = {}
        for name, (points, matches) in _split(track, shapes).items():
            is_sure = matches >= _LEAST_BONE_MATCH
            followed[name] = _as_followed(list(track.points), points, matches * is_sure, is_sure)
        return followed

    def probe_tilts(self, key: int, level_frame: int) -> dict[int, float]:
        """How far the pubis has turned since a frame, in radians toward cranial."""
        to_mm = np.array(to_nominal_mm(self._case, key))
        start = self._bone(key).mean(axis=0)
        level = np.array([start, start + (1, 0) / to_mm])
        lines = self.with_pubis({"level": level}, key)["level"].points
        directions = as_complex(np.diff(list(lines.values()), axis=1)[:, 0] * to_mm)
        turns = np.angle(directions)
        if level_frame in lines:
            turns -= turns[list(lines).index(level_frame)]
        shares = np.interp(np.degrees(np.abs(turns)), _TILT_FADES_IN_DEG, (0, 1))
        return dict(zip(lines, (turns * shares).tolist(), strict=True))

    def _bone(self, key: int) -> Floats:
        """The outline of what is matched as the pubis."""
        to_mm = np.array(to_nominal_mm(self._case, key))
        origin = landmarks(self._case, key)[ORIGIN].array[0]
        pubis = self._case.drawing(key).get("pubis")
        if pubis and np.hypot(*((pubis.array - origin) * to_mm).T).min() <= _MOST_ORIGIN_GAP_MM:
            return pubis.array
        circle = from_complex(_BONE_RADIUS_MM * np.exp(1j * np.linspace(0, math.tau, 24)))
        return np.asarray(origin + (circle + _BONE_CENTRE_MM) / to_mm)


def _as_followed(
    frames: list[int], points: Floats, matches: Floats, is_sure: np.ndarray
) -> Followed:
    return Followed(
        dict(zip(frames, points, strict=True)),
        dict(zip(frames, matches.tolist(), strict=True)),
        set(np.compress(is_sure, frames).tolist()),
    )


def _split(track: Track, shapes: dict[str, Floats]) -> dict[str, tuple[Floats, Floats]]:
    """Each shape's points on all frames, and its mean match on each."""
    ends = np.cumsum([len(points) for points in shapes.values()])[:-1]
    points = np.split(np.array(list(track.points.values())), ends, axis=1)
    matches = np.split(np.array(list(track.matches.values())), ends, axis=1)
    split = {}
    for name, own_points, own_matches in zip(shapes, points, matches, strict=True):
        split[name] = own_points, own_matches.mean(axis=1)
    return split
