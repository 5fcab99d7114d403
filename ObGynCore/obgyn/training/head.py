"""The head model's lessons: outline the skull in wide and close views, and tell heads from other planes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
import torch
import torch.nn.functional as F
from monai.losses.dice import DiceLoss
from numpy.random import Generator
from torch import Tensor

from obgyn.datasets.dataset import Dataset, Item
from obgyn.geometry.shapes import SQUARE, Box, Ellipse, Floats, Pixels
from obgyn.geometry.views import View
from obgyn.models.card import Architecture
from obgyn.models.recipes import Schedule
from obgyn.scans.area import scan_area
from obgyn.training import augment, sources
from obgyn.training.teacher import Example, Lazy, ShippedTeacher, TorchPredictor, squared
from obgyn.vision.ellipses import close_view, glance, look_closer

_EDGE_PX = 2.0
"""The target logit is the distance inside the outline, in this many input pixels."""


@dataclass
class Picture:
    frame: Pixels
    area: Box
    ellipse: Ellipse | None = None
    """The outline to learn. On other planes, the thing that the network takes for a skull."""

    @classmethod
    def read(cls, path: Path, ellipse: Ellipse | None = None) -> Picture:
        frame = sources.grey(path)
        return cls(frame, scan_area(frame), ellipse)


class HeadTeacher(ShippedTeacher):
    task = "head"
    architecture = Architecture(
        "tu-mobilenetv3_large_100.ra_in1k", (64, 40, 24), ("head",), ("head plane",), (224, 160)
    )
    schedule = Schedule(steps=9000)
    pools = {
        "labelled": 0.61,
        "unlabelled": 0.11,
        "bodies": 0.15,
        "others": 0.06,
        "cavities": 0.065,
        "noise": 0.005,
    }
    training_data: ClassVar[tuple[str, ...]] = (
        f"{sources.HC18} (outlines)",
        f"{sources.FETAL_PLANES} (planes; the outlines of its heads are model-labelled)",
        f"{sources.NUCHAL} (as other planes)",
        f"{sources.PELVIC_FLOOR} (as other planes)",
        "Simulated fluid spaces set into those other planes",
    )
    limits: ClassVar[tuple[str, ...]] = (
        "It doesn't tell the transthalamic plane from other axial planes of the head.",
        "Its labelled heads come from one maker's scanners at one hospital.",
        "It hasn't been tested on malformed skulls.",
    )

    def __init__(
        self,
        labelled: Sequence[Picture] | Lazy[Picture],
        weights: Floats | None = None,
        unlabelled: Sequence[Picture] = (),
        bodies: Sequence[Picture] = (),
        others: Sequence[Picture] = (),
    ) -> None:
        self.labelled, self.unlabelled, self.bodies, self.others = (
            labelled,
            unlabelled,
            bodies,
            others,
        )
        self.weights = None if weights is None else weights / weights.sum()
        self.lessons = 0
        if not others:
            self.pools = {"labelled": 1.0}

    @classmethod
    def public(cls, data: Path) -> Self:
        heads = sources.hc18(data, "train")
        others = (
            sources.nuchal_planes(data, "train")[::2] + sources.pelvic_frames(data, "train")[::5]
        )
        return cls(
            [Picture.read(head.path, head.ellipse) for head in heads],
            # A pixel of a large head is worth more millimetres, so large heads are drawn more often.
            np.sqrt([head.hc_mm for head in heads]),
            [Picture.read(path) for path in sources.fetal_planes(data, "train", "head")],
            [
                Picture.read(path)
                for path in sources.fetal_planes(data, "train", "abdomen", "femur", "thorax")
            ],
            [Picture.read(path) for path in others],
        )

    @classmethod
    def of(cls, dataset: Dataset, items: Sequence[Item]) -> Self:
        def load(item: Item) -> Picture:
            frame, shapes = squared(dataset, item, 1000)
            ellipse = Ellipse(shapes[cls.task].points)
            return Picture(frame, cls._first_view(frame, ellipse), ellipse)

        return cls(Lazy(items, load, needs=cls.task))

    @staticmethod
    def _first_view(frame: Pixels, ellipse: Ellipse) -> Box:
        return scan_area(frame)

    def teach(self, predictor: TorchPredictor, progress: float) -> None:
        """Outline the second site's heads, and find what looks most like a skull on its other planes."""
        due = sum(progress >= share for share in (0.35, 0.55, 0.75))
        if due == self.lessons:
            return
        self.lessons = due
        for picture in self.unlabelled:
            first = glance(predictor, picture.frame, picture.area)
            skull = first and look_closer(predictor, picture.frame, first)
            picture.ellipse = (
                skull.ellipse
                if skull and skull.misfit < 0.02 and skull.disagreement < 0.05
                else None
            )
        for picture in self.bodies:
            first = glance(predictor, picture.frame, picture.area)
            picture.ellipse = first.ellipse if first else None

    def _picture(self, rng: Generator, pool: str) -> Picture:
        if pool == "labelled":
            return self.labelled[int(rng.choice(len(self.labelled), p=self.weights))]
        if pool == "noise":
            noise = augment.smooth_noise(
                rng, (300, 400), tuple(rng.integers(2, 200, 2))
            ) * rng.uniform(0, 80)
            return Picture(
                np.clip(noise + rng.uniform(0, 200), 0, 255).astype(np.uint8), (0, 0, 399, 299)
            )
        if pool == "cavities":
            tissue = self._picture(rng, rng.choice(["bodies", "others"]))
            frame, cavity = augment.with_cavity(
                rng, View.fitting(tissue.area, (240, 180)).sample(tissue.frame)
            )
            return Picture(frame, (0, 0, 239, 179), cavity)
        pictures = {"unlabelled": self.unlabelled, "bodies": self.bodies, "others": self.others}[
            pool
        ]
        return pictures[int(rng.integers(len(pictures)))]

    def example(self, rng: Generator) -> Example:
        pool = str(rng.choice(list(self.pools), p=list(self.pools.values())))
        is_head = pool in ("labelled", "unlabelled")
        picture = self._picture(rng, pool)
        view = self._view(rng, picture, is_head)
        image = view.sample(picture.frame)
        if picture.ellipse is not None and rng.random() < 0.22:
            image = augment.bone_shadows(
                rng, image, Ellipse.of(view.from_frame(picture.ellipse.array))
            )
        image = augment.other_scanner(rng, image, rng.choice([0.25, 1.0], p=[0.4, 0.6]))
        if rng.random() < 0.2:
            image = augment.cut_edge(rng, image, 0.25)
        if rng.random() < 0.4:
            image = augment.screen_clutter(rng, image)
        grid = view.resized(self.architecture.map_size).grid()
        outlined = is_head and picture.ellipse is not None
        inside: Floats = np.zeros(grid.shape[:2])
        if is_head and picture.ellipse is not None:
            inside = (
                -Ellipse.of(view.from_frame(picture.ellipse.array)).distances(view.from_frame(grid))
                / _EDGE_PX
            )
        return {
            "image": image,
            "inside": inside.astype(np.float32),
            "weight": np.array(outlined * (1.0 if pool == "labelled" else 0.6)),
            "is_head": np.array(float(is_head)),
        }

    def _view(self, rng: Generator, picture: Picture, is_head: bool) -> View:
        size = self.architecture.input_size
        ellipse = picture.ellipse
        if ellipse is None and not is_head:
            low, high = np.reshape(picture.area, (2, 2))
            radius = (high - low).min() * rng.uniform(0.25, 0.5)
            centre = low + (high - low) * rng.uniform(0.35, 0.65, 2)
            ellipse = Ellipse.from_axes(centre, radius * 1.2, radius, rng.normal(0, 0.6))
        if ellipse is not None and rng.random() < 0.6:
            # Some close views follow a poor first look, which the second must be free to overrule.
            poor = rng.random() < 0.25
            zoom = augment.log_uniform(rng, *((0.92, 1.35) if poor else (0.92, 1.12)))
            turn = augment.jitter(rng, *((90, 1.12) if poor else (14, 1.08)))
            view = close_view(ellipse, size, SQUARE).warped(
                turn * zoom, rng.normal(0, 8 if poor else 3, 2)
            )
        else:
            zoom = augment.log_uniform(rng, 0.8, 1.3 if rng.random() < 0.7 else 2.2)
            turn = augment.jitter(rng, 25 if rng.random() < 0.75 else 90, 1.12)
            view = View.fitting(picture.area, size).warped(turn * zoom, rng.normal(0, 11 * zoom, 2))
        return view.mirrored(rng.random() < 0.5, rng.random() < 0.15)

    def loss(self, maps: Tensor, scores: Tensor, batch: dict[str, Tensor]) -> Tensor:
        logits, inside, weight = maps[:, 0], batch["inside"], batch["weight"]
        soft = inside.sigmoid()
        near = (inside.abs() < 3).float()
        region = F.binary_cross_entropy_with_logits(logits, soft, reduction="none").mean((1, 2))
        dice = DiceLoss(sigmoid=True, squared_pred=True, reduction="none")(
            maps, soft[:, None]
        ).flatten()
        edge = (F.smooth_l1_loss(logits, inside, reduction="none", beta=0.2) * near).sum((1, 2))
        outline = 2 * region + dice + 0.5 * edge / near.sum((1, 2)).clamp(min=1)
        plane = F.binary_cross_entropy_with_logits(scores[:, 0], 0.01 + 0.98 * batch["is_head"])
        return torch.dot(outline, weight) / weight.sum().clamp(min=1) + 0.5 * plane
