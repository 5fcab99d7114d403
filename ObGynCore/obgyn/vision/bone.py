"""Follow a bone through a clip: it shifts and turns, and never deforms.

Flow would drag it along with the soft tissue that slides past it. So each frame is compared with
the bone as one frame shows it, which leaves no drift. Each constant here was chosen on warps of the
pelvic floor's `train` frames. Lengths are in pixels of the texture.
"""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from obgyn.geometry.curves import as_complex, from_complex
from obgyn.geometry.raster import fill
from obgyn.geometry.shapes import Floats, Pixels
from obgyn.vision.flow import Motion, Track
from obgyn.vision.texture import signed

_TURNS_DEG = np.arange(-18.0, 19, 3)
_TURN_COST = 0.003
"""Correlation that a turn must gain for each square degree, where nothing matches at all."""
_SHIFT_COST = 0.35
"""Correlation that a shift must gain from one frame to the next, at the search's reach."""
_SHIFT_SOFTNESS = 0.07
"""Shifts that score within about this of the best count toward the turn."""
_LEAST_SHARE_IN_FAN = 0.5
"""With less of the bone in sight, its match counts for little."""
_REACH_PX = 5
_JUMP_REACH_PX = 16
_JUMP_MATCH_SHARE = 0.7
"""If the match falls to this share of the last frame's, the bone is looked for further away."""
_JUMP_COST = 0.2
"""Correlation that it must gain there."""
_EDGE_PX = 2.5
"""Pixels count less within this distance of the outline, which may take in soft tissue."""
_MOST_RADIUS_PX = 24
_BLUR_PX = 2
"""Coarser patterns are taken away: they reach in from the tissue beside the bone."""
_MARGIN_PX = _MOST_RADIUS_PX + _JUMP_REACH_PX + 1


@dataclass(frozen=True)
class _Pose:
    centre: Floats
    turn_deg: float
    match: float


class Bone:
    """The bone that an outline encloses on frame `key`, and where it lies on the other frames."""

    def __init__(self, motion: Motion, outline: Floats, key: int) -> None:
        self._motion = motion
        self._key = key
        self._poses: dict[int, _Pose] = {}
        inside = np.zeros_like(motion.fan)
        fill(inside, motion.view.from_frame(outline), 1)
        inside &= motion.fan
        if key not in motion.textures or not inside.any():
            return
        template = _Template(motion.textures[key], inside, motion.fan)
        self._poses[key] = _Pose(template.centre, 0, 1)
        later = [frame for frame in motion.measured if frame > key]
        earlier = [frame for frame in reversed(motion.measured) if frame < key]
        for frames in (later, earlier):
            pose = self._poses[key]
            for frame in frames:
                pose = self._poses[frame] = template.found_on(motion.textures[frame], pose)

    def carry(self, points: Floats) -> Track:
        """Follow points of the key frame that are fixed to it. An unseen bone goes nowhere."""
        if not self._poses:
            return Track({self._key: points}, {self._key: np.ones(len(points))})
        offsets = as_complex(self._motion.view.from_frame(points) - self._poses[self._key].centre)
        in_view: dict[int, Floats] = {}
        matches: dict[int, Floats] = {}
        for frame, pose in self._poses.items():
            turned = offsets * np.exp(1j * np.radians(pose.turn_deg))
            in_view[frame] = pose.centre + from_complex(turned)
            matches[frame] = np.full(len(points), pose.match)
        return self._motion.completed(in_view, matches)


class _Template:
    """The bone's texture at each turn, for a weighted, normalised correlation."""

    def __init__(self, texture: Pixels, inside: Pixels, fan: Pixels) -> None:
        self._fan = np.pad(fan.astype(np.float32), _MARGIN_PX)
        cells = np.argwhere(inside)[:, ::-1]
        self.centre = cells.mean(axis=0).round()
        self._radius = min(_MOST_RADIUS_PX, int(np.hypot(*(cells - self.centre).T).max()) + 1)
        weights = np.minimum(cv2.distanceTransform(inside, cv2.DIST_L2, 3) / _EDGE_PX, 1)
        image = _fine_pattern(texture)
        size = (2 * self._radius + 1,) * 2
        all_weights = []
        patterns = []
        for turn_deg in _TURNS_DEG:
            matrix = cv2.getRotationMatrix2D(tuple(self.centre), -turn_deg, 1)
            matrix[:, 2] += self._radius - self.centre
            weight = cv2.warpAffine(weights, matrix, size).ravel()
            all_weights.append(weight / (weight.sum() + 1e-6))
            patterns.append(cv2.warpAffine(image, matrix, size).ravel())
        # The weights, and their products with the pattern and its square: a column for each turn.
        self._moments = [np.transpose(all_weights * np.power(patterns, n)) for n in range(3)]

    def found_on(self, texture: Pixels, last: _Pose) -> _Pose:
        """Where the bone lies, given where it lay on the neighbouring frame."""
        image = np.pad(_fine_pattern(texture), _MARGIN_PX) * self._fan
        around = np.clip(last.centre.round(), 0, np.array(texture.shape[::-1]) - 1).astype(int)
        pose = self._best(image, around, _REACH_PX)
        if pose.match < _JUMP_MATCH_SHARE * last.match:
            further = self._best(image, around, _JUMP_REACH_PX)
            if further.match > pose.match + _JUMP_COST:
                return further
        return pose

    def _best(self, image: Floats, around: np.ndarray, reach: int) -> _Pose:
        matches = self._matches(image, around, reach)
        squares = np.linspace(-1, 1, 2 * reach + 1) ** 2
        shift_costs = _SHIFT_COST * (squares[:, None] + squares)
        # The worse the bone matches, the likelier it is that a turn fits by chance.
        turn_costs = _TURN_COST * (1 - matches.max()) ** 2 * _TURNS_DEG**2
        scores = matches - shift_costs[..., None] - turn_costs
        row, column, turn = map(int, np.unravel_index(scores.argmax(), scores.shape))
        shift = _summit(matches[row, :, turn], column), _summit(matches[:, column, turn], row)
        # Summing over shifts keeps a turn from standing in for a shift of part of a pixel.
        by_turn = np.log(np.exp(scores / _SHIFT_SOFTNESS).sum(axis=(0, 1)))
        between_turns = _summit(by_turn, int(by_turn.argmax()))
        turn_deg = np.interp(between_turns, np.arange(len(_TURNS_DEG)), _TURNS_DEG)
        return _Pose(around + shift - reach, float(turn_deg), float(matches[row, column, turn]))

    def _matches(self, image: Floats, around: np.ndarray, reach: int) -> Floats:
        """The correlation at each shift down, shift across and turn."""
        left, top = around + _MARGIN_PX - self._radius - reach
        side = 2 * self._radius + 1
        searched = np.s_[top : top + side + 2 * reach, left : left + side + 2 * reach]
        windows = sliding_window_view(image[searched], (side, side)).reshape(-1, side * side)
        in_fan = sliding_window_view(self._fan[searched], (side, side)).reshape(-1, side * side)
        weights, patterns, squares = self._moments
        seen = np.maximum(in_fan @ weights, 1e-3)
        window_sums = windows @ weights
        pattern_sums = in_fan @ patterns
        covariances = windows @ patterns - window_sums * pattern_sums / seen
        window_variances = (windows * windows) @ weights - window_sums**2 / seen
        pattern_variances = in_fan @ squares - pattern_sums**2 / seen
        matches = covariances / np.sqrt(np.maximum(window_variances * pattern_variances, 1e-3))
        matches = np.clip(matches, -1, 1) * np.minimum(seen / _LEAST_SHARE_IN_FAN, 1) ** 4
        return np.asarray(matches.reshape(2 * reach + 1, 2 * reach + 1, -1))


def _fine_pattern(texture: Pixels) -> Floats:
    pattern = signed(texture)
    return np.asarray(pattern - cv2.GaussianBlur(pattern, (0, 0), _BLUR_PX))


def _summit(values: Floats, index: int) -> float:
    """The top of the parabola through a value and its neighbours, at most one place from it."""
    if not 0 < index < len(values) - 1:
        return index
    before, here, after = values[index - 1 : index + 2]
    curvature = before - 2 * here + after
    if curvature >= 0:
        return index
    return float(index + np.clip((before - after) / curvature / 2, -1, 1))
