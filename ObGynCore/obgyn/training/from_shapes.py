"""Train a network from nothing but the shapes that a task declares."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from obgyn.datasets.dataset import Dataset, Item
from obgyn.datasets.splits import for_stopping
from obgyn.geometry.views import View
from obgyn.models.card import Architecture, Card
from obgyn.models.recipes import Recipe
from obgyn.tasks.part import Part
from obgyn.training.examples import PictureSet, architecture_for
from obgyn.training.losses import RECIPE_LOSSES
from obgyn.training.networks.base import TorchPredictor
from obgyn.training.networks.compact import HALF_SIZE_DECODER
from obgyn.training.networks.registry import build_network
from obgyn.training.onnx_files import save_onnx
from obgyn.training.pictures import Labels, OnDemand, Picture, WholeView, read_whole_scan
from obgyn.training.runs import Run
from obgyn.training.scoring import score_targets
from obgyn.training.targets.declared import mask_target, targets_of
from obgyn.training.transforms.base import Compose, Sometimes, Transform
from obgyn.training.transforms.spatial import (
    Bend,
    Mirror,
    ShiftWithin,
    Stretch,
    Turn,
    TurnBySteps,
    Zoom,
)
from obgyn.training.transforms.ultrasound import OtherScanner

log = logging.getLogger(__name__)

_BEND_SHARE = 1 / 40
_BEND_CELLS = (6, 6)
"""The size of a recipe's elastic bend, as a share of the input's side, and its grain. Ours."""
_OVERSAMPLING = 2
"""Pictures are kept at this many times the input's size, so that zooming in doesn't blur them."""
_JITTER = Compose(ShiftWithin(share=0.08), Zoom(0.85, 1.2), Turn(degrees=15), Stretch(1.05))
_LOOK = OtherScanner(strength=0.4)
"""Both mild, as nothing is known of the anatomy. Chosen by hand."""


def fit_declared(run: Run, parts: Sequence[Part], whole_view: WholeView) -> Card:
    """Train one network of our own family on every target that the parts give, and write it."""
    recipe = run.recipe
    targets = targets_of(parts)
    architecture = architecture_for(targets, recipe.encoder, HALF_SIZE_DECODER, recipe.input_size)
    placement = Compose(_JITTER, _recipe_placement(recipe))

    def read(item: Item) -> Picture:
        side = _OVERSAMPLING * recipe.side
        picture = read_whole_scan(run.dataset, whole_view, (side, side), item)
        shown = {name: name in picture.shapes for name in architecture.scores}
        return replace(picture, labels=Labels(picture.shapes, shown))

    def examples_of(items: Sequence[Item]) -> PictureSet:
        return PictureSet(OnDemand(items, read), targets, architecture, placement, _LOOK)

    network = run.train(run.first_network(architecture), examples_of)
    _, stopping = for_stopping(run.items, run.seed)
    figures = score_targets(TorchPredictor(network), targets, map(read, stopping))
    for title, figure in figures.items():
        log.info("On the patients kept for stopping, %s: %.3f", title, figure)
    return run.save(network)


def fit_paper_network(run: Run, parts: Sequence[Part], whole_view: WholeView) -> Card:
    """Train a paper's network on the whole scan against its mask, and write it."""
    recipe = run.recipe
    network = build_network(mask_architecture(parts, recipe), recipe.pretrained)
    examples_of = partial(paper_examples, run.dataset, recipe, parts, whole_view)
    sha256 = save_onnx(run.train(network, examples_of), run.model_path)
    return run.new_card(network.architecture, sha256)


def mask_architecture(parts: Sequence[Part], recipe: Recipe) -> Architecture:
    """The architecture of a paper's model, whose maps are those of the parts' mask."""
    targets = [mask_target(parts)]
    return architecture_for(targets, recipe.encoder, (), recipe.input_size, recipe.family)


def paper_examples(
    dataset: Dataset,
    recipe: Recipe,
    parts: Sequence[Part],
    whole_view: WholeView,
    items: Sequence[Item],
) -> PictureSet:
    """Examples as the papers draw them: the recipe's loss and augmentations, and no others."""
    pictures = OnDemand(items, partial(read_whole_scan, dataset, whole_view, recipe.input_size))
    target = replace(mask_target(parts), criterion=RECIPE_LOSSES[recipe.loss])
    architecture = mask_architecture(parts, recipe)
    return PictureSet(pictures, [target], architecture, _recipe_placement(recipe), Compose())


def _recipe_placement(recipe: Recipe) -> Transform[View]:
    transforms: list[Transform[View]] = [TurnBySteps(recipe.rotation_step)]
    if recipe.flips:
        transforms.append(Mirror(left_right=0.5, up_down=0.5))
    bend_px = _BEND_SHARE * recipe.side
    transforms.append(Sometimes(recipe.elastic, Bend((bend_px, bend_px), _BEND_CELLS)))
    return Compose(*transforms)
