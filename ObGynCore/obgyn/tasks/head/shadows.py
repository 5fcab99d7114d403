"""Tell when shadows hide the skull on both sides, so that its width there is a guess.

The constants were chosen on HC18's `train` heads, as they are and with simulated shadows.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from obgyn.geometry.shapes import Ellipse, Pixels
from obgyn.vision.profiles import grey_at

_SECTORS = 48
_RAYS_IN_A_SECTOR = 3
"""The outline is judged in sectors, each the mean of a few rays, which evens out speckle."""
_BRAIN_RADII = np.linspace(0.84, 0.92, 9)
_BONE_RADII = np.linspace(0.92, 1.02, 11)
_OUTSIDE_RADII = np.linspace(1.01, 1.12, 12)
"""Where a ray meets each, in radii of the ellipse."""
_BRIGHT_BONE_PERCENTILE = 90
_FAINTEST_BONE = 0.15
"""Bone shows where it stands out by this share of what the head's bright bone does."""
_MOST_HIDDEN_SHARE = 0.32
"""With more of the outline hidden on both sides, errors over 8 mm are no longer rare."""


def is_hidden_on_both_sides(frame: Pixels, skull: Ellipse) -> bool:
    """Whether much of the outline shows no bone, and nor does the side that faces it."""
    is_hidden = ~_shows_bone(frame, skull)
    is_opposite_hidden = np.roll(is_hidden, _SECTORS // 2)
    return bool((is_hidden & is_opposite_hidden).mean() > _MOST_HIDDEN_SHARE)


def _shows_bone(frame: Pixels, skull: Ellipse) -> NDArray[np.bool_]:
    """In which sectors a line is brighter than both the brain and what lies outside."""
    rays = skull.trace(_SECTORS * _RAYS_IN_A_SECTOR) - skull.centre
    greys = []
    for radii in (_BRAIN_RADII, _BONE_RADII, _OUTSIDE_RADII):
        along_rays = grey_at(frame, skull.centre + rays[:, None] * radii[:, None])
        greys.append(along_rays.reshape(_SECTORS, _RAYS_IN_A_SECTOR, -1).mean(axis=1))
    brain, bone, outside = greys
    rises = bone.max(axis=1) - np.maximum(brain.min(axis=1), outside.min(axis=1))
    return np.asarray(rises > _FAINTEST_BONE * np.percentile(rises, _BRIGHT_BONE_PERCENTILE))
