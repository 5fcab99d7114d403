"""`obgyn train`: each recipe on the same folds and the same held-back cases, beside the model in use."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2

from obgyn.datasets.dataset import Dataset, Item
from obgyn.datasets.splits import folds, for_stopping
from obgyn.errors import ObGynError
from obgyn.evaluation.comparison import Comparison, rival, unseen
from obgyn.evaluation.report import write_evaluation
from obgyn.evaluation.scores import Evaluation, evaluate
from obgyn.files import safe_name, write_text
from obgyn.models import library
from obgyn.models.card import write_card
from obgyn.models.recipes import Recipe
from obgyn.training.fitting import Fitting

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outcome:
    models: list[Path]
    held_back: Comparison
    cross_validated: Comparison | None


def run_experiment(
    dataset: Dataset,
    recipes: Sequence[Recipe],
    out: Path,
    seed: int = 0,
    start: Path | None = None,
    name: str = "",
) -> Outcome:
    """`dataset` has been checked for its task. A run that was stopped goes on where it was."""
    cv2.setNumThreads(1)
    task, current = dataset.task, library.in_use(dataset.task)
    others = [current, *filter(None, [start])]
    training, held_back = dataset.split("train"), unseen(dataset, dataset.split("val"), others)
    count = max(recipe.folds for recipe in recipes)
    pairs = (
        folds(unseen(dataset, [*training, *dataset.split("val")], others[1:]), count, seed)
        if count
        else []
    )
    for items in (training, *(pair[0] for pair in pairs)):
        for_stopping(items, seed)
    fittings = {}
    for recipe in recipes:
        own = (
            recipe.name
            if recipe.name.startswith(task.partition("-")[0])
            else f"{task}-{recipe.name}"
        )
        fitting = Fitting(dataset, recipe, name if name and len(recipes) == 1 else own, seed, start)
        fittings[_claim(out / safe_name(recipe.name), fitting, count)] = fitting
    before, models, finals, pooled = rival(dataset, held_back), [], [], []
    for folder, fitting in fittings.items():
        parts = []
        for number, (rest, own_cases) in enumerate(pairs, 1):
            log.info("%s, fold %d of %d", fitting.name, number, count)
            parts.append(evaluate(dataset, own_cases, fitting.fit(rest, folder / f"fold-{number}")))
        if parts:
            pooled.append(
                replace(parts[0], results=[result for part in parts for result in part.results])
            )
            write_evaluation(pooled[-1], folder / "cross-validation")
        log.info("%s, on %d cases", fitting.name, len(training))
        models.append(fitting.fit(training, folder))
        finals.append(_tested(dataset, held_back, models[-1], before))
    outcome = Outcome(
        models, Comparison.of([before, *finals]), Comparison.of(pooled) if pooled else None
    )
    outcome.held_back.write(out / "comparison.csv")
    if outcome.cross_validated:
        outcome.cross_validated.write(out / "cross-validation.csv")
    return outcome


def _claim(folder: Path, fitting: Fitting, fold_count: int) -> Path:
    """Never go on from, or write over, a run on other data or with other settings. Its time limit may change."""
    mark = fitting.dataset.fingerprint(
        [replace(fitting.recipe, folds=fold_count)], fitting.seed, fitting.start
    )
    path = folder / "run.txt"
    if path.exists() and path.read_bytes() != mark.encode():
        raise ObGynError(
            f"{folder} holds a run with other data or settings. Choose another folder with --out."
        )
    write_text(path, mark)
    return folder


def _tested(dataset: Dataset, held_back: list[Item], model: Path, before: Evaluation) -> Evaluation:
    found = evaluate(dataset, held_back, model)
    card = replace(
        found.card,
        evidence=f"tested on {len(held_back)} held-back scans",
        results=found.headline(),
        rival_sha256=before.card.sha256,
        rival_results=before.headline(),
    )
    write_card(card, model)
    write_evaluation(found := replace(found, card=card), model.parent)
    return found
