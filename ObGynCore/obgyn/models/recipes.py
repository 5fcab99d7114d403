"""Recipes: how to train, kept as data in recipes.toml. Reading them needs no torch."""

from __future__ import annotations

import tomllib
from dataclasses import dataclass, fields
from functools import cache
from pathlib import Path
from typing import Any, Literal

from obgyn import documents
from obgyn.errors import DocumentError
from obgyn.messages import Message
from obgyn.models.families import COMPACT, FAMILIES


@dataclass(frozen=True, kw_only=True)
class Schedule:
    steps: int
    batch_size: int = 16
    learning_rate: float = 2e-3
    optimiser: Literal["annealed", "adam"] = "annealed"
    """AdamW on a cosine, with a moving average of the weights; or plain Adam at a constant rate."""
    check_every: int = 250
    """Steps between checkpoints, each of which is scored on the patients that are kept for stopping."""
    patience: int = 0
    """Stop after so many checks with no improvement. 0 never stops early."""
    minutes: float = 0.0
    """Stop at the first check after so long. 0 sets no limit."""

    def __post_init__(self) -> None:
        if min(self.steps, self.batch_size, self.check_every) < 1 or not self.learning_rate > 0:
            raise DocumentError("steps, batch_size, check_every and learning_rate must be above 0.")


@dataclass(frozen=True, kw_only=True)
class Recipe(Schedule):
    name: str
    tasks: tuple[str, ...]
    summary: str = ""
    family: str = COMPACT.name
    frozen_encoder: bool = False
    encoder: str = ""
    pretrained: bool = True
    side: int = 0
    width: float = 1.0
    """Scales a VGG's channels."""
    loss: Literal["dice", "jaccard", "bce", "focal-dice"] = "dice"
    rotation_step: float = 0.0
    """Turn by a random multiple of so many degrees."""
    flips: bool = False
    elastic: float = 0.0
    """The share of examples that are bent."""
    folds: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.family not in FAMILIES:
            raise DocumentError(Message("{name} isn't a family of models.", name=self.family))


def _read(path: Path) -> dict[str, dict[str, Any]]:
    try:
        tables = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise DocumentError(f"{path.name} can't be read as a recipe: {error}") from error
    if not tables or not all(isinstance(table, dict) for table in tables.values()):
        raise DocumentError(f"{path.name} must hold each recipe under its [name].")
    return tables


def _resolved(
    tables: dict[str, dict[str, Any]], known: dict[str, dict[str, Any]]
) -> dict[str, dict[str, Any]]:
    found: dict[str, dict[str, Any]] = {}
    for name, table in tables.items():
        own, base = dict(table), str(table.get("based_on", ""))
        own.pop("based_on", None)
        if base and base not in (known | found):
            raise DocumentError(f"The recipe {name} is based on {base}, which doesn't exist.")
        found[name] = {**(known | found).get(base, {}), **own, "name": name}
    return found


@cache
def _own() -> dict[str, dict[str, Any]]:
    return _resolved(_read(Path(__file__).with_name("recipes.toml")), {})


def _recipe(table: dict[str, Any]) -> Recipe:
    for unknown in sorted(table.keys() - {field.name for field in fields(Recipe)}):
        raise DocumentError(
            f"The recipe {table['name']} has a setting {unknown}, which doesn't exist."
        )
    return documents.build(Recipe, table, "recipe")


def recipes_for(task: str) -> list[Recipe]:
    """The default comes first."""
    return [_recipe(table) for table in _own().values() if task in table["tasks"]]


def find_recipes(task: str, names: list[str], **settings: Any) -> list[Recipe]:
    """Each name is one of ours, or a TOML file of the user's. `settings` replace those of every recipe."""
    offered = [recipe.name for recipe in recipes_for(task)]
    if not offered:
        raise DocumentError(f"The task {task} is drawn by hand, and has no model to train.")
    tables: list[dict[str, Any]] = []
    for name in names or offered[:1]:
        if name.lower().endswith(".toml"):
            tables += _resolved(_read(Path(name)), _own()).values()
        elif name in offered:
            tables.append(_own()[name])
        else:
            raise DocumentError(
                f"There is no recipe {name} for {task}. There are {', '.join(offered)}."
            )
    recipes = [_recipe({"tasks": [task], **table, **settings}) for table in tables]
    for recipe in recipes:
        if task not in recipe.tasks:
            raise DocumentError(
                f"The recipe {recipe.name} is for {', '.join(recipe.tasks)}, not {task}."
            )
    return list({recipe.name: recipe for recipe in recipes}.values())
