"""The abdomen model: the head network, fine-tuned on model-labelled abdomens, to outline the one in a box."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Self

import numpy as np

from obgyn.geometry.shapes import Box, Ellipse, Pixels, bounds
from obgyn.models.recipes import Schedule
from obgyn.training import sources
from obgyn.training.head import HeadTeacher, Picture
from obgyn.training.teacher import TorchPredictor

LABELS = Path(__file__).with_name("abdomen_labels.csv")
"""The box of an upright ellipse on each `train` abdomen, as a vision-language model read it off the picture."""


class AbdomenTeacher(HeadTeacher):
    task = "abdomen"
    architecture = replace(HeadTeacher.architecture, maps=("abdomen",), scores=("abdomen plane",))
    start = "head"
    schedule = Schedule(steps=1500, learning_rate=7e-4)
    pools = {"labelled": 0.76, "bodies": 0.16, "others": 0.04, "cavities": 0.03, "noise": 0.01}
    training_data = (
        f"{sources.FETAL_PLANES} (84 abdomens with model-labelled ellipses, and heads and femurs as other planes)",
        f"{sources.NUCHAL} (as other planes)",
        "It starts from the head model, whose card lists that one's data",
    )
    limits = (
        "Its ellipses were learned from a model's labels, on one site's scans.",
        "It doesn't check that the plane shows stomach and portal sinus, and may take a thorax for an abdomen.",
    )

    @classmethod
    def public(cls, data: Path) -> Self:
        labelled = []
        for row in sources.rows(LABELS):
            low, high = np.array([[float(row[axis + end]) for axis in "xy"] for end in "01"])
            centre, half = (low + high) / 2, (high - low) / 2
            frame = sources.grey(data / "fetal-planes" / "images" / row["file"])
            ellipse = Ellipse.from_axes(centre, half[0], half[1], 0)
            labelled.append(Picture(frame, cls._first_view(frame, ellipse), ellipse))
        return cls(
            labelled,
            np.ones(len(labelled)),
            bodies=[
                Picture.read(path) for path in sources.fetal_planes(data, "train", "head", "femur")
            ],
            others=[Picture.read(path) for path in sources.nuchal_planes(data, "train")[::10]],
        )

    @staticmethod
    def _first_view(frame: Pixels, ellipse: Ellipse) -> Box:
        """The user's box."""
        return bounds(ellipse.centre + 1.15 * (ellipse.trace() - ellipse.centre))

    def teach(self, predictor: TorchPredictor, progress: float) -> None:
        """It has no unlabelled abdomens to outline."""
