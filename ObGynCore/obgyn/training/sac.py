"""The sac model's lessons. One map marks sacs anywhere; the other outlines the fluid space in the middle."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Self

import cv2
import numpy as np
import torch.nn.functional as F
from numpy.random import Generator
from torch import Tensor

from obgyn.datasets.dataset import Dataset, Item
from obgyn.geometry.raster import fill
from obgyn.geometry.shapes import Pixels, bounds
from obgyn.geometry.views import View
from obgyn.models.card import Architecture
from obgyn.models.recipes import Schedule
from obgyn.scans.area import scan_area
from obgyn.tasks.sac.task import SACS
from obgyn.training import augment, sac_scenes, sources
from obgyn.training.sac_scenes import Scene
from obgyn.training.teacher import Example, Lazy, ShippedTeacher, seen_through


class SacTeacher(ShippedTeacher):
    task = "sac"
    architecture = Architecture(
        "tu-mobilenetv3_large_100.ra_in1k",
        (64, 40, 24, 12),
        ("sac", "middle space"),
        ("sac in the middle",),
        (160, 160),
    )
    schedule = Schedule(steps=4000)
    training_data = (
        "Simulated sacs, cysts, bladders and vessels, set into real ultrasound. No real sac or cyst",
        *(
            f"{each} (as background and as other anatomy)"
            for each in (sources.FETAL_PLANES, sources.HC18, sources.NUCHAL, sources.PELVIC_FLOOR)
        ),
    )
    limits = (
        "It has never been trained on a real sac, or tested on a labelled one.",
        "It can't tell where a sac lies: an ectopic sac, a pseudosac or a corpus luteum may be outlined as one.",
    )

    keeps_scores = False  # They were learned on simulated sacs.

    def __init__(
        self, real: Sequence[Pixels], tissue: Sequence[Pixels], labelled: Lazy[Scene] | None = None
    ) -> None:
        self.real, self.tissue, self.labelled = real, tissue, labelled
        self.scenes: dict[int, Scene] = {}

    @classmethod
    def public(cls, data: Path) -> Self:
        tissue = (
            sources.fetal_planes(data, "train", "abdomen", "femur", "thorax")
            + sources.pelvic_frames(data, "train")[::8]
        )
        others = (
            sources.fetal_planes(data, "train", "head") + sources.nuchal_planes(data, "train")[::10]
        )
        others += [head.path for head in sources.hc18(data, "train")[::6]]
        real = [
            View.fitting(scan_area(f), sac_scenes.SIZE).sample(f)
            for f in map(sources.grey, tissue + others)
        ]
        return cls(real, real[: len(tissue)])

    @classmethod
    def of(cls, dataset: Dataset, items: Sequence[Item]) -> Self:
        def load(item: Item) -> Scene:
            frame = dataset.scan(item).frames.first
            frame, shapes = seen_through(
                View.fitting(scan_area(frame), sac_scenes.SIZE, item.pixel), frame, item.shapes
            )
            labels, sacs = np.zeros_like(frame), [shapes[name] for name in SACS if name in shapes]
            for label, sac in enumerate(sacs, 1):
                fill(labels, sac.trace(), label)
            return Scene(frame, labels, (True,) * len(sacs))

        return cls((), (), Lazy(items, load))

    def _scene(self, number: int) -> Scene:
        """Each scene is made once, from its number alone."""
        if number not in self.scenes:
            rng = np.random.default_rng(number)
            whole = View.fitting((0, 0, *sac_scenes.SIZE), sac_scenes.SIZE)
            background, donor = (
                whole.warped(augment.jitter(rng, 20, 1.1) * rng.uniform(0.55, 1))
                .mirrored(rng.random() < 0.5)
                .sample(self.tissue[index])
                for index in rng.integers(len(self.tissue), size=2)
            )
            self.scenes[number] = sac_scenes.simulate(rng, background, donor)
        return self.scenes[number]

    def example(self, rng: Generator) -> Example:
        size, real = self.architecture.input_size, rng.random() < 0.14
        if self.labelled:
            scene = self.labelled[int(rng.integers(len(self.labelled)))]
        elif real:
            frame = self.real[int(rng.integers(len(self.real)))]
            scene = Scene(frame, np.zeros_like(frame))
        else:
            scene = self._scene(int(rng.integers(6000)))
        areas = np.bincount(scene.labels.ravel(), minlength=len(scene.is_sac) + 1)[1:]
        weights = (areas > 60) * np.sqrt(areas) * (1 + 2 * np.array(scene.is_sac))
        label, centred = 0, rng.random() < 0.62
        view = View.fitting((0, 0, *sac_scenes.SIZE), size).warped(
            np.eye(2) * augment.log_uniform(rng, 0.7, 1.4), rng.normal(0, 10, 2)
        )
        if centred and weights.any() and not real:
            label = 1 + int(rng.choice(len(weights), p=weights / weights.sum()))
            view = self._centred(rng, np.asarray(scene.labels == label, np.uint8))
        elif centred and real:
            view = View.around(_dark_spot(rng, scene), augment.log_uniform(rng, 0.25, 1.6), size)
        view = view.warped(augment.jitter(rng, 20, 1.1)).mirrored(
            rng.random() < 0.5, rng.random() < 0.15
        )
        frame = scene.frame
        if rng.random() < 0.4:
            shrunk = cv2.resize(
                frame,
                None,
                fx=(factor := rng.uniform(0.3, 0.6)),
                fy=factor,
                interpolation=cv2.INTER_AREA,
            )
            frame = np.asarray(cv2.resize(shrunk, sac_scenes.SIZE), np.uint8)
        image = augment.other_scanner(rng, view.sample(frame), rng.choice([0.3, 0.9]))
        if rng.random() < 0.4:
            image = augment.screen_clutter(rng, image)
        masks = (
            np.isin(scene.labels, 1 + np.flatnonzero(scene.is_sac)),
            scene.labels == (label or 255),
        )
        return {
            "image": image,
            "masks": np.stack([view.sample(mask.astype(np.uint8) * 255) for mask in masks]),
            "known": np.array([1, label > 0, label > 0 or (centred and real)], float),
            "is_sac": np.array(float(label > 0 and scene.is_sac[label - 1])),
        }

    def _centred(self, rng: Generator, mask: Pixels) -> View:
        """A close view of the whole space, or a view of any size about a click in it."""
        size, points = self.architecture.input_size, np.argwhere(mask)[:, ::-1]
        close = View.fitting(bounds(points), size)
        if rng.random() < 0.6:
            return close.warped(np.eye(2) * augment.log_uniform(rng, 1.1, 2.1), rng.normal(0, 7, 2))
        depth = cv2.distanceTransform(mask, cv2.DIST_L2, 3)[mask > 0].astype(float) ** 2
        click = points[rng.choice(len(points), p=depth / depth.sum())]
        return View.around(click, augment.log_uniform(rng, max(0.9, close.axes[0, 0]), 2.8), size)

    def loss(self, maps: Tensor, scores: Tensor, batch: dict[str, Tensor]) -> Tensor:
        soft, known, found = F.avg_pool2d(batch["masks"], 2) / 255, batch["known"], maps.sigmoid()
        dice = 1 - (2 * (found * soft).sum((2, 3)) + 20) / ((found**2 + soft**2).sum((2, 3)) + 20)
        each = (
            3 * F.binary_cross_entropy_with_logits(maps, soft, reduction="none").mean((2, 3)) + dice
        )
        outlines = (each * known[:, :2]).sum(0) / known[:, :2].sum(0).clamp(min=1)
        return outlines.sum() + 0.6 * F.binary_cross_entropy_with_logits(
            scores[:, 0], 0.02 + 0.96 * batch["is_sac"], known[:, 2]
        )


def _dark_spot(rng: Generator, scene: Scene) -> np.ndarray:
    """A place that is darker than its surroundings, where a false sac would be found."""
    grey = scene.frame.astype(np.float32)
    darkness = np.maximum(cv2.blur(grey, (45, 45)) - cv2.blur(grey, (9, 9)), 0).astype(float) ** 3
    darkness = darkness * (cv2.dilate(scene.labels, np.ones((31, 31), np.uint8)) == 0) + 1e-9
    return np.array(
        np.unravel_index(
            rng.choice(darkness.size, p=darkness.ravel() / darkness.sum()), darkness.shape
        )[::-1]
    )
