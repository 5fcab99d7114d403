"""Sub-pixel edges on grey profiles that run from fluid out into a wall."""

from __future__ import annotations

import numpy as np

from obgyn.geometry.shapes import Floats

SAMPLES = 33
"""A profile's length. The rough border is at its middle."""


def rising_edge(profiles: Floats, level: float) -> tuple[Floats, Floats]:
    """For profiles that run from the fluid outward: where each crosses `level`, and how far it rises."""
    each, index = np.arange(len(profiles)), np.arange(SAMPLES)
    floor = profiles[:, : SAMPLES // 2].min(axis=1)
    peak_at = SAMPLES // 2 + profiles[:, SAMPLES // 2 :].argmax(axis=1)
    rise = profiles[each, peak_at] - floor
    threshold = floor + level * rise
    after_floor = index > profiles[:, : SAMPLES // 2].argmin(axis=1)[:, None]
    over = np.maximum(((profiles >= threshold[:, None]) & after_floor).argmax(axis=1), 1)
    before, after = profiles[each, over - 1], profiles[each, over]
    return over - 1 + np.clip((threshold - before) / np.maximum(after - before, 1e-6), 0, 1), np.maximum(rise, 0)
