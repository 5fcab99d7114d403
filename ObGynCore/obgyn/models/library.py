"""The models that the user has installed, and which one each task uses."""

from __future__ import annotations

import shutil
from dataclasses import replace
from functools import cache
from itertools import count
from pathlib import Path

from obgyn.errors import ModelError, ObGynError
from obgyn.files import home, printable, replacing, safe_name, write_text
from obgyn.models.card import SHIPPED, Architecture, Card, read_card, write_card

DEFAULT = "default"


def shipped(task: str) -> Path:
    return SHIPPED / f"{task}.onnx"


@cache
def shipped_architecture(task: str) -> Architecture:
    return read_card(shipped(task)).architecture


def _folder(task: str) -> Path:
    return home() / "models" / safe_name(task)


def installed(task: str) -> list[str]:
    return sorted(path.stem for path in _folder(task).glob("[!.]*.json"))


def chosen(task: str) -> str:
    choice = _folder(task) / "chosen.txt"
    return (
        choice.read_text(encoding="utf-8", errors="replace").strip() if choice.exists() else DEFAULT
    )


def path_of(task: str, name: str) -> Path:
    if name == DEFAULT:
        return shipped(task)
    if name not in installed(task):
        raise ModelError(
            f"No {task} model named {name} is installed. Choose another, or go back to the default."
        )
    return _folder(task) / f"{name}.onnx"


def in_use(task: str) -> Path:
    """A choice that has gone missing is an error: another model's numbers must never take its place unseen."""
    return path_of(task, chosen(task))


def card_of(task: str, model: Path) -> Card:
    """The uterus ships no model. Its default is the box assist, which learned from none of the user's patients."""
    if model == shipped(task) and not model.exists():
        return Card("box assist", "1", task, Architecture("", (), (), (), (512, 512)), "", "", ())
    return read_card(model)


def describe(task: str, name: str) -> str:
    try:
        card = card_of(task, path_of(task, name))
    except ObGynError as error:
        return str(error)
    return f"release {card.release}, {card.evidence}"


def add(model: Path, card: Card) -> str:
    """Copy a checked model into the library, and return its name there. Nothing is replaced or chosen."""
    taken = {name.casefold(): name for name in installed(card.task)}
    base = safe_name(printable(card.name))[:80] or "model"
    for number in count(1):
        name = base if number == 1 else f"{base}-{number}"
        if name.casefold() in taken:
            if read_card(path_of(card.task, taken[name.casefold()])).sha256 == card.sha256:
                return taken[name.casefold()]
        elif name.casefold() not in (DEFAULT, card.task):
            break
    path = _folder(card.task) / f"{name}.onnx"
    with replacing(path) as draft:
        shutil.copyfile(model, draft)
    write_card(
        replace(card, name=name), path
    )  # The card comes last, so that half a copy isn't listed.
    return name


def choose(task: str, name: str) -> None:
    path_of(task, name)
    write_text(_folder(task) / "chosen.txt", name)


def remove(task: str, name: str) -> None:
    if name == DEFAULT:
        raise ModelError("The default can't be removed.")
    path = path_of(task, name)
    if chosen(task) == name:
        choose(task, DEFAULT)
    try:
        path.with_suffix(".json").unlink()
        path.unlink(missing_ok=True)
    except OSError as error:
        raise ModelError(f"{path} can't be removed: {error.strerror}.") from error
