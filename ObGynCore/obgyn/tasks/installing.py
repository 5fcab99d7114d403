"""Check a model before it is installed."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from obgyn.errors import ModelError
from obgyn.messages import Message
from obgyn.models import library
from obgyn.models.card import read_card
from obgyn.tasks.registry import TASKS


def install(model: Path, task: str | None = None) -> tuple[str, str]:
    """Try a model and copy it to the library. Returns its task, and its name there.

    `model` is the ONNX file, its card, or the folder of a training run.
    """
    model = _onnx_file(model)
    task = task or read_card(model).task
    proposer = TASKS[task].proposer if task in TASKS else None
    if proposer is None:
        raise ModelError(
            Message(
                "{file} is a model for {task}, which is no task that takes one.",
                file=model.name,
                task=task,
            )
        )
    loaded, _ = proposer.load_model(model)
    width, height = loaded.architecture.input_size
    maps, scores = loaded.predict(np.zeros((1, height, width), np.uint8))
    as_described = (maps.shape, scores.shape) == loaded.architecture.output_shapes
    if not as_described or not np.isfinite(maps).all():
        raise ModelError(
            Message("{file} doesn't give the outputs that its card describes.", file=model.name)
        )
    return task, library.add(model, loaded.card)


def _onnx_file(given: Path) -> Path:
    if given.is_dir():
        return given / "model.onnx"
    if given.suffix == ".json":
        return given.with_suffix(".onnx")
    if given.suffix.lower() != ".onnx":
        raise ModelError(
            Message(
                "{file} isn't an ONNX model. Choose the .onnx file that has its card beside it.",
                file=given.name,
            )
        )
    return given
