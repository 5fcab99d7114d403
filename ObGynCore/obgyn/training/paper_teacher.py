"""How the papers train their segmentation networks: the whole scan at one size, against its mask."""

from __future__ import annotations

import math
from collections.abc import Sequence

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from monai.losses.dice import DiceLoss
from monai.losses.focal_loss import FocalLoss
from numpy.random import Generator
from torch import Tensor

from obgyn.datasets.dataset import Dataset, Item
from obgyn.geometry.raster import fill
from obgyn.geometry.shapes import Drawing, Pixels
from obgyn.geometry.views import View
from obgyn.models.card import Architecture
from obgyn.models.recipes import Recipe
from obgyn.scans.area import scan_area
from obgyn.tasks.registry import TASKS
from obgyn.training import augment
from obgyn.training.pelvic_floor import upright_view
from obgyn.training.teacher import Example, Lazy, Teacher, seen_through

_BACKGROUND_WEIGHT = 0.5


def architecture_of(task: str, recipe: Recipe) -> Architecture:
    return Architecture(
        recipe.encoder, (), TASKS[task].mask_names, (), (recipe.side, recipe.side), recipe.family
    )


def whole_scan(dataset: Dataset, item: Item, side: int) -> tuple[Pixels, Drawing]:
    """The view that the finders give such a network."""
    frame = dataset.scan(item).frames.first
    if dataset.task == "pelvic-floor":
        return seen_through(upright_view(frame, item, (side, side)), frame, item.shapes)
    return seen_through(
        View.fitting(scan_area(frame), (side, side), item.pixel), frame, item.shapes
    )


class PaperTeacher(Teacher):
    def __init__(self, dataset: Dataset, items: Sequence[Item], recipe: Recipe) -> None:
        self.recipe = recipe

        def load(item: Item) -> tuple[Pixels, Pixels]:
            image, shapes = whole_scan(dataset, item, recipe.side)
            labels = np.zeros_like(image)
            for part in TASKS[dataset.task].parts:
                if part.mask_label and part.name in shapes:
                    fill(labels, shapes[part.name].trace(), part.mask_label)
            return image, labels

        self.pictures = Lazy(items, load)

    def example(self, rng: Generator) -> Example:
        recipe, (image, labels) = self.recipe, self.pictures[int(rng.integers(len(self.pictures)))]
        side = recipe.side
        angle = math.radians(
            recipe.rotation_step * rng.integers(round(360 / (recipe.rotation_step or 360)))
        )
        view = View.around(((side - 1) / 2,) * 2, 1, (side, side), angle)
        where = view.mirrored(*(rng.random(2) < 0.5 * recipe.flips)).grid().astype(np.float32)
        if rng.random() < recipe.elastic:
            where += (
                np.dstack([augment.smooth_noise(rng, image.shape, (6, 6)) for _ in "xy"])
                * side
                / 40
            )
        return {
            "image": cv2.remap(image, where[..., 0], where[..., 1], cv2.INTER_LINEAR),
            "labels": cv2.remap(labels, where[..., 0], where[..., 1], cv2.INTER_NEAREST),
        }

    def loss(self, maps: Tensor, scores: Tensor, batch: dict[str, Tensor]) -> Tensor:
        several, kind, labels = maps.shape[1] > 1, self.recipe.loss, batch["labels"]
        target = (
            F.one_hot(labels.long(), maps.shape[1]).movedim(-1, 1).float()
            if several
            else labels[:, None]
        )
        if kind == "bce":
            return (
                F.cross_entropy(maps, target)
                if several
                else F.binary_cross_entropy_with_logits(maps, target)
            )
        overlap = DiceLoss(
            sigmoid=not several,
            softmax=several,
            jaccard=kind == "jaccard",
            batch=True,
            reduction="none",
        )
        each = overlap(maps, target).flatten()
        if kind != "focal-dice":
            return torch.mean(each)
        weights = torch.ones_like(each)
        weights[0] = _BACKGROUND_WEIGHT if several else 1
        return torch.dot(each, weights) / weights.sum() + FocalLoss(use_softmax=several)(
            maps, target
        ) * len(each)
