"""The abdomen model is the head's, fine-tuned to outline the abdomen in a box."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Self

import numpy as np

from obgyn.geometry.shapes import Box, Ellipse, bounds
from obgyn.models.recipes import Schedule
from obgyn.training import sources
from obgyn.training.cross_sections import (
    CrossSectionSet,
    Pool,
    cross_section_architecture,
    cross_section_targets,
)
from obgyn.training.pictures import Picture, read_pictures

LABELS = Path(__file__).with_name("abdomen_labels.csv")
"""The box of an upright ellipse on each `train` abdomen, as a vision-language model read it."""

_BOX_SCALE = 1.15
"""How much larger than the abdomen a user is taken to draw its box. Chosen by hand."""


class AbdomenSet(CrossSectionSet):
    """Model-labelled abdomens, and other planes."""

    task = "abdomen"
    heads = cross_section_targets(task)
    architecture = cross_section_architecture(task)
    start = "head"
    schedule = Schedule(steps=1500, learning_rate=7e-4)
    public_shares = {
        Pool.LABELLED: 0.76,
        Pool.OTHER_PLANES: 0.16,
        Pool.OTHER_ANATOMY: 0.04,
        Pool.CAVITIES: 0.03,
        Pool.NOISE: 0.01,
    }
    training_data = (
        f"{sources.FETAL_PLANES} (84 abdomens with model-labelled ellipses, "
        "and heads and femurs as other planes)",
        f"{sources.NUCHAL} (as other planes)",
        "It starts from the head model, whose card lists that one's data",
    )
    limits = (
        "Its ellipses were learned from a model's labels, on one site's scans.",
        "It doesn't check that the plane shows stomach and portal sinus, "
        "and may take a thorax for an abdomen.",
    )

    @classmethod
    def public(cls, data: Path) -> Self:
        """The set of the `train` splits under the folder of public data."""
        labelled = []
        for row in sources.rows(LABELS):
            low, high = np.reshape(sources.box_of(row), (2, 2))
            half_width, half_height = (high - low) / 2
            ellipse = Ellipse.from_axes((low + high) / 2, half_width, half_height, 0)
            frame = sources.grey(data / "fetal-planes" / "images" / row["file"])
            picture = Picture.of(frame, {cls.task: ellipse})
            labelled.append(replace(picture, area=cls.first_look(picture)))
        pools = {
            Pool.LABELLED: labelled,
            Pool.OTHER_PLANES: read_pictures(sources.fetal_planes(data, "train", "head", "femur")),
            Pool.OTHER_ANATOMY: read_pictures(sources.nuchal_planes(data, "train")[::10]),
        }
        return cls(pools, cls.public_shares)

    @classmethod
    def first_look(cls, picture: Picture) -> Box:
        """The box that a user would draw."""
        ellipse = Ellipse(picture.shapes[cls.task].points)
        return bounds(ellipse.centre + _BOX_SCALE * (ellipse.trace() - ellipse.centre))
