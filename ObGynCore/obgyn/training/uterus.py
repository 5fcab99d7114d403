"""The uterus paper's box and key point networks, and a light one that does both with heat maps."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from numpy.random import Generator
from torch import Tensor, nn
from torchvision.models.vgg import make_layers

from obgyn.datasets.dataset import Dataset, Item
from obgyn.errors import DocumentError
from obgyn.geometry.shapes import Floats, Pixels, bounds
from obgyn.geometry.views import View
from obgyn.models.card import Architecture
from obgyn.models.recipes import Recipe
from obgyn.tasks.uterus.parts import POINTS, THICKNESS, WIDTH
from obgyn.tasks.uterus.task import KEY_POINTS
from obgyn.tasks.uterus.trained import BLOB, CROP, OF_PLANE
from obgyn.training import augment
from obgyn.training.teacher import Example, Lazy, Teacher, squared

Look = Literal["box", "points", "both"]
_VGG_WIDTHS = (64, 128, 256, 512, 512)
_MARKS = {"sagittal": (*POINTS, THICKNESS), "axial": (WIDTH,)}
_POINT_SPREAD_PX = 3.0


def _plane(item: Item) -> str:
    return str(item.details.get("plane", "sagittal"))


def _is_marked(item: Item) -> bool:
    return item.shapes.keys() >= set(_MARKS[_plane(item)])


def architecture_of(recipe: Recipe, items: Sequence[Item]) -> Architecture:
    """It has a score only for a plane that it is shown."""
    planes = tuple(
        plane
        for plane in _MARKS
        if any(_plane(item) == plane and _is_marked(item) for item in items)
    )
    if not planes:
        raise DocumentError("No case has fundus, isthmus, exocervix and thickness, or a width.")
    widths = (
        tuple(max(4, round(each * recipe.width)) for each in _VGG_WIDTHS)
        if recipe.family == "vgg"
        else (64, 48, 32, 16)
    )
    return Architecture(
        recipe.encoder, widths, ("box", *KEY_POINTS), planes, (recipe.side,) * 2, recipe.family
    )


class Vgg(nn.Module):
    """Five blocks, and one instance's numbers. Batch normalisation is ours: it lets the network train from nothing."""

    def __init__(self, depths: tuple[int, ...], architecture: Architecture, outputs: int) -> None:
        super().__init__()
        self.architecture = architecture
        widths, cells = architecture.decoder_channels, (architecture.input_size[0] // 32) ** 2
        self.blocks = make_layers(
            [
                n
                for width, depth in zip(widths, depths, strict=True)
                for n in (*[width] * depth, "M")
            ],
            True,
        )
        self.head = nn.Linear(widths[-1] * cells, outputs)
        nn.init.zeros_(self.head.weight)

    def forward(self, image: Tensor) -> tuple[Tensor]:
        features = self.blocks((image / 127.5 - 1).expand(-1, 3, -1, -1))
        with torch.autocast(image.device.type, enabled=False):
            return (0.5 + 0.1 * self.head(features.float().flatten(1)),)


class VggPair(nn.Module):
    """VGG-16 for the box, and VGG-11 for the points. They share a file, and each runs alone."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = architecture
        self.box = Vgg((2, 2, 3, 3, 3), architecture, 4 + len(architecture.scores))
        self.points = Vgg((1, 1, 2, 2, 2), architecture, 2 * len(KEY_POINTS))

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        box = self.box(image)[0]
        return torch.cat([box[:, :4], _as_logits(box[:, 4:])], 1), self.points(image)[0]


def _as_logits(values: Tensor) -> Tensor:
    return (values - 0.5) * 10


def relabelled(points: Floats, by_place: bool) -> Floats:
    """After a flip or a turn, name each ruler's ends again.

    The paper's first end is the top-left one, of the length too. Ours keeps the fundus, and starts the thickness on
    the same side of the body's axis, which doesn't jump as the uterus turns.
    """
    points = points.copy()
    for pair in ([0, 2], [3, 4], [5, 6]) if by_place else ([5, 6],):
        if (points[pair[0]] - points[pair[1]]) @ (1, by_place) > 0:
            points[pair] = points[pair[::-1]]
    (x, y), (across_x, across_y) = points[0] - points[1], points[3] - points[4]
    if not by_place and x * across_y - y * across_x > 0:
        points[[3, 4]] = points[[4, 3]]
    return points


class UterusTeacher(Teacher):
    def __init__(
        self,
        dataset: Dataset,
        items: Sequence[Item],
        recipe: Recipe,
        architecture: Architecture,
        look: Look,
    ) -> None:
        self.recipe, self.architecture, self.look = recipe, architecture, look

        def load(item: Item) -> tuple[Pixels, Floats, str]:
            frame, shapes = squared(dataset, item, 640)
            points = np.full((len(KEY_POINTS), 2), np.nan)
            if shapes:
                points[OF_PLANE[_plane(item)]] = np.vstack(
                    [shapes[name].array for name in _MARKS[_plane(item)]]
                )
            return frame, points, _plane(item)

        # The paper balances its batches between the classes.
        marked = [
            [each for each in items if _is_marked(each) and _plane(each) == plane]
            for plane in _MARKS
        ]
        self.marked = [Lazy(each, load) for each in marked if each] or [
            Lazy((), load, needs="fundus")
        ]
        self.unmarked = [
            Lazy(each, load) for each in [[item for item in items if not item.shapes]] if each
        ]

    def example(self, rng: Generator) -> Example:
        close = self.look == "points" or (self.look == "both" and rng.random() < 0.6)
        pools = self.marked + self.unmarked * (not close)
        pool = pools[int(rng.integers(len(pools)))]
        frame, points, plane = pool[int(rng.integers(len(pool)))]
        known, size, papers = (
            ~np.isnan(points[:, 0]),
            self.architecture.input_size,
            self.recipe.family == "vgg",
        )
        view = View.fitting((0, 0, frame.shape[1] - 1, frame.shape[0] - 1), size)
        if close:
            view = View.fitting(bounds(points[known]), size).warped(np.eye(2) * CROP)
        step = self.recipe.rotation_step
        angle = np.radians(step * rng.integers(round(360 / step))) if step else 0
        turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
        if not papers:
            turn = turn @ augment.jitter(rng, 20, 1.1) * augment.log_uniform(rng, 0.78, 1.3)
        flips = rng.random(2) < (0.5 * self.recipe.flips or (0.5 * (plane == "axial"), 0))
        view = view.warped(turn, rng.uniform(-0.1, 0.1, 2) * size).mirrored(*flips)
        image = view.sample(frame)
        seen = relabelled(view.from_frame(points), by_place=papers)
        x0, y0, x1, y1 = bounds(seen[known]) if known.any() else (0, 0, 1, 1)
        return {
            "image": _other_look(rng, image, reverses=papers) if close or not papers else image,
            "box": np.array([(x0 + x1) / 2, (y0 + y1) / 2, max(x1 - x0, y1 - y0)]),
            "points": np.nan_to_num(seen),
            "known": np.array([known.any() and not close, *(known * close)], float),
            "planes": np.array(
                [known.any() and plane == each for each in self.architecture.scores], float
            ),
            "whole": np.array([not close], float),
        }

    def loss(self, maps: Tensor, scores: Tensor, batch: dict[str, Tensor]) -> Tensor:
        side, known, box = self.architecture.input_size[0], batch["known"], batch["box"]
        if self.look == "points":
            each = (maps.view(len(maps), -1, 2) - (batch["points"] + 0.5) / side).abs().sum(2)
            return (each * known[:, 1:]).sum() / known.sum()
        if self.look == "box":
            wanted = torch.cat([box[:, :2] + 0.5, box[:, 2:], box[:, 2:]], 1) / side
            placed, scores = (
                (maps[:, :4] - wanted).abs().sum(1, keepdim=True),
                _as_logits(maps[:, 4:]),
            )
            known = known[:, :1]
        else:
            centres = torch.cat([box[:, None, :2], batch["points"]], 1)
            spreads = torch.cat(
                [BLOB * box[:, 2:], torch.full_like(known[:, 1:], _POINT_SPREAD_PX)], 1
            ).clamp(min=1)
            cells = (torch.arange(maps.shape[-1], device=maps.device) + 0.5) * side / maps.shape[
                -1
            ] - 0.5
            x, y = (
                -(((cells - centres[..., axis, None]) / spreads[..., None]) ** 2) / 2
                for axis in (0, 1)
            )
            wanted = (y[..., None] + x[..., None, :]).flatten(2).log_softmax(2)
            placed = (wanted.exp() * (wanted - maps.flatten(2).log_softmax(2))).sum(2)
        observable = F.binary_cross_entropy_with_logits(
            scores, 0.01 + 0.98 * batch["planes"], batch["whole"]
        )
        return (placed * known).sum() / known.sum().clamp(min=1) + (
            0.2 if self.look == "box" else 1
        ) * observable


def _other_look(rng: Generator, image: Pixels, reverses: bool) -> Pixels:
    """The paper's changes: brightness, contrast, blur, noise, and reversed greys."""
    grey = (image.astype(np.float32) - 128) * rng.uniform(0.7, 1.3) + 128 + rng.uniform(-25, 25)
    if rng.random() < 0.3:
        grey = np.asarray(cv2.GaussianBlur(grey, (0, 0), rng.uniform(0.4, 1.5)), np.float32)
    if rng.random() < 0.3:
        grey += rng.standard_normal(image.shape, np.float32) * rng.uniform(2, 12)
    return np.asarray(
        np.clip(255 - grey if reverses and rng.random() < 0.2 else grey, 0, 255), np.uint8
    )
