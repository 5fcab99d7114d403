"""The training loop that every network shares: seeded, resumable, on a GPU when there is one."""

from __future__ import annotations

import logging
import math
import time
from copy import deepcopy
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn
from torch.utils.data import default_collate

from obgyn.errors import ModelError
from obgyn.files import replacing
from obgyn.models.curves import CURVE, CurvePoint, write_curve
from obgyn.models.recipes import Schedule
from obgyn.training.teacher import Teacher, TorchPredictor

log = logging.getLogger(__name__)
Net = TypeVar("Net", bound=nn.Module)

_STOPPING_EXAMPLES = 96


def train(
    teacher: Teacher,
    network: Net,
    checkpoint: Path,
    schedule: Schedule,
    seed: int = 0,
    stopping: Teacher | None = None,
    fixed_statistics: bool = False,
) -> Net:
    """Train, going on from `checkpoint` if it exists. With `stopping`, return the weights that suited it best.

    `fixed_statistics` keeps batch normalisation as it was trained, which a few dozen cases would only upset.
    """
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    network.to(device).to(memory_format=torch.channels_last)
    steps, annealed = schedule.steps, schedule.optimiser == "annealed"
    decay = 1 - min(0.5, 25 / steps) if annealed else 0
    average = AveragedModel(network, multi_avg_fn=get_ema_multi_avg_fn(decay), use_buffers=True)
    averaged: Any = average.module
    free = [each for each in network.parameters() if each.requires_grad]
    optimiser = torch.optim.AdamW(
        free, schedule.learning_rate, weight_decay=0.02 * annealed, fused=True
    )
    best = deepcopy(network)
    parts: dict[str, Any] = {
        "network": network,
        "average": average,
        "optimiser": optimiser,
        "best": best,
    }
    curve = _resume(checkpoint, parts, device) or [
        CurvePoint(0, steps, None, _stopping_loss(stopping, averaged, schedule, device), 0.0)
    ]
    started, losses = time.monotonic() - curve[-1].seconds, []
    network.train()
    for layer in network.modules():
        if fixed_statistics and isinstance(layer, nn.BatchNorm2d):
            layer.eval()
    for step in range(curve[-1].step, steps):
        if step == curve[-1].step:
            if _is_over(curve, schedule):
                break
            teacher.teach(TorchPredictor(averaged), step / steps)
        # Seeding each step makes a resumed run see the same examples as an unbroken one.
        rng = np.random.default_rng([seed, step])
        torch.manual_seed(int(rng.integers(2**31)))
        if annealed:
            share = min(
                (step + 1) / min(100, steps / 10), 0.5 + 0.5 * math.cos(math.pi * step / steps)
            )
            optimiser.param_groups[0]["lr"] = schedule.learning_rate * share
        loss = _loss(teacher, network, rng, schedule.batch_size, device)
        if not loss.isfinite():
            raise ModelError(
                f"The loss isn't a number at step {step + 1}. Try a lower learning_rate."
            )
        optimiser.zero_grad()
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(free, 5.0, foreach=True)
        optimiser.step()
        average.update_parameters(network)
        losses.append(loss.item())
        if (step + 1) % schedule.check_every == 0 or step + 1 == steps:
            score = _stopping_loss(stopping, averaged, schedule, device)
            curve.append(
                CurvePoint(
                    step + 1, steps, float(np.mean(losses)), score, time.monotonic() - started
                )
            )
            losses.clear()
            if _checks_since_best(curve) == 0:
                best.load_state_dict(averaged.state_dict())
            with replacing(checkpoint) as draft:
                states = {name: part.state_dict() for name, part in parts.items()}
                torch.save({"curve": list(map(tuple, curve)), **states}, draft)
            write_curve(checkpoint.with_name(CURVE), curve)
            log.info("%s", curve[-1].describe())
    return best.cpu().eval()


def _resume(checkpoint: Path, parts: dict[str, Any], device: torch.device) -> list[CurvePoint]:
    if not checkpoint.exists():
        return []
    try:
        saved = torch.load(checkpoint, map_location=device, weights_only=True)
        for name, part in parts.items():
            part.load_state_dict(saved[name])
        return [CurvePoint(*point) for point in saved["curve"]]
    except Exception as error:  # torch raises almost any type on a damaged file.
        raise ModelError(
            f"{checkpoint} is damaged or another run's. Remove it to start again."
        ) from error


def _loss(
    teacher: Teacher, network: nn.Module, rng: Generator, size: int, device: torch.device
) -> Tensor:
    batch = default_collate([teacher.example(rng) for _ in range(size)])
    batch = {name: values.to(device, torch.float32) for name, values in batch.items()}
    with torch.autocast(device.type, torch.bfloat16, enabled=_has_bfloat16(device)):
        maps, *scores = network(batch["image"][:, None])
    return teacher.loss(
        maps.float(), scores[0].float() if scores else maps.new_empty(len(maps), 0), batch
    )


def _stopping_loss(
    teacher: Teacher | None, network: nn.Module, schedule: Schedule, on: torch.device
) -> float | None:
    """Always on the same examples."""
    if teacher is None:
        return None
    rng, size = np.random.default_rng(0), schedule.batch_size
    count = min(schedule.check_every, schedule.steps, max(1, _STOPPING_EXAMPLES // size))
    with torch.no_grad():
        return float(
            np.mean([_loss(teacher, network.eval(), rng, size, on).item() for _ in range(count)])
        )


def _checks_since_best(curve: list[CurvePoint]) -> int:
    return int(np.nanargmin([point.stopping_loss or 0.0 for point in reversed(curve)]))


def _is_over(curve: list[CurvePoint], schedule: Schedule) -> bool:
    return (
        0 < schedule.patience <= _checks_since_best(curve)
        or 0 < 60 * schedule.minutes <= curve[-1].seconds
    )


def _has_bfloat16(device: torch.device) -> bool:
    """Emulated bfloat16 is many times slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()
