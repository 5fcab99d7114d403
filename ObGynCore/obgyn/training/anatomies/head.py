"""The head model learns to outline the skull, and to tell heads from other planes."""

from __future__ import annotations

from bisect import bisect_right
from pathlib import Path
from typing import Self

import numpy as np

from obgyn.geometry.shapes import Ellipse
from obgyn.models.predictor import Predictor
from obgyn.models.recipes import Schedule
from obgyn.training import sources
from obgyn.training.cross_sections import (
    CrossSectionSet,
    Pool,
    cross_section_architecture,
    cross_section_targets,
)
from obgyn.training.pictures import Picture, read_pictures
from obgyn.vision.ellipses import glance, look_closer

_RELABEL_AT = (0.35, 0.55, 0.75)
"""The shares of a run after which the network labels pictures again. Chosen by hand."""
_MOST_MISFIT = 0.02
_MOST_DISAGREEMENT = 0.05
"""An outline of the network's own is learned from only within these two. Chosen by hand."""


class HeadSet(CrossSectionSet):
    """HC18's heads, a second site's heads as the network outlines them, and other planes."""

    task = "head"
    heads = cross_section_targets(task)
    architecture = cross_section_architecture(task)
    schedule = Schedule(steps=9000)
    public_shares = {
        Pool.LABELLED: 0.61,
        Pool.UNLABELLED: 0.11,
        Pool.OTHER_PLANES: 0.15,
        Pool.OTHER_ANATOMY: 0.06,
        Pool.CAVITIES: 0.065,
        Pool.NOISE: 0.005,
    }
    training_data = (
        f"{sources.HC18} (outlines)",
        f"{sources.FETAL_PLANES} (planes; the outlines of its heads are model-labelled)",
        f"{sources.NUCHAL} (as other planes)",
        f"{sources.PELVIC_FLOOR} (as other planes)",
        "Simulated fluid spaces set into those other planes",
    )
    limits = (
        "It doesn't tell the transthalamic plane from other axial planes of the head.",
        "Its labelled heads come from one maker's scanners at one hospital.",
        "It hasn't been tested on malformed skulls.",
    )

    _relabellings = 0

    @classmethod
    def public(cls, data: Path) -> Self:
        """The set of the `train` splits under the folder of public data."""
        heads = sources.hc18(data, "train")
        labelled = [Picture.of(sources.grey(head.path), {cls.task: head.ellipse}) for head in heads]
        other_planes = sources.fetal_planes(data, "train", "abdomen", "femur", "thorax")
        other_anatomy = sources.nuchal_planes(data, "train")[::2]
        other_anatomy += sources.pelvic_frames(data, "train")[::5]
        pools = {
            Pool.LABELLED: labelled,
            Pool.UNLABELLED: read_pictures(sources.fetal_planes(data, "train", "head")),
            Pool.OTHER_PLANES: read_pictures(other_planes),
            Pool.OTHER_ANATOMY: read_pictures(other_anatomy),
        }
        # A pixel of a large head is worth more millimetres, so large heads are drawn more often.
        weights = np.sqrt([head.hc_mm for head in heads])
        return cls(pools, cls.public_shares, weights)

    def relabel(self, predictor: Predictor, progress: float) -> None:
        """Outline the second site's heads, and what looks most like a skull on its other planes."""
        due = bisect_right(_RELABEL_AT, progress)
        if due == self._relabellings:
            return
        self._relabellings = due
        finders = {Pool.UNLABELLED: _sure_skull, Pool.OTHER_PLANES: _likeliest_skull}
        for pool, find in finders.items():
            pictures = self.pools.get(pool, ())
            self.pools[pool] = [self.outlined(each, find(predictor, each)) for each in pictures]


def _likeliest_skull(predictor: Predictor, picture: Picture) -> Ellipse | None:
    first = glance(predictor, picture.frame, picture.area)
    if first is None:
        return None
    return first.ellipse


def _sure_skull(predictor: Predictor, picture: Picture) -> Ellipse | None:
    first = glance(predictor, picture.frame, picture.area)
    if first is None:
        return None
    skull = look_closer(predictor, picture.frame, first)
    if skull is None or skull.misfit >= _MOST_MISFIT or skull.disagreement >= _MOST_DISAGREEMENT:
        return None
    return skull.ellipse
