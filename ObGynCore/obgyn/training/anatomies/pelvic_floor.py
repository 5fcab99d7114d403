"""The pelvic floor model learns eight organs on an upright frame, and the frame's orientation.

Every chance and range was chosen by hand.
"""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np
from numpy.random import Generator

from obgyn.datasets.dataset import Dataset, Item
from obgyn.geometry.shapes import Outline, Pixels, bounds
from obgyn.geometry.views import View
from obgyn.models.recipes import Schedule
from obgyn.scans.area import scan_area
from obgyn.tasks.pelvic_floor.finder import Survey
from obgyn.tasks.pelvic_floor.parts import ORGANS, UPRIGHT, PelvicFloorOptions
from obgyn.tasks.pelvic_floor.proposer import PelvicFloorProposer
from obgyn.training import sources
from obgyn.training.anatomies.pelvic_landmarks import (
    LANDMARKS,
    OrganTarget,
    is_partial,
    taught_shapes,
)
from obgyn.training.cavities import with_cavity
from obgyn.training.draws import any_of, happens
from obgyn.training.examples import Example, architecture_for
from obgyn.training.losses import SoftDiceLoss
from obgyn.training.networks.compact import SHIPPED_ENCODER
from obgyn.training.pictures import Labels, OnDemand, Picture, items_with, read_frame, read_pictures
from obgyn.training.shipped import ShippedSet
from obgyn.training.targets.base import Encoded
from obgyn.training.targets.classes import ClassTarget
from obgyn.training.transforms.base import Compose, Sometimes
from obgyn.training.transforms.greys import restyled
from obgyn.training.transforms.prolapse import Prolapse
from obgyn.training.transforms.screen import ScreenClutter
from obgyn.training.transforms.spatial import Bend, Shift, Stretch, Turn, Zoom, zoomed_out
from obgyn.training.transforms.ultrasound import CutEdge, OtherScanner

_SITE_FRAME_SIZE = (200, 160)
_SITE_FRAME_SCALE = 1.15
"""A site's frames are shrunk to about the public ones' size, with a margin for wider views."""
_OTHER_ANATOMY_CHANCE = 0.1
_CERVIX_REPEATS = 3
_CAVITY_CHANCE = 0.35
_DEEP_TISSUE_CHANCE = 0.3
_DEEP_TISSUE = ((0.25, 0.5), (0.75, 0.92))
"""The corners of a part of a frame that holds no landmark, as shares of its size."""
_TURNED_CHANCE = 0.1
_BLEND_CHANCE = 0.5
_BLEND_SHARE = (0.1, 0.5)
_BORROWED_FAN_CHANCE = 0.5
_BORROWED_FAN_SCALE = 0.8
_BRIGHTEST_BLACK = 3
"""A frame's pixels that are no brighter lie outside its fan."""

_PELVIC, _MIRRORED, _UPSIDE_DOWN = PelvicFloorProposer.scores
_ORGANS = OrganTarget(
    "organs",
    PelvicFloorProposer.maps,
    mask_labels={organ: label for label, organ in enumerate(ORGANS, 1)},
    criterion=SoftDiceLoss(cross_entropy_weight=0.5),
)
_CLASSES = ClassTarget("view", PelvicFloorProposer.scores, weight=0.5)
_TURNS = ((True, False), (False, True), (True, True))
"""Each way of not being upright: whether it is mirrored, and whether it is upside down."""

_PROLAPSE = Sometimes(0.35, Prolapse())
_PLACEMENT = Compose(Shift(spread_px=5), Zoom(0.75, 1.25), Turn(degrees=18), Stretch(1.18))
_BEND = Bend(size_px=(0, 6), cells=(5, 4))
_LOOK = Compose(
    Sometimes(0.5, OtherScanner(strength=0.9), otherwise=OtherScanner(strength=0.3)),
    Sometimes(0.15, CutEdge(deepest_share=0.2)),
    Sometimes(0.3, ScreenClutter()),
)


def upright_view(frame: Pixels, item: Item, size: tuple[int, int]) -> View:
    """The view in which the finder shows a network an item's frame."""
    orientation = PelvicFloorOptions.of(item.options).orientation or UPRIGHT
    return Survey(scan_area(frame), item.pixel, orientation).view(size)


class PelvicFloorSet(ShippedSet):
    """Outlined frames, prolapsed, bent and blended; the same turned over; and other anatomy."""

    task = "pelvic-floor"
    release = "2"
    heads = (_ORGANS, _CLASSES)
    architecture = architecture_for(heads, SHIPPED_ENCODER, (96, 64, 32, 16), (160, 128))
    schedule = Schedule(steps=4500)
    training_data = (
        f"{sources.PELVIC_FLOOR}. Frames of 167 x 118 pixels and their sonographers' outlines, "
        "both recovered by a model from the authors' published figures; "
        "the outlines to a Dice of about 0.98",
        "The same frames, warped to simulate descents of bladder, uterus and rectum",
        f"{sources.HC18} (as other anatomy)",
        f"{sources.FETAL_PLANES} (as other anatomy)",
        f"{sources.NUCHAL} (as other anatomy)",
        "Simulated fluid spaces set into those pictures (as other anatomy)",
    )
    limits = (
        "It learned from single small frames of one hospital's scanner, "
        "and has not been tested on a real clip.",
        "Women with earlier pelvic floor surgery or dysfunction were left out of its data, "
        "so it has seen only simulated prolapse, and real prolapse is untested.",
        "Two outlinings of one recording agree at a Dice of only 0.78.",
    )

    def __init__(self, frames: Sequence[Picture], others: Sequence[Picture] = ()) -> None:
        """Without `others`, it has only upright frames."""
        self.frames = frames
        self.others = others

    @classmethod
    def public(cls, data: Path) -> Self:
        """The set of the `train` splits under the folder of public data."""
        frames = []
        for path, outlines in sources.pelvic_outlines(data, "train").items():
            shapes = {organ: Outline.of(points) for organ, points in outlines.items()}
            frames.append(Picture.of(sources.grey(path), shapes))
        others = sources.fetal_planes(data, "train", "head", "abdomen", "femur", "thorax")
        # These are the only transvaginal scans, and few.
        others += _CERVIX_REPEATS * sources.fetal_planes(data, "train", "cervix")
        others += sources.nuchal_planes(data, "train")[::8]
        others += sources.hc18_paths(data, "train")[::5]
        return cls(frames, read_pictures(others))

    @classmethod
    def of(cls, dataset: Dataset, items: Sequence[Item]) -> Self:
        """The set of a site's frames that have an organ outlined, or a landmark placed."""

        def read(item: Item) -> Picture:
            frame = read_frame(dataset, item)
            view = zoomed_out(upright_view(frame, item, _SITE_FRAME_SIZE), _SITE_FRAME_SCALE)
            shapes = taught_shapes(item, dataset)
            return Picture.seen_through(view, frame, shapes).with_scan_area()

        return cls(OnDemand(items_with(items, *ORGANS, *LANDMARKS), read))

    def draw(self, rng: Generator) -> Example:
        """Most often an upright frame, or a blend of two."""
        mirrored = upside_down = False
        if self.others and happens(rng, _TURNED_CHANCE):
            mirrored, upside_down = any_of(rng, _TURNS)
        if self.others and happens(rng, _OTHER_ANATOMY_CHANCE):
            return self._other_anatomy(mirrored, upside_down, rng)
        example = self._frame(mirrored, upside_down, rng)
        if mirrored or upside_down or not happens(rng, _BLEND_CHANCE):
            return example
        # The frames are of a few dozen women. Blending keeps each from being learned by heart.
        return _blended(example, self._frame(False, False, rng), rng.uniform(*_BLEND_SHARE))

    def _frame(self, mirrored: bool, upside_down: bool, rng: Generator) -> Example:
        picture = any_of(rng, self.frames)
        if not is_partial(picture.shapes):
            picture = _PROLAPSE(picture, rng)
        view = _BEND(self._placed(picture, rng).mirrored(mirrored, upside_down), rng)
        classes = {_PELVIC: True, _MIRRORED: mirrored, _UPSIDE_DOWN: upside_down}
        labels = Labels(picture.shapes, classes)
        if mirrored or upside_down:
            labels = Labels(classes=classes, trust={_ORGANS.name: 0})
        return self.example(restyled(view.sample(picture.frame), _LOOK, rng), labels, view)

    def _other_anatomy(self, mirrored: bool, upside_down: bool, rng: Generator) -> Example:
        picture = any_of(rng, self.others)
        if happens(rng, _CAVITY_CHANCE):
            # A cystocele is a round pool of fluid, and so is many a cyst.
            if happens(rng, _DEEP_TISSUE_CHANCE):
                picture = _deep_tissue(any_of(rng, self.frames))
            picture = with_cavity(picture, rng).picture
        if happens(rng, _BORROWED_FAN_CHANCE):
            # Without this, the shape of the fan alone would tell the pelvic floor from the rest.
            picture = _in_fan_of(any_of(rng, self.frames), picture)
        view = self._placed(picture, rng).mirrored(mirrored, upside_down)
        labels = Labels(classes={_PELVIC: False}, trust={_ORGANS.name: 0})
        return self.example(restyled(view.sample(picture.frame), _LOOK, rng), labels, view)

    def _placed(self, picture: Picture, rng: Generator) -> View:
        return _PLACEMENT(View.fitting(picture.area, self.architecture.input_size), rng)


def _deep_tissue(picture: Picture) -> Picture:
    """It has the grain of the pelvic floor's scanner, and none of the anatomy."""
    corners = np.multiply(_DEEP_TISSUE, picture.frame.shape[::-1])
    return Picture(picture.frame, bounds(corners))


def _in_fan_of(fan: Picture, picture: Picture) -> Picture:
    view = zoomed_out(View.fitting(picture.area, fan.frame.shape[::-1]), _BORROWED_FAN_SCALE)
    return Picture(view.sample(picture.frame) * (fan.frame > _BRIGHTEST_BLACK), fan.area)


def _blended(example: Example, other: Example, share: float) -> Example:
    """Mixup (Zhang et al. 2018) of two upright frames."""
    image = (1 - share) * example.image + share * other.image
    organs = example.wanted[_ORGANS.name]
    values = (1 - share) * organs.values + share * other.wanted[_ORGANS.name].values
    wanted = {**example.wanted, _ORGANS.name: Encoded.of(values, organs.weights)}
    return Example(image.astype(np.uint8), wanted)
