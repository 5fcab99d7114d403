"""Simulated gestational sacs, and the fluid spaces that are mistaken for them, set into real ultrasound."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from obgyn.geometry.shapes import Floats, Pixels
from obgyn.training.augment import log_uniform, smooth_noise

SIZE = (288, 240)
_X, _Y = np.meshgrid(*(np.arange(side, dtype=np.float32) for side in SIZE))


@dataclass(frozen=True)
class Scene:
    frame: Pixels
    labels: Pixels
    """Fluid space n has the label n + 1. A sac's includes its yolk sac and embryo."""
    is_sac: tuple[bool, ...] = ()


def _soft(distance: Floats, width: float | Floats) -> Floats:
    return np.clip(0.5 - distance / width, 0, 1)


def _blob(rng: Generator, centre: Floats, radius: float, longest: float, rough: float) -> Floats:
    """About the signed distance from a bent, dented oval."""
    angle, aspect = rng.uniform(0, np.pi), log_uniform(rng, 1, longest) ** 0.5
    x, y = (_X - float(centre[0])) / radius, (_Y - float(centre[1])) / radius
    cos, sin = float(np.cos(angle)), float(np.sin(angle))
    u, v = (x * cos + y * sin) / aspect, (y * cos - x * sin) * aspect
    v = (v + rng.normal(0, 2 * rough) * (np.minimum(u * u, 2) - 0.3)) / np.clip(
        1 + rng.normal(0, 2 * rough) * u, 0.4, 2
    )
    theta, level = np.arctan2(v, u), np.hypot(u, v)
    for order in (3, 4, 5):
        level = level * (
            1 + rng.normal(0, rough / (order - 1)) * np.cos(order * theta + rng.uniform(0, 7))
        )
    level = level + smooth_noise(rng, _X.shape, (36, 40)) * rough * rng.uniform(0, 18) / (
        radius + 6
    )
    return np.asarray((level - 1) * radius / aspect, np.float32)


def _texture(rng: Generator, real: Pixels) -> Floats:
    """Speckle of mean 1: a real picture's where it has any, and made up elsewhere."""
    grain = log_uniform(rng, 1.5, 5)
    made = smooth_noise(
        rng, _X.shape, (int(SIZE[0] / grain), int(SIZE[1] / max(1, grain / rng.uniform(1, 2.5))))
    )
    made = made * rng.uniform(0.06, 0.25) + smooth_noise(rng, _X.shape, (24, 30)) * rng.uniform(
        0.03, 0.14
    )
    level = cv2.blur(real.astype(np.float32), (13, 13))
    share = np.clip((level - 15) / 25, 0, 1) * rng.random()
    return np.asarray(
        np.clip(1 + share * (real / (level + 1) - 1) + (1 - 0.6 * share) * made, 0.2, 2), np.float32
    )


def _fluid(
    rng: Generator, grey: Floats, outside: Floats, texture: Floats, centre: Floats, radius: float
) -> Floats:
    """Dark inside, with haze near the probe, brightening behind, and shadows from its edges."""
    across, down = (_X - float(centre[0])) / radius, (_Y - float(centre[1])) / radius
    behind = np.clip(down, 0, 1) * np.exp(-np.maximum(down - 1, 0) / 3)
    grey = grey * (
        1
        + behind
        * (
            rng.uniform(0, 0.8) * np.exp(-(across**4))
            - rng.uniform(0, 0.7) ** 2 * np.exp(-(((abs(across) - 1.1) * 5) ** 2))
        )
    )
    inside = texture * (
        rng.choice([4, 14, 34]) * rng.random() + rng.uniform(0, 6) ** 2 * np.clip(-down, 0, 1)
    )
    share = _soft(
        outside + (texture - 1) * rng.uniform(0, 4),
        log_uniform(rng, 1, 2 + radius / 12) * (1 + rng.uniform(0, 2) * np.minimum(across**2, 1)),
    )
    return np.asarray(grey * (1 - share) + inside * share, np.float32)


def _sac(
    rng: Generator, grey: Floats, texture: Floats, centre: Floats, radius: float, in_uterus: bool
) -> tuple[Floats, Floats]:
    outside = _blob(rng, centre, radius, 3.2, rng.uniform(0.02, 0.16))
    rim = (4 + radius * rng.uniform(0.15, 0.9)) * np.exp(0.4 * smooth_noise(rng, _X.shape, (6, 5)))
    muscle = rng.uniform(45, 135)
    near = (outside > 0) & (outside < 1.5 * rim)
    # Where the real tissue is lit, brighten it instead: a sac must not be known by its made-up surroundings.
    real = near.any() and np.percentile(grey[near], 15) > 22 and rng.random() < 0.7
    if real:
        level = cv2.blur(grey, (21, 21))
        muscle, texture = (
            float(np.clip(np.median(grey[near]), 45, 135)),
            np.clip((grey + 3) / (level + 3), 0.3, 2),
        )
    elif in_uterus:
        wall = np.minimum(
            outside - rim - rng.uniform(5, 25),
            _blob(rng, centre + rng.normal(0, 10, 2), radius + rng.uniform(22, 60), 2.2, 0.04),
        )
        share = _soft(wall, rng.uniform(4, 25))
        grey = grey * (1 - share) + share * muscle * texture * np.exp(
            0.2 * smooth_noise(rng, _X.shape, (7, 7))
        )
    share = _soft(outside - rim, rng.uniform(3, 10 + radius))
    decidua = muscle * rng.uniform(1.05, 1.8) * np.exp(0.15 * smooth_noise(rng, _X.shape, (9, 8)))
    grey = _fluid(
        rng, grey * (1 - share) + share * decidua * texture**0.8, outside, texture, centre, radius
    )
    contents = np.zeros_like(grey)
    empty = rng.random() < 0.3
    if not empty and rng.random() < 0.55:
        yolk = _blob(
            rng,
            centre + rng.normal(0, 0.3 * radius, 2),
            max(2.5, radius * rng.uniform(0.1, 0.28)),
            1.2,
            0.01,
        )
        contents = np.exp(-((yolk / rng.uniform(0.7, 1.6)) ** 2)) * rng.uniform(0.5, 1)
    if not empty and rng.random() < 0.75:
        at, size = centre + rng.normal(0, 0.35 * radius, 2), radius * rng.uniform(0.15, 0.62)
        for part in range(rng.integers(1, 4)):
            body = _blob(
                rng,
                at + rng.normal(0, 0.7 * size, 2) * bool(part),
                size * rng.uniform(0.6, 1),
                2.5,
                0.12,
            )
            contents = np.maximum(
                contents, _soft(body, 2.5) * np.exp(0.3 * smooth_noise(rng, _X.shape, (40, 40)))
            )
    if rng.random() < 0.2:
        amnion = _blob(rng, centre + rng.normal(0, 0.2 * radius, 2), radius * 0.7, 1.4, 0.03)
        contents = np.maximum(contents, np.exp(-(amnion**2)) * rng.uniform(0.2, 0.5))
    contents = contents * _soft(outside + 0.5, 2)
    return np.maximum(grey, contents * decidua * texture * rng.uniform(0.55, 1.05)), outside


def _decoy(
    rng: Generator, grey: Floats, texture: Floats, centre: Floats, radius: float
) -> tuple[Floats, Floats]:
    """A cyst, a bladder or a vessel: its wall is thin or unseen, and nothing lives in it."""
    outside = _blob(rng, centre, radius, 6 if radius < 12 else 2, rng.uniform(0, 0.1))
    share = _soft(outside - rng.uniform(5, 50), 30) * rng.uniform(0.3, 1)
    grey = np.maximum(
        grey,
        share
        * rng.uniform(35, 110)
        * texture
        * np.exp(0.35 * smooth_noise(rng, _X.shape, (8, 12))),
    )
    grey = grey + np.exp(-((outside / 2.5) ** 2)) * rng.uniform(0, 7) ** 2 * texture
    grey = _fluid(rng, grey, outside, texture, centre, radius)
    if rng.random() < 0.15:
        grey = grey + _soft(outside, 2) * np.exp(
            -((smooth_noise(rng, _X.shape, (4, 3)) / 0.04) ** 2)
        ) * rng.uniform(15, 60)
    return grey, outside


def _fan(rng: Generator) -> Floats:
    """An abdominal probe's sector, or a vaginal probe's wide one."""
    vaginal = rng.random() < 0.5
    apex, half = (
        (rng.uniform(5, 25), rng.uniform(1, 1.4))
        if vaginal
        else (rng.uniform(40, 130), rng.uniform(0.5, 0.75))
    )
    depth = np.hypot(_X - SIZE[0] / 2, _Y + apex) - apex
    inside = (
        (np.abs(np.arctan2(_X - SIZE[0] / 2, _Y + apex)) < half) & (depth > 14) & (depth < SIZE[1])
    )
    return np.asarray(inside * np.exp(-depth * rng.uniform(0, 0.003)), np.float32)


def simulate(rng: Generator, background: Pixels, donor: Pixels) -> Scene:
    """Both pictures are real, and `SIZE` large. The donor lends its speckle."""
    texture = _texture(rng, donor)
    grey: Floats = background.astype(np.float32)
    if rng.random() < 0.6:
        grey = np.maximum(
            grey * 0.8,
            texture * rng.uniform(25, 70) * np.exp(0.45 * smooth_noise(rng, _X.shape, (7, 10))),
        )
    labels, kinds = np.zeros(_X.shape, np.uint8), list[bool]()
    centre = np.multiply(SIZE, rng.uniform((0.36, 0.35), (0.64, 0.62)))
    has_sac, radius = rng.random() < 0.58, log_uniform(rng, 10, 68)
    spaces = [
        (False, np.multiply(SIZE, rng.uniform((0.1, 0.05), (0.9, 0.8))), log_uniform(rng, 4, 45))
        for _ in range(rng.integers(3))
    ]
    spaces.append((has_sac, centre, radius if has_sac else log_uniform(rng, 18, 100)))
    if has_sac and radius < 30 and rng.random() < 0.12:
        spaces.append(
            (
                True,
                centre + np.array([rng.choice([-3, 3]), rng.normal(0, 0.7)]) * radius,
                radius * rng.uniform(0.7, 1.1),
            )
        )
    for is_sac, at, size in spaces:
        before = grey
        grey, outside = (
            _sac(rng, grey, texture, at, size, not any(kinds))
            if is_sac
            else _decoy(rng, grey, texture, at, size)
        )
        kept = np.isin(labels, 1 + np.flatnonzero(kinds))
        grey = np.where(kept, before, grey)
        labels[(grey > before + 20) & ~kept] = 0
        kinds.append(is_sac)
        labels[outside < 0] = len(kinds)
    if rng.random() < 0.75:
        fan = _fan(rng)
        grey, labels = grey * fan, labels * (fan > 0)
    grey = np.asarray(
        cv2.GaussianBlur(
            grey.astype(np.float32), (0, 0), rng.uniform(0.3, 1.3), sigmaY=rng.uniform(0.3, 0.8)
        )
    )
    return Scene(np.clip(grey, 0, 255).astype(np.uint8), labels, tuple(kinds))
