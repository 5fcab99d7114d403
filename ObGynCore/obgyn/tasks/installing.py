"""Check a model before it is installed."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from obgyn.cases.hint import Hint
from obgyn.errors import ModelError
from obgyn.models import library
from obgyn.models.card import read_card
from obgyn.tasks.registry import TASKS


def install(model: Path, task: str | None = None) -> tuple[str, str]:
    """Returns its task, and its name in the library."""
    model = (
        model / "model.onnx"
        if model.is_dir()
        else model.with_suffix(".onnx")
        if model.suffix == ".json"
        else model
    )
    if model.suffix.lower() != ".onnx":
        raise ModelError(
            f"{model.name} isn't an ONNX model. Choose the .onnx file that has its card beside it."
        )
    task = task or read_card(model).task
    if task not in TASKS or not TASKS[task].has_model:
        raise ModelError(f"{model.name} is a model for {task}, which is no task that takes one.")
    loaded, _ = TASKS[task].load_model(Hint(model=model))
    card, architecture = loaded.card, loaded.architecture
    maps, scores = loaded.predict(np.zeros((1, *architecture.input_size[::-1]), np.uint8))
    described: tuple[object, object] = (
        (1, len(architecture.maps), *architecture.map_size[::-1]),
        (1, len(architecture.scores)),
    )
    if architecture.family == "vgg":
        described = (1, 4 + len(architecture.scores)), (1, 2 * len(architecture.maps) - 2)
    if (maps.shape, scores.shape) != described or not np.isfinite(maps).all():
        raise ModelError(f"{model.name} doesn't give the outputs that its card describes.")
    return card.task, library.add(model, card)
