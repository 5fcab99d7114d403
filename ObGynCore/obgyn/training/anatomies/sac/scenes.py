"""Simulated gestational sacs, and the fluid spaces that are mistaken for them, in real ultrasound.

Greys run from 0 to 255, and lengths are in pixels. Every chance and range was chosen by hand.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from obgyn.geometry.shapes import Floats, Pixels
from obgyn.training.draws import happens, log_uniform, smooth_noise

SIZE = (288, 240)
_SHAPE = SIZE[::-1]
_Y, _X = np.indices(_SHAPE, np.float32)

_FILLED_BACKGROUND_CHANCE = 0.6
_SAC_CHANCE = 0.58
_TWIN_CHANCE = 0.12
_LARGEST_TWIN_RADIUS = 30
_FAN_CHANCE = 0.75
_VAGINAL_PROBE_CHANCE = 0.5
_REAL_WALL_CHANCE = 0.7
_DARKEST_REAL_WALL = 22
"""Real tissue serves as a sac's wall if 85% of it is brighter than this."""
_MUSCLE_GREYS = (45, 135)
_EMPTY_SAC_CHANCE = 0.3
_YOLK_SAC_CHANCE = 0.55
_EMBRYO_CHANCE = 0.75
_AMNION_CHANCE = 0.2
_SEPTUM_CHANCE = 0.15
_LARGEST_VESSEL_RADIUS = 12
_COVERING_GREYS = 20
"""A fluid space that a later one's wall brightens by more than this is no longer there."""


@dataclass(frozen=True)
class Scene:
    """A picture of `SIZE`, with its fluid spaces."""

    frame: Pixels
    labels: Pixels
    """Each fluid space has its own, from 1. A sac's includes its yolk sac and embryo."""
    sac_labels: frozenset[int] = frozenset()

    @property
    def sac_mask(self) -> NDArray[np.bool_]:
        """Which pixels lie in any sac."""
        return np.asarray(np.isin(self.labels, list(self.sac_labels)))


class _Space(NamedTuple):
    """Where a fluid space is to lie."""

    is_sac: bool
    centre: Floats
    radius: float


class _Drawn(NamedTuple):
    """The greys with one more fluid space, and about the signed distance from its edge."""

    greys: Floats
    outside: Floats


class _Tissue(NamedTuple):
    """The greys around a sac, their speckle, and how bright the muscle is."""

    greys: Floats
    speckle: Floats
    muscle_grey: float


def simulate(rng: Generator, background: Pixels, donor: Pixels) -> Scene:
    """Set fluid spaces into `background`. The donor lends its speckle. Both are `SIZE` large."""
    speckle = _speckle(rng, donor)
    greys: Floats = background.astype(np.float32)
    if happens(rng, _FILLED_BACKGROUND_CHANCE):
        filling = speckle * rng.uniform(25, 70) * _patchiness(rng, 0.45, (7, 10))
        greys = np.maximum(greys * 0.8, filling)

    labels = np.zeros(_SHAPE, np.uint8)
    sac_labels: list[int] = []
    for label, space in enumerate(_spaces(rng), 1):
        if space.is_sac:
            drawn = _sac(rng, greys, speckle, space, needs_uterus=not sac_labels)
        else:
            drawn = _decoy(rng, greys, speckle, space)
        in_earlier_sac = np.isin(labels, sac_labels)
        labels[(drawn.greys > greys + _COVERING_GREYS) & ~in_earlier_sac] = 0
        labels[drawn.outside < 0] = label
        greys = np.where(in_earlier_sac, greys, drawn.greys)
        if space.is_sac:
            sac_labels.append(label)

    if happens(rng, _FAN_CHANCE):
        fan = _fan(rng)
        greys = greys * fan
        labels[fan == 0] = 0
    blur_across = rng.uniform(0.3, 1.3)
    blur_down = rng.uniform(0.3, 0.8)
    blurred = cv2.GaussianBlur(greys.astype(np.float32), (0, 0), blur_across, sigmaY=blur_down)
    return Scene(np.clip(blurred, 0, 255).astype(np.uint8), labels, frozenset(sac_labels))


def _spaces(rng: Generator) -> list[_Space]:
    """Up to two decoys anywhere; then a sac, twins or a large decoy near the middle."""
    middle = np.multiply(SIZE, rng.uniform((0.36, 0.35), (0.64, 0.62)))
    has_sac = happens(rng, _SAC_CHANCE)
    radius = log_uniform(rng, 10, 68)
    spaces = []
    for _ in range(rng.integers(3)):
        anywhere = np.multiply(SIZE, rng.uniform((0.1, 0.05), (0.9, 0.8)))
        spaces.append(_Space(False, anywhere, log_uniform(rng, 4, 45)))
    if not has_sac:
        return [*spaces, _Space(False, middle, log_uniform(rng, 18, 100))]
    spaces.append(_Space(True, middle, radius))
    if radius < _LARGEST_TWIN_RADIUS and happens(rng, _TWIN_CHANCE):
        offset = np.array([rng.choice([-3, 3]), rng.normal(0, 0.7)]) * radius
        spaces.append(_Space(True, middle + offset, radius * rng.uniform(0.7, 1.1)))
    return spaces


def _inside(outside: Floats, edge_width: float | Floats) -> Floats:
    """A signed distance as a share that falls from 1 to 0 across the edge."""
    return np.clip(0.5 - outside / edge_width, 0, 1)


def _mixed(greys: Floats, over: Floats, share: Floats) -> Floats:
    return greys * (1 - share) + over * share


def _line(distance: Floats, width: float) -> Floats:
    """1 on a thin line, and 0 far from it."""
    return np.exp(-((distance / width) ** 2))


def _patchiness(rng: Generator, log_spread: float, cells: tuple[int, int]) -> Floats:
    """A factor about 1 that varies smoothly."""
    return np.exp(log_spread * smooth_noise(rng, _SHAPE, cells))


def _oval(
    rng: Generator, centre: Floats, radius: float, elongation: float, roughness: float
) -> Floats:
    """About the signed distance from a bent, dented oval, at most `elongation` times as long."""
    angle = rng.uniform(0, np.pi)
    aspect = log_uniform(rng, 1, elongation) ** 0.5
    cos, sin = float(np.cos(angle)), float(np.sin(angle))
    x = (_X - float(centre[0])) / radius
    y = (_Y - float(centre[1])) / radius
    along = (x * cos + y * sin) / aspect
    across = (y * cos - x * sin) * aspect

    bend = rng.normal(0, 2 * roughness) * (np.minimum(along * along, 2) - 0.3)
    taper = np.clip(1 + rng.normal(0, 2 * roughness) * along, 0.4, 2)
    across = (across + bend) / taper
    direction = np.arctan2(across, along)
    radii = np.hypot(along, across)
    for lobes in (3, 4, 5):
        depth = rng.normal(0, roughness / (lobes - 1))
        radii = radii * (1 + depth * np.cos(lobes * direction + rng.uniform(0, 7)))
    dents = smooth_noise(rng, _SHAPE, (36, 40)) * roughness * rng.uniform(0, 18) / (radius + 6)
    return np.asarray((radii + dents - 1) * radius / aspect, np.float32)


def _speckle(rng: Generator, real: Pixels) -> Floats:
    """Speckle of mean 1: a real picture's where it has any, and made up elsewhere."""
    grain_width = log_uniform(rng, 1.5, 5)
    grain_height = max(1, grain_width / rng.uniform(1, 2.5))
    cells = (int(SIZE[0] / grain_width), int(SIZE[1] / grain_height))
    fine = smooth_noise(rng, _SHAPE, cells) * rng.uniform(0.06, 0.25)
    coarse = smooth_noise(rng, _SHAPE, (24, 30)) * rng.uniform(0.03, 0.14)

    local_mean = cv2.blur(real.astype(np.float32), (13, 13))
    real_share = np.clip((local_mean - 15) / 25, 0, 1) * rng.random()
    from_real = real_share * (real / (local_mean + 1) - 1)
    made_up = (1 - 0.6 * real_share) * (fine + coarse)
    return np.asarray(np.clip(1 + from_real + made_up, 0.2, 2), np.float32)


def _with_fluid(
    rng: Generator, greys: Floats, outside: Floats, speckle: Floats, space: _Space
) -> Floats:
    """Dark inside, with haze near the probe, brightening behind, and shadows from its edges."""
    across = (_X - float(space.centre[0])) / space.radius
    down = (_Y - float(space.centre[1])) / space.radius
    behind = np.clip(down, 0, 1) * np.exp(-np.maximum(down - 1, 0) / 3)
    enhancement = rng.uniform(0, 0.8) * np.exp(-(across**4))
    edge_shadows = rng.uniform(0, 0.7) ** 2 * _line(abs(across) - 1.1, width=0.2)
    greys = greys * (1 + behind * (enhancement - edge_shadows))

    turbidity = rng.choice([4, 14, 34]) * rng.random()
    haze = rng.uniform(0, 6) ** 2 * np.clip(-down, 0, 1)
    ragged = outside + (speckle - 1) * rng.uniform(0, 4)
    edge_width = log_uniform(rng, 1, 2 + space.radius / 12)
    # An edge that runs along the beam is the least sharp.
    sideways_blur = 1 + rng.uniform(0, 2) * np.minimum(across**2, 1)
    share = _inside(ragged, edge_width * sideways_blur)
    return np.asarray(_mixed(greys, speckle * (turbidity + haze), share), np.float32)


def _sac(
    rng: Generator, greys: Floats, speckle: Floats, space: _Space, needs_uterus: bool
) -> _Drawn:
    """A fluid space with a bright rim of decidua, and most often with something in it."""
    radius = space.radius
    outside = _oval(rng, space.centre, radius, elongation=3.2, roughness=rng.uniform(0.02, 0.16))
    rim_width = (4 + radius * rng.uniform(0.15, 0.9)) * _patchiness(rng, 0.4, (6, 5))
    tissue = _Tissue(greys, speckle, muscle_grey=rng.uniform(*_MUSCLE_GREYS))
    wall = greys[(outside > 0) & (outside < 1.5 * rim_width)]
    # Where real tissue is lit, it stays: a sac must not be known by its made-up surroundings.
    is_lit = wall.size > 0 and np.percentile(wall, 15) > _DARKEST_REAL_WALL
    if is_lit and happens(rng, _REAL_WALL_CHANCE):
        tissue = _real_tissue(greys, wall)
    elif needs_uterus:
        tissue = _with_uterus(rng, tissue, outside - rim_width, space)

    rim = _inside(outside - rim_width, rng.uniform(3, 10 + radius))
    decidua = tissue.muscle_grey * rng.uniform(1.05, 1.8) * _patchiness(rng, 0.15, (9, 8))
    greys = _mixed(tissue.greys, decidua * tissue.speckle**0.8, rim)
    greys = _with_fluid(rng, greys, outside, tissue.speckle, space)
    contents = _contents(rng, space) * _inside(outside + 0.5, 2)
    content_greys = contents * decidua * tissue.speckle * rng.uniform(0.55, 1.05)
    return _Drawn(np.maximum(greys, content_greys), outside)


def _real_tissue(greys: Floats, wall: Floats) -> _Tissue:
    local_mean = cv2.blur(greys, (21, 21))
    speckle = np.clip((greys + 3) / (local_mean + 3), 0.3, 2)
    return _Tissue(greys, speckle, float(np.clip(np.median(wall), *_MUSCLE_GREYS)))


def _with_uterus(rng: Generator, tissue: _Tissue, outside_rim: Floats, space: _Space) -> _Tissue:
    outside_lining = outside_rim - rng.uniform(5, 25)
    centre = space.centre + rng.normal(0, 10, 2)
    body = _oval(rng, centre, space.radius + rng.uniform(22, 60), elongation=2.2, roughness=0.04)
    share = _inside(np.minimum(outside_lining, body), rng.uniform(4, 25))
    muscle = tissue.muscle_grey * tissue.speckle * _patchiness(rng, 0.2, (7, 7))
    return tissue._replace(greys=_mixed(tissue.greys, muscle, share))


def _contents(rng: Generator, sac: _Space) -> Floats:
    """The brightness of a yolk sac, an embryo and an amnion, as a share of the decidua's."""
    contents: Floats = np.zeros(_SHAPE, np.float32)
    is_empty = happens(rng, _EMPTY_SAC_CHANCE)
    if not is_empty and happens(rng, _YOLK_SAC_CHANCE):
        centre = sac.centre + rng.normal(0, 0.3 * sac.radius, 2)
        radius = max(2.5, sac.radius * rng.uniform(0.1, 0.28))
        yolk_sac = _oval(rng, centre, radius, elongation=1.2, roughness=0.01)
        contents = _line(yolk_sac, rng.uniform(0.7, 1.6)) * rng.uniform(0.5, 1)
    if not is_empty and happens(rng, _EMBRYO_CHANCE):
        contents = np.maximum(contents, _embryo(rng, sac))
    if happens(rng, _AMNION_CHANCE):
        centre = sac.centre + rng.normal(0, 0.2 * sac.radius, 2)
        amnion = _oval(rng, centre, sac.radius * 0.7, elongation=1.4, roughness=0.03)
        contents = np.maximum(contents, _line(amnion, width=1) * rng.uniform(0.2, 0.5))
    return contents


def _embryo(rng: Generator, sac: _Space) -> Floats:
    """A trunk, and up to two more parts around it."""
    trunk_centre = sac.centre + rng.normal(0, 0.35 * sac.radius, 2)
    size = sac.radius * rng.uniform(0.15, 0.62)
    embryo: Floats = np.zeros(_SHAPE, np.float32)
    for part in range(rng.integers(1, 4)):
        centre = trunk_centre + rng.normal(0, 0.7 * size, 2)
        if part == 0:
            centre = trunk_centre
        outside = _oval(rng, centre, size * rng.uniform(0.6, 1), elongation=2.5, roughness=0.12)
        embryo = np.maximum(embryo, _inside(outside, 2.5) * _patchiness(rng, 0.3, (40, 40)))
    return embryo


def _decoy(rng: Generator, greys: Floats, speckle: Floats, space: _Space) -> _Drawn:
    """A cyst, a bladder or a vessel: its wall is thin or unseen, and nothing lives in it."""
    elongation = 6 if space.radius < _LARGEST_VESSEL_RADIUS else 2
    outside = _oval(rng, space.centre, space.radius, elongation, roughness=rng.uniform(0, 0.1))
    nearby = _inside(outside - rng.uniform(5, 50), 30) * rng.uniform(0.3, 1)
    surroundings = nearby * rng.uniform(35, 110) * speckle * _patchiness(rng, 0.35, (8, 12))
    wall = _line(outside, width=2.5) * rng.uniform(0, 7) ** 2 * speckle
    greys = _with_fluid(rng, np.maximum(greys, surroundings) + wall, outside, speckle, space)
    if happens(rng, _SEPTUM_CHANCE):
        septum = _line(smooth_noise(rng, _SHAPE, (4, 3)), width=0.04)
        greys = greys + _inside(outside, 2) * septum * rng.uniform(15, 60)
    return _Drawn(greys, outside)


def _fan(rng: Generator) -> Floats:
    """The gain in an abdominal probe's sector or a vaginal probe's wide one, and 0 outside."""
    if happens(rng, _VAGINAL_PROBE_CHANCE):
        apex_height = rng.uniform(5, 25)
        half_angle = rng.uniform(1, 1.4)
    else:
        apex_height = rng.uniform(40, 130)
        half_angle = rng.uniform(0.5, 0.75)
    across = _X - SIZE[0] / 2
    down = _Y + apex_height
    depth = np.hypot(across, down) - apex_height
    probe_depth = 14
    inside = (np.abs(np.arctan2(across, down)) < half_angle) & (depth > probe_depth)
    inside &= depth < SIZE[1]
    attenuation = np.exp(-depth * rng.uniform(0, 0.003))
    return np.asarray(inside * attenuation, np.float32)
