"""The training loop that every recipe shares: seeded, resumable, on a GPU when there is one."""

from __future__ import annotations

import logging
import math
import time
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn
from torch.utils.data import default_collate

from obgyn.files import replacing
from obgyn.geometry.shapes import Floats, Pixels
from obgyn.models.card import Architecture
from obgyn.training.network import Network

log = logging.getLogger(__name__)

Example = dict[str, NDArray[Any]]
"""`image`, and whatever the recipe's loss compares the outputs with."""

_CHECKPOINT_STEPS = 250


class TorchPredictor:
    """A network in training, behind the interface that the tasks use."""

    def __init__(self, network: Network) -> None:
        self.network = network.eval()
        self.architecture = network.architecture

    def predict(self, images: Pixels) -> tuple[Floats, Floats]:
        device = next(self.network.parameters()).device
        with torch.inference_mode():
            maps, scores = self.network(torch.from_numpy(images[:, None]).to(device, torch.float32))
        return maps.cpu().numpy(), scores.cpu().numpy()


class Recipe(ABC):
    """What one model learns from."""

    task: ClassVar[str]
    architecture: ClassVar[Architecture]
    start: ClassVar[str | None] = None
    """The shipped model to start from. Without one, the encoder starts from ImageNet."""
    steps: ClassVar[int]
    batch_size: ClassVar[int] = 16
    learning_rate: ClassVar[float] = 2e-3
    training_data: ClassVar[tuple[str, ...]]
    limits: ClassVar[tuple[str, ...]]

    @abstractmethod
    def __init__(self, data: Path) -> None:
        """Load the `train` splits under the data folder."""

    @abstractmethod
    def example(self, rng: Generator) -> Example: ...

    @abstractmethod
    def loss(self, maps: Tensor, scores: Tensor, batch: dict[str, Tensor]) -> Tensor: ...

    def teach(self, predictor: TorchPredictor, progress: float) -> None:  # noqa: B027
        """Called at each checkpoint and on resuming: the chance to label images with the network so far."""


def train(recipe: Recipe, network: Network, checkpoint: Path, steps: int, seed: int = 0) -> Network:
    """Train, going on from `checkpoint` if it exists, and return the moving average of the weights."""
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    network.to(device).to(memory_format=torch.channels_last)
    average = AveragedModel(network, multi_avg_fn=get_ema_multi_avg_fn(1 - min(0.5, 25 / steps)), use_buffers=True)
    averaged: Network = average.module  # type: ignore[assignment]
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.02, fused=True)
    parts: dict[str, Any] = {"network": network, "average": average, "optimiser": optimiser}
    first = 0
    if checkpoint.exists():
        saved = torch.load(checkpoint, map_location=device, weights_only=True)
        first = saved["step"]
        for name, part in parts.items():
            part.load_state_dict(saved[name])
    network.train()
    losses, started = [], time.monotonic()
    for step in range(first, steps):
        if step and (step == first or step % _CHECKPOINT_STEPS == 0):
            recipe.teach(TorchPredictor(averaged), step / steps)
        # Seeding each step makes a resumed run see the same examples as an unbroken one.
        rng = np.random.default_rng([seed, step])
        torch.manual_seed(int(rng.integers(2**31)))
        batch = default_collate([recipe.example(rng) for _ in range(recipe.batch_size)])
        batch = {name: values.to(device, torch.float32) for name, values in batch.items()}
        for group in optimiser.param_groups:
            group["lr"] = recipe.learning_rate * min((step + 1) / 100, 0.5 + 0.5 * math.cos(math.pi * step / steps))
        with torch.autocast(device.type, torch.bfloat16, enabled=_has_bfloat16(device)):
            maps, scores = network(batch["image"][:, None])
        loss = recipe.loss(maps, scores, batch)
        optimiser.zero_grad()
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(network.parameters(), 5.0, foreach=True)
        optimiser.step()
        average.update_parameters(network)
        losses.append(loss.item())
        if (step + 1) % 50 == 0:
            log.info(
                "step %d of %d, loss %.4f, %.0f s", step + 1, steps, np.mean(losses[-50:]), time.monotonic() - started
            )
        if (step + 1) % _CHECKPOINT_STEPS == 0 or step + 1 == steps:
            with replacing(checkpoint) as draft:
                torch.save({"step": step + 1} | {name: part.state_dict() for name, part in parts.items()}, draft)
    return averaged.cpu().eval()


def _has_bfloat16(device: torch.device) -> bool:
    """Emulated bfloat16 is many times slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()
