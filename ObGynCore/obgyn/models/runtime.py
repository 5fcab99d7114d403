"""Run a model with ONNX Runtime, on the CPU and offline."""

from __future__ import annotations

import hashlib
import os
import threading
from functools import lru_cache
from pathlib import Path

import numpy as np

from obgyn.errors import ModelError
from obgyn.geometry.shapes import Floats, Pixels
from obgyn.models.card import SHIPPED, read_card

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

_loading = threading.Lock()


def open_session(content: bytes, name: str, threads: int = 1) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    try:
        return onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # Its errors share no base class.
        raise ModelError(f"{name} can't be loaded as an ONNX model: {error}") from error


class Model:
    """Safe to call from several threads. Each call uses one core, which is the fastest way through a folder."""

    def __init__(self, path: Path) -> None:
        self.card = read_card(path)
        self.architecture = self.card.architecture
        content = path.read_bytes()
        if hashlib.sha256(content).hexdigest() != self.card.sha256:
            raise ModelError(
                f"{path.name} doesn't match the SHA-256 on its card: it is damaged, or the card is another's."
            )
        self._session = open_session(content, path.name)

    def predict(self, images: Pixels) -> tuple[Floats, Floats]:
        # One at a time, the maps stay in the CPU's cache.
        outputs = [self._session.run(None, {"image": image[None, None].astype(np.float32)}) for image in images]
        maps, scores = (np.concatenate(output) for output in zip(*outputs, strict=True))
        return maps, scores


def load_model(task: str, path: Path | None = None) -> Model:
    """The task's shipped model, or the one at `path`."""
    path = path or SHIPPED / f"{task}.onnx"
    if not path.is_file():
        raise ModelError(f"There is no model at {path}.")
    with _loading:
        model = _load(path, path.stat().st_mtime_ns)
    if model.card.task != task:
        raise ModelError(f"{path.name} is a model for the task {model.card.task}, not {task}.")
    return model


@lru_cache(maxsize=6)
def _load(path: Path, modified: int) -> Model:
    return Model(path)
