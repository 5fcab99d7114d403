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
from obgyn.models import library
from obgyn.models.card import read_card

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
        width, height = self.architecture.input_size
        if [(each.name, each.shape[1:]) for each in self._session.get_inputs()] != [
            ("image", [1, height, width])
        ]:
            raise ModelError(f"{path.name} doesn't take the input that its card describes.")

    def run(self, output: str, image: Pixels) -> Floats:
        """One output of a file that holds several networks, without running the others."""
        options = onnxruntime.RunOptions()
        options.only_execute_path_to_fetches = True
        return self._session.run(
            [output], {"image": image[None, None].astype(np.float32)}, options
        )[0][0]

    def predict(self, images: Pixels) -> tuple[Floats, Floats]:
        # One at a time, the maps stay in the CPU's cache.
        outputs = [
            self._session.run(None, {"image": image[None, None].astype(np.float32)})
            for image in images
        ]
        maps, *scores = (np.concatenate(output) for output in zip(*outputs, strict=True))
        return maps, scores[0] if scores else np.empty((len(maps), 0))


def load_model(task: str, path: Path | None = None) -> Model:
    """The model that is in use for the task, or the one at `path`."""
    path = path or library.in_use(task)
    if not path.is_file():
        raise ModelError(f"There is no model at {path}.")
    with _loading:
        model = _load(
            path,
            tuple(
                each.stat().st_mtime_ns
                for each in (path, path.with_suffix(".json"))
                if each.exists()
            ),
        )
    if model.card.task != task:
        raise ModelError(f"{path.name} is a model for the task {model.card.task}, not {task}.")
    return model


@lru_cache(maxsize=6)
def _load(path: Path, modified: tuple[int, ...]) -> Model:
    return Model(path)
