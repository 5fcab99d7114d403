"""The uterus's models: the paper's box and key point networks, and a light one with heat maps.

None ships. Every chance and range was chosen by hand.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor

from obgyn.datasets.dataset import Dataset, Item
from obgyn.errors import DocumentError, ModelError
from obgyn.geometry.shapes import Floats, Pixels, bounds
from obgyn.geometry.views import View
from obgyn.models.card import Architecture, Card, read_card
from obgyn.models.families import Output
from obgyn.models.recipes import Recipe
from obgyn.tasks.uterus.parts import (
    AXIAL,
    KEY_POINTS,
    POINTS,
    SAGITTAL,
    THICKNESS,
    WIDTH,
    UterusOptions,
)
from obgyn.tasks.uterus.proposer import UterusProposer
from obgyn.tasks.uterus.trained import BLOB, CROP, OF_PLANE
from obgyn.training.draws import any_of, happens
from obgyn.training.examples import Example, TrainingSet
from obgyn.training.losses import weighted_mean
from obgyn.training.networks.compact import HALF_SIZE_DECODER
from obgyn.training.networks.vgg import VggPair, vgg_widths
from obgyn.training.pictures import Labels, OnDemand, read_item, whole_area
from obgyn.training.runs import Run
from obgyn.training.targets.base import Encoded, Head
from obgyn.training.targets.classes import ClassTarget
from obgyn.training.targets.points import PointsTarget
from obgyn.training.transforms.base import Compose, Sometimes
from obgyn.training.transforms.greys import Blur, Brightness, Contrast, Invert, Noise, restyled
from obgyn.training.transforms.spatial import (
    Mirror,
    ShiftWithin,
    Stretch,
    Turn,
    TurnBySteps,
    Zoom,
    zoomed_out,
)

_MARKS: dict[str, tuple[str, ...]] = {SAGITTAL: (*POINTS, THICKNESS), AXIAL: (WIDTH,)}
_FUNDUS, _ISTHMUS = 0, 1
_LENGTH_ENDS, _THICKNESS_ENDS, _WIDTH_ENDS = [0, 2], [3, 4], [5, 6]
"""Indices into `KEY_POINTS`."""

_LONGEST_SIDE_PX = 640
_POINT_SPREAD_PX = 3.0
_LEAST_SPREAD_PX = 1.0
_CROP_CHANCE = 0.6
"""How often the heat-map network is shown a crop, and not the whole slice."""
_BOX_CLASS_WEIGHT = 0.2

_SHIFT = ShiftWithin(share=0.1)
_JITTER = Compose(Zoom(0.78, 1.3), Turn(degrees=20), Stretch(1.1))
_LOOK = Compose(
    Contrast(factor=(0.7, 1.3)),
    Brightness(offset=(-0.1, 0.1)),
    Sometimes(0.3, Blur()),
    Sometimes(0.3, Noise(spread=(0.008, 0.047))),
)
_PAPER_LOOK = Compose(_LOOK, Sometimes(0.2, Invert()))
"""The paper changes brightness, contrast, blur and noise, and reverses the greys."""


def fit_uterus(run: Run) -> Card:
    """Train either kind of model, write it, and return its card."""
    architecture = architecture_of(run.recipe, run.items)
    is_paper = architecture.traits.output is Output.COORDINATES
    can_start = run.start is None or (
        architecture.is_compact and read_card(run.start).architecture == architecture
    )
    if not (is_paper or architecture.is_compact) or not can_start:
        raise ModelError(
            "The uterus takes its own two recipes, "
            "and goes on only from a heat-map model like this one."
        )
    examples = partial(UterusSet, run.dataset, run.recipe, architecture)
    if not is_paper:
        network = run.first_network(architecture)
        return run.save(run.train(network, partial(examples, Stage.BOTH)))
    pair = VggPair(architecture)
    box_run = replace(run, folder=run.folder / "box")
    pair.box = box_run.train(pair.box, partial(examples, Stage.BOX))
    pair.points = run.train(pair.points, partial(examples, Stage.POINTS))
    return run.save(pair)


def architecture_of(recipe: Recipe, items: Sequence[Item]) -> Architecture:
    """The recipe's network. It has a score only for a plane that it is shown."""
    planes = tuple(plane for plane in _MARKS if _marked_on(plane, items))
    if not planes:
        raise DocumentError("No case has fundus, isthmus, exocervix and thickness, or a width.")
    widths: tuple[int, ...] = HALF_SIZE_DECODER
    if recipe.traits.output is Output.COORDINATES:
        widths = vgg_widths(recipe.width)
    maps = UterusProposer.maps
    return Architecture(recipe.encoder, widths, maps, planes, recipe.input_size, recipe.family)


def relabelled(points: Floats, by_place: bool) -> Floats:
    """After a flip or a turn, name each ruler's ends again.

    By place, as in the paper, the first end is the top-left one, of the length too. Ours keeps the
    fundus, and starts the thickness on one side of the body's axis, so it doesn't jump in a turn.
    """
    points = points.copy()
    if by_place:
        for ends in (_LENGTH_ENDS, _THICKNESS_ENDS, _WIDTH_ENDS):
            first, second = points[ends]
            if first.sum() > second.sum():
                points[ends] = second, first
        return points
    first, second = points[_WIDTH_ENDS]
    if first[0] > second[0]:
        points[_WIDTH_ENDS] = second, first
    first, second = points[_THICKNESS_ENDS]
    axis = points[_FUNDUS] - points[_ISTHMUS]
    across = first - second
    if axis[0] * across[1] > axis[1] * across[0]:
        points[_THICKNESS_ENDS] = second, first
    return points


class Stage(Enum):
    """What a network is trained to find."""

    BOX = auto()
    """The paper's first network, on the whole slice."""
    POINTS = auto()
    """The paper's second network, on a crop."""
    BOTH = auto()
    """The heat-map network, on either."""


@dataclass(frozen=True)
class _Coordinates(Head):
    """Groups of coordinates, each of which counts by the sum of its absolute errors."""

    def loss(self, logits: Tensor, values: Tensor, weights: Tensor) -> Tensor:
        return weighted_mean((logits.view_as(values) - values).abs().sum(2), weights)


_BOX_COORDINATES = _Coordinates("box", ("x", "y", "width", "height"))
_POINT_COORDINATES = _Coordinates(
    "points", tuple(f"{name} {axis}" for name in KEY_POINTS for axis in "xy")
)
_HEAT_MAPS = PointsTarget("heat maps", UterusProposer.maps)


class _Slice(NamedTuple):
    frame: Pixels
    plane: str
    points: Floats
    """In the order of `KEY_POINTS`, and NaN where the slice has none."""


class UterusSet(TrainingSet):
    """Marked slices of each plane and slices without the uterus, whole or cropped."""

    def __init__(
        self,
        dataset: Dataset,
        recipe: Recipe,
        architecture: Architecture,
        stage: Stage,
        items: Sequence[Item],
    ) -> None:
        self.recipe = recipe
        self.architecture = architecture
        self.stage = stage
        self.planes = ClassTarget("planes", architecture.scores)
        heads_by_stage: dict[Stage, Sequence[Head]] = {
            Stage.BOX: (_BOX_COORDINATES, replace(self.planes, weight=_BOX_CLASS_WEIGHT)),
            Stage.POINTS: (_POINT_COORDINATES,),
            Stage.BOTH: (_HEAT_MAPS, self.planes),
        }
        self.heads = heads_by_stage[stage]

        # Each pool is drawn from equally often, as the paper balances its batches between classes.
        read = partial(_read_slice, dataset)
        self.marked_pools = []
        for plane in _MARKS:
            if marked := _marked_on(plane, items):
                self.marked_pools.append(OnDemand(marked, read))
        if not self.marked_pools:
            raise DocumentError("Too few cases have a shape named fundus to train on.")
        self.all_pools = list(self.marked_pools)
        unmarked = [item for item in items if not item.shapes]
        if unmarked:
            self.all_pools.append(OnDemand(unmarked, read))

    def draw(self, rng: Generator) -> Example:
        """A whole slice, which teaches the box and the plane, or a crop, which teaches points."""
        is_paper = self.stage is not Stage.BOTH
        is_crop = self.stage is Stage.POINTS or (not is_paper and happens(rng, _CROP_CHANCE))
        pools = self.marked_pools if is_crop else self.all_pools
        source = any_of(rng, any_of(rng, pools))
        view = self._view(source, is_crop, rng)
        image = view.sample(source.frame)
        if self.stage is not Stage.BOX:
            image = restyled(image, _PAPER_LOOK if is_paper else _LOOK, rng)
        points = relabelled(view.from_frame(source.points), by_place=is_paper)

        wanted = self._encode_places(points, is_crop)
        classes = {}
        if not is_crop:
            classes = dict.fromkeys(self.planes.channels, False)
            classes[source.plane] = bool(_is_known(points).any())
        wanted[self.planes.name] = self.planes.encode(Labels(classes=classes), view, view.size)
        return Example(image, wanted)

    def _view(self, source: _Slice, is_crop: bool, rng: Generator) -> View:
        size = self.architecture.input_size
        view = View.fitting(whole_area(source.frame), size)
        if is_crop:
            around_points = bounds(source.points[_is_known(source.points)])
            view = zoomed_out(View.fitting(around_points, size), CROP)
        view = _SHIFT(view, rng)
        if self.stage is Stage.BOTH:
            view = _JITTER(view, rng)
        view = TurnBySteps(self.recipe.rotation_step)(view, rng)
        if self.recipe.flips:
            return Mirror(left_right=0.5, up_down=0.5)(view, rng)
        if source.plane == AXIAL:
            return Mirror(left_right=0.5)(view, rng)
        return view

    def _encode_places(self, points: Floats, is_crop: bool) -> dict[str, Encoded]:
        """The square around the points, and the points, which are in input pixels."""
        is_known = _is_known(points)
        centre: Floats = np.zeros(2)
        side_px = 1.0
        if is_known.any():
            low, high = np.reshape(bounds(points[is_known]), (2, 2))
            centre = (low + high) / 2
            side_px = (high - low).max()
        points = np.nan_to_num(points)
        box_weight = float(is_known.any() and not is_crop)
        point_weights = is_known & is_crop

        input_px = self.architecture.input_size[0]
        if self.stage is Stage.BOX:
            box = np.array([*(centre + 0.5), side_px, side_px]) / input_px
            return {_BOX_COORDINATES.name: Encoded.of([box], [box_weight])}
        if self.stage is Stage.POINTS:
            return {_POINT_COORDINATES.name: Encoded.of((points + 0.5) / input_px, point_weights)}
        stride = input_px / self.architecture.map_size[0]
        cells = (np.vstack([centre, points]) + 0.5) / stride - 0.5
        spreads_px = np.full(len(cells), _POINT_SPREAD_PX)
        spreads_px[0] = max(BLOB * side_px, _LEAST_SPREAD_PX)
        blobs = np.column_stack([cells, spreads_px / stride])
        return {_HEAT_MAPS.name: Encoded.of(blobs, [box_weight, *point_weights])}


def _is_known(points: Floats) -> NDArray[np.bool_]:
    return np.asarray(~np.isnan(points[:, 0]))


def _plane_of(item: Item) -> str:
    return UterusOptions.of(item.options).plane


def _marked_on(plane: str, items: Sequence[Item]) -> list[Item]:
    """The items of a plane that have all of its marks."""
    marks = set(_MARKS[plane])
    return [item for item in items if _plane_of(item) == plane and marks <= item.shapes.keys()]


def _read_slice(dataset: Dataset, item: Item) -> _Slice:
    picture = read_item(dataset, item, _LONGEST_SIDE_PX)
    plane = _plane_of(item)
    points = np.full((len(KEY_POINTS), 2), np.nan)
    if picture.shapes:
        points[OF_PLANE[plane]] = np.vstack([picture.shapes[name].array for name in _MARKS[plane]])
    return _Slice(picture.frame, plane, points)
