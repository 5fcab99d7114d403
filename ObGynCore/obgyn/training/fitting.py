"""One recipe on one set of cases, to an ONNX file and its card."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

import torch

from obgyn.datasets.dataset import Dataset, Item
from obgyn.datasets.splits import for_stopping
from obgyn.errors import ModelError
from obgyn.files import replacing
from obgyn.models import library
from obgyn.models.card import Card, read_card, write_card
from obgyn.models.recipes import Recipe
from obgyn.tasks.registry import TASKS
from obgyn.training import uterus
from obgyn.training.network import Network
from obgyn.training.onnx_files import load_network, save_onnx
from obgyn.training.paper_networks import PaperNetwork
from obgyn.training.paper_teacher import PaperTeacher, architecture_of
from obgyn.training.shipped import TEACHERS
from obgyn.training.trainer import Net, train

MODEL, CHECKPOINT = "model.onnx", "checkpoint.pt"


@dataclass(frozen=True)
class Fitting:
    dataset: Dataset
    recipe: Recipe
    name: str
    seed: int = 0
    start: Path | None = None
    """The model to fine-tune, instead of the shipped one."""

    def fit(self, items: Sequence[Item], folder: Path) -> Path:
        torch.manual_seed(self.seed)
        path = folder / MODEL
        task, compact = TASKS[self.dataset.task], self.recipe.family == "compact"
        if task.key_points:
            card = self._key_points(items, path)
        elif not (task.takes_others or (compact and self.recipe.frozen_encoder)):
            raise ModelError(f"The task {task.name} can only be fine-tuned with a frozen encoder.")
        else:
            card = self._fine_tune(items, path) if compact else self._from_nothing(items, path)
        own = f"{len(items)} cases of {len({item.patient for item in items})} patients. {self.dataset.credit}"
        card = replace(
            card,
            name=self.name,
            release=date.today().isoformat(),
            command=f"obgyn train {card.task} DATASET --recipe {self.recipe.name} --seed {self.seed}",
            training_data=(own, *card.training_data),
            patients=tuple(sorted({*card.patients, *(item.patient for item in items)})),
            evidence=Card.evidence,
            results={},
            rival_sha256="",
            rival_results={},
        )
        write_card(card, path)
        return path

    def _fine_tune(self, items: Sequence[Item], path: Path) -> Card:
        start, frozen = self.start or library.shipped(self.dataset.task), self.recipe.frozen_encoder
        card, teacher = read_card(start), TEACHERS[self.dataset.task]
        if card.architecture != teacher.architecture:
            raise ModelError(
                f"{start.name} doesn't descend from the shipped model, so this recipe can't go on from it."
            )
        network = load_network(start)
        network.encoder.requires_grad_(not frozen)
        network.scores.requires_grad_(not teacher.keeps_scores)
        fitted, stopping = (
            teacher.of(self.dataset, part) for part in for_stopping(items, self.seed)
        )
        network = train(
            fitted, network, path.with_name(CHECKPOINT), self.recipe, self.seed, stopping, True
        )
        return replace(
            card,
            sha256=save_onnx(network, path),
            refuses=card.refuses and frozen and teacher.keeps_scores,
            limits=tuple(
                f"Before fine-tuning: {limit.removeprefix('Before fine-tuning: ')}"
                for limit in card.limits
            ),
        )

    def _key_points(self, items: Sequence[Item], path: Path) -> Card:
        recipe, earlier = self.recipe, read_card(self.start) if self.start else None
        architecture = uterus.architecture_of(recipe, items)
        if recipe.family not in ("compact", "vgg") or (
            earlier and (earlier.architecture != architecture or recipe.family == "vgg")
        ):
            raise ModelError(
                "The uterus takes its own two recipes, and goes on only from a heat-map model like this one."
            )

        def trained(network: Net, look: uterus.Look, checkpoint: Path) -> Net:
            parts = for_stopping(items, self.seed)
            fitted, stopping = (
                uterus.UterusTeacher(self.dataset, part, recipe, architecture, look)
                for part in parts
            )
            return train(fitted, network, checkpoint, recipe, self.seed, stopping)

        if recipe.family == "vgg":
            pair = uterus.VggPair(architecture)
            pair.box = trained(pair.box, "box", path.parent / "box" / CHECKPOINT)
            pair.points = trained(pair.points, "points", path.with_name(CHECKPOINT))
            sha256 = save_onnx(pair, path)
        else:
            network = (
                load_network(self.start) if self.start else Network(architecture, recipe.pretrained)
            )
            sha256 = save_onnx(trained(network, "both", path.with_name(CHECKPOINT)), path)
        card = earlier or Card("", "", "uterus", architecture, "", "", self._encoder_credit())
        return replace(card, sha256=sha256)

    def _encoder_credit(self) -> tuple[str, ...]:
        return (f"Encoder: ImageNet weights of {self.recipe.encoder}",) * bool(
            self.recipe.encoder and self.recipe.pretrained
        )

    def _from_nothing(self, items: Sequence[Item], path: Path) -> Card:
        dataset, recipe = self.dataset, self.recipe
        architecture = architecture_of(dataset.task, recipe)
        if recipe.family == "forest":
            from obgyn.training.forest import fit_forest

            content = fit_forest(dataset, items, recipe, self.seed)
            with replacing(path) as draft:
                draft.write_bytes(content)
            sha256 = hashlib.sha256(content).hexdigest()
        else:
            fitted, stopping = (
                PaperTeacher(dataset, part, recipe) for part in for_stopping(items, self.seed)
            )
            network = PaperNetwork(architecture, recipe.pretrained)
            sha256 = save_onnx(
                train(fitted, network, path.with_name(CHECKPOINT), recipe, self.seed, stopping),
                path,
            )
        limits = ("It can't tell other anatomy. The shipped model does that for it.",)
        return Card(
            "",
            "",
            dataset.task,
            architecture,
            sha256,
            "",
            self._encoder_credit(),
            limits=limits,
            refuses=False,
        )
