"""What the pelvic floor model learns: eight organs on an upright frame, the frame's orientation, and other anatomy."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Self

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from numpy.random import Generator
from torch import Tensor

from obgyn.datasets.dataset import Dataset, Item
from obgyn.geometry.shapes import Box, Floats, Pixels
from obgyn.geometry.views import View
from obgyn.models.card import Architecture
from obgyn.models.recipes import Schedule
from obgyn.scans.area import scan_area
from obgyn.tasks.pelvic_floor.finder import Survey
from obgyn.tasks.pelvic_floor.parts import ORGANS, UPRIGHT
from obgyn.training import augment, sources
from obgyn.training.teacher import Example, Lazy, ShippedTeacher, seen_through

_LABEL_ZOOM = 3


_Frame = tuple[Pixels, Box, Pixels]
"""The picture, its scan area, and its labels."""


def upright_view(frame: Pixels, item: Item, size: tuple[int, int]) -> View:
    return Survey(scan_area(frame), item.pixel, str(item.details.get("orientation", UPRIGHT))).view(
        size
    )


def _label_picture(outlines: dict[str, Floats], shape: tuple[int, ...]) -> Pixels:
    labels = np.zeros(np.multiply(shape, _LABEL_ZOOM), np.uint8)
    for organ, outline in outlines.items():
        fine = (outline + 0.5) * _LABEL_ZOOM - 0.5
        cv2.fillPoly(
            labels, [np.round(fine * 16).astype(np.int32)], ORGANS.index(organ) + 1, shift=4
        )
    return labels


class PelvicFloorTeacher(ShippedTeacher):
    task = "pelvic-floor"
    architecture = Architecture(
        "tu-mobilenetv3_large_100.ra_in1k",
        (96, 64, 32, 16),
        ("background", *ORGANS),
        ("pelvic floor", "mirrored", "upside down"),
        (160, 128),
    )
    schedule = Schedule(steps=5000)
    training_data = (
        f"{sources.PELVIC_FLOOR}. Frames of 167 x 118 pixels and their sonographers' outlines, both recovered by a "
        "model from the authors' published figures; the outlines to a Dice of about 0.98",
        f"{sources.HC18} (as other anatomy)",
        f"{sources.FETAL_PLANES} (as other anatomy)",
        f"{sources.NUCHAL} (as other anatomy)",
    )
    limits = (
        "It learned from single small frames of one hospital's scanner, and has not been tested on a real clip.",
        "Women with earlier pelvic floor surgery or dysfunction were left out of its data, so prolapse is untested.",
        "Two outlinings of one recording agree at a Dice of only 0.78.",
    )

    def __init__(
        self, frames: Sequence[_Frame] | Lazy[_Frame], others: Sequence[tuple[Pixels, Box]] = ()
    ) -> None:
        self.frames, self.others = frames, others

    @classmethod
    def public(cls, data: Path) -> Self:
        frames = []
        for path, outlines in sources.pelvic_outlines(data, "train").items():
            frame = sources.grey(path)
            frames.append((frame, scan_area(frame), _label_picture(outlines, frame.shape)))
        others = (
            sources.fetal_planes(data, "train", "head", "abdomen", "femur", "thorax")
            + sources.nuchal_planes(data, "train")[::8]
            + [head.path for head in sources.hc18(data, "train")[::5]]
        )
        return cls(frames, [(frame, scan_area(frame)) for frame in map(sources.grey, others)])

    @classmethod
    def of(cls, dataset: Dataset, items: Sequence[Item]) -> Self:
        def load(item: Item) -> _Frame:
            frame = dataset.scan(item).frames.first
            view = upright_view(frame, item, (200, 160)).warped(np.eye(2) * 1.15)
            frame, shapes = seen_through(view, frame, item.shapes)
            outlines = {organ: shapes[organ].array for organ in ORGANS if organ in shapes}
            return frame, scan_area(frame), _label_picture(outlines, frame.shape)

        return cls(Lazy([item for item in items if item.shapes.keys() & ORGANS], load))

    def example(self, rng: Generator) -> Example:
        is_pelvic, upright = (
            rng.random() < 0.92 or not self.others,
            rng.random() < 0.9 or not self.others,
        )
        example = self._single(rng, is_pelvic, upright)
        if is_pelvic and upright and rng.random() < 0.5:
            # The frames come from a few dozen women. Blending two keeps the network from learning each by heart.
            other, share = self._single(rng, True, True), rng.uniform(0.1, 0.5)
            for name in ("image", "organs"):
                example[name] = ((1 - share) * example[name] + share * other[name]).astype(
                    example[name].dtype
                )
        return example

    def _single(self, rng: Generator, is_pelvic: bool, upright: bool) -> Example:
        size = self.architecture.input_size
        if is_pelvic:
            frame, area, labels = self.frames[int(rng.integers(len(self.frames)))]
        else:
            frame, area = self.others[int(rng.integers(len(self.others)))]
            labels = np.zeros((1, 1), np.uint8)
            if rng.random() < 0.5:
                # Without this, the shape of the fan alone would tell the pelvic floor from the rest.
                fan, fan_area, _ = self.frames[int(rng.integers(len(self.frames)))]
                frame = View.fitting(area, fan.shape[::-1]).warped(np.eye(2) * 0.8).sample(
                    frame
                ) * (fan > 3)
                area = fan_area
        mirrored, upside_down = (
            (False, False)
            if upright
            else [(True, False), (False, True), (True, True)][rng.integers(3)]
        )
        turn = augment.jitter(rng, 18, 1.18) * augment.log_uniform(rng, 0.75, 1.25)
        view = (
            View.fitting(area, size)
            .warped(turn, rng.normal(0, 5, 2))
            .mirrored(mirrored, upside_down)
        )
        bend = np.dstack(
            [augment.smooth_noise(rng, size[::-1], (5, 4)) for _ in "xy"]
        ) * rng.uniform(0, 6)
        grid = (np.dstack(np.meshgrid(*map(np.arange, size))) + bend).astype(np.float32)
        where = view.to_frame(grid).astype(np.float32)
        if is_pelvic:
            image = np.asarray(
                cv2.remap(frame, where[..., 0], where[..., 1], cv2.INTER_LINEAR), np.uint8
            )
        else:
            image = view.sample(frame)
        image = augment.other_scanner(rng, image, rng.choice([0.3, 0.9]))
        if rng.random() < 0.15:
            image = augment.cut_edge(rng, image, 0.2)
        if rng.random() < 0.3:
            image = augment.screen_clutter(rng, image)
        fine = (where + 0.5) * _LABEL_ZOOM - 0.5
        seen = np.asarray(cv2.remap(labels, fine[..., 0], fine[..., 1], cv2.INTER_NEAREST))
        organs = (seen == np.arange(len(ORGANS) + 1)[:, None, None]).astype(np.float32)
        return {
            "image": image,
            "organs": (
                organs[:, ::2, ::2]
                + organs[:, 1::2, ::2]
                + organs[:, ::2, 1::2]
                + organs[:, 1::2, 1::2]
            )
            / 4,
            "outlined": np.array(float(is_pelvic and upright)),
            "scores": np.array([is_pelvic, mirrored, upside_down], float),
        }

    def loss(self, maps: Tensor, scores: Tensor, batch: dict[str, Tensor]) -> Tensor:
        outlined = batch["outlined"] > 0
        soft = batch["organs"][outlined]
        logs = maps[outlined].log_softmax(1)
        found, true = logs.exp()[:, 1:], soft[:, 1:]
        dice = (2 * (found * true).sum((2, 3)) + 1) / (
            (found.square() + true.square()).sum((2, 3)) + 1
        )
        outline = (1 - dice).mean() - 0.5 * (soft * logs).sum(1).mean()
        is_pelvic = batch["scores"][:, :1]
        known = torch.cat([torch.ones_like(is_pelvic), is_pelvic, is_pelvic], 1)
        return outline + 0.5 * F.binary_cross_entropy_with_logits(
            scores, 0.01 + 0.98 * batch["scores"], known
        )
