"""Several models side by side, on the same cases."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from obgyn.datasets.dataset import Dataset, Item
from obgyn.errors import DocumentError
from obgyn.evaluation.scores import Evaluation, evaluate
from obgyn.models import assist, library
from obgyn.progress import Progress, ignore_progress
from obgyn.tables import write_table


def unseen(dataset: Dataset, items: Sequence[Item], models: Sequence[Path]) -> list[Item]:
    """The cases of patients whom none of the models learned from."""
    seen = {
        patient for model in models for patient in library.card_of(dataset.task, model).patients
    }
    kept = [item for item in items if item.patient not in seen]
    if not kept:
        raise DocumentError(
            "The models were trained on every one of these patients, so none can test them."
        )
    return kept


@dataclass(frozen=True)
class Comparison:
    names: Sequence[str]
    figures: Sequence[Mapping[str, float]]

    @classmethod
    def of(cls, evaluations: Sequence[Evaluation]) -> Comparison:
        return cls(
            [each.card.name for each in evaluations], [each.headline() for each in evaluations]
        )

    def rows(self) -> list[list[str]]:
        titles = dict.fromkeys(title for own in self.figures for title in own)
        body = [
            [t, *(f"{round(own[t], 3):g}" if t in own else "–" for own in self.figures)]
            for t in titles
        ]
        return [["", *self.names], *body]

    def text(self) -> str:
        widths = [max(map(len, column)) for column in zip(*self.rows(), strict=True)]
        return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in self.rows())

    def write(self, path: Path) -> None:
        header, *columns = zip(*self.rows(), strict=True)
        names = ["model", *header[1:]]
        write_table(path, names, (dict(zip(names, column, strict=True)) for column in columns))


def compare(dataset: Dataset, model: Path, progress: Progress = ignore_progress) -> Comparison:
    """The model in use, then `model`, on the held-back cases of a checked dataset."""
    current = library.in_use(dataset.task)
    items = unseen(dataset, dataset.split("val"), [current, model])
    before = rival(dataset, items, lambda share: progress(share / 2))
    return Comparison.of(
        [before, evaluate(dataset, items, model, lambda share: progress(0.5 + share / 2))]
    )


def rival(
    dataset: Dataset, items: Sequence[Item], progress: Progress = ignore_progress
) -> Evaluation:
    """The model in use. Where that is the box assist and it isn't installed, it has no results."""
    current = library.in_use(dataset.task)
    if (
        not current.exists()
        and current == library.shipped(dataset.task)
        and not assist.is_installed()
    ):
        return Evaluation(dataset, library.card_of(dataset.task, current), [])
    return evaluate(dataset, items, current, progress)


def recorded(task: str, model: Path) -> Comparison | None:
    """The comparison that training left on a model's card, if it was with the model that is in use now."""
    card, current = library.card_of(task, model), library.card_of(task, library.in_use(task))
    if card.rival_sha256 != current.sha256 or not card.rival_results:
        return None
    return Comparison([current.name, card.name], [card.rival_results, card.results])
