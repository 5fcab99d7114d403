"""Make one scanner's pictures look like many scanners': gain, shadows, speckle, sharpness and screen clutter."""

from __future__ import annotations

import string

import cv2
import numpy as np
from numpy.random import Generator

from obgyn.geometry.shapes import Ellipse, Floats, Pixels

_LETTERS = list(string.ascii_uppercase + string.digits * 3 + " ./:%cmHz")


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def jitter(rng: Generator, degrees: float, stretch: float) -> Floats:
    """A random turn and change of aspect, for `View.warped`."""
    angle, aspect = (
        np.radians(rng.uniform(-degrees, degrees)),
        log_uniform(rng, 1 / stretch, stretch),
    )
    return np.diag([aspect, 1 / aspect]) @ np.array(
        [[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]]
    )


def smooth_noise(rng: Generator, shape: tuple[int, ...], cells: tuple[int, int]) -> Floats:
    """Noise of about unit size that varies over so many cells across and down."""
    coarse = rng.standard_normal(cells[::-1], np.float32)
    return np.asarray(cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC))


def other_scanner(rng: Generator, image: Pixels, strength: float = 1.0) -> Pixels:
    """Change the look and leave every edge in its place. `strength` scales each change's chance."""
    height, width = image.shape
    grey: Floats = image.astype(np.float32) / 255
    lit = cv2.blur(grey, (5, 5)) > 0.004

    def sometimes(chance: float) -> bool:
        return rng.random() < chance * strength

    grey = grey ** log_uniform(rng, 1 - 0.45 * strength, 1 + 0.6 * strength)
    if sometimes(0.6):
        grey = grey * np.exp(smooth_noise(rng, image.shape, (3, 4)) * rng.uniform(0.1, 0.45))
    if sometimes(0.3):
        grey = grey * _shadow(rng, height, width)
    if sometimes(0.3):
        haze = np.abs(
            smooth_noise(rng, image.shape, (5, 6))
            + 0.4 * smooth_noise(rng, image.shape, (12, height // 3))
        )
        grey = grey + lit * haze * rng.uniform(0.02, 0.16)
    if sometimes(0.4):
        grey = np.asarray(
            cv2.GaussianBlur(grey, (0, 0), rng.uniform(0.4, 2.0), sigmaY=rng.uniform(0.3, 1.0))
        )
    if sometimes(0.5):
        grain = (int(width / rng.uniform(1, 5)), int(height / rng.uniform(1, 2.5)))
        grey = grey * (1 + smooth_noise(rng, image.shape, grain) * rng.uniform(0.04, 0.3))
    if sometimes(0.2):
        grey = grey + rng.uniform(0.3, 1.5) * (
            grey - cv2.GaussianBlur(grey, (0, 0), rng.uniform(1, 3))
        )
    if sometimes(0.25):
        grey = grey + lit * rng.standard_normal(image.shape, np.float32) * rng.uniform(0.005, 0.04)
    if sometimes(0.2):
        grey = grey + rng.uniform(-0.06, 0.12)
    return np.asarray(
        np.clip(grey * 255 * log_uniform(rng, 0.65, 1 + 0.7 * strength), 0, 255), np.uint8
    )


def _shadow(rng: Generator, height: int, width: int) -> Floats:
    rows, columns = np.arange(height, dtype=np.float32)[:, None], np.arange(width, dtype=np.float32)
    across = (columns - rng.uniform(0, width) - rng.uniform(-0.5, 0.5) * rows) / (
        width * rng.uniform(0.03, 0.14)
    )
    below = np.clip((rows - rng.uniform(-0.3, 0.6) * height) / 12, 0, 1)
    return np.asarray(1 - rng.uniform(0.5, 0.95) * np.exp(-(across**2)) * below)


def bone_shadows(rng: Generator, image: Pixels, skull: Ellipse) -> Pixels:
    """A mature skull: sound enters through a window in the middle, and both sides are lost in shadow."""
    height, width = image.shape
    x, y = np.arange(width) - skull.centre[0], np.arange(height)[:, None] - skull.centre[1]
    radius = float(np.mean(skull.semi_axes((1, 1))))
    beam = rng.normal(0, 0.45)
    across, down = (
        (x * np.cos(beam) + y * np.sin(beam)) / radius,
        (y * np.cos(beam) - x * np.sin(beam)) / radius,
    )
    window = np.where(across > 0, *rng.uniform(0.3, 1.1, 2)) * (1 + 0.15 * down)
    aside = np.clip((np.abs(across) - window) / rng.uniform(0.15, 0.5), 0, 1)
    below = np.clip((down + rng.uniform(0.3, 1.2)) * 2, 0, 1)
    return np.asarray(
        np.clip(image * (1 - rng.uniform(0.6, 0.95) * aside * below) - rng.uniform(0, 8), 0, 255),
        np.uint8,
    )


def with_cavity(rng: Generator, image: Pixels) -> tuple[Pixels, Ellipse]:
    """Set a smooth fluid space, like a cyst, bladder or heart chamber, into a picture of other tissue."""
    height, width = image.shape
    radius = height * rng.uniform(0.15, 0.45)
    centre = np.multiply((width, height), rng.uniform(0.4, 0.6, 2))
    cavity = Ellipse.from_axes(centre, radius * rng.uniform(1, 1.5), radius, rng.normal(0, 0.7))
    grid = np.dstack(np.meshgrid(np.arange(width), np.arange(height))).astype(float)
    outside = cavity.distances(grid) + smooth_noise(
        rng, image.shape, (5, 4)
    ) * radius * rng.uniform(0, 0.1)
    across, down = np.moveaxis((grid - centre) / radius, -1, 0)
    grain = np.abs(1 + 0.3 * smooth_noise(rng, image.shape, (width // 3, height // 2)))
    tissue = image + rng.uniform(0, 70) * grain * np.exp(
        -np.abs(outside) / (radius * rng.uniform(0.2, 1))
    )
    # Fluid brightens all that lies behind it, where bone would cast a shadow.
    tissue *= 1 + rng.uniform(0, 1.5) * np.exp(-(across**4)) * np.clip(down, 0, 1)
    fluid = grain * (rng.choice([2, 25]) * rng.random() + rng.uniform(0, 30) * np.clip(-down, 0, 1))
    if rng.random() < 0.35:
        septa = np.exp(-((smooth_noise(rng, image.shape, (4, 3)) / rng.uniform(0.03, 0.15)) ** 2))
        fluid = fluid + septa * grain * rng.uniform(20, 90)
    inside = np.clip(0.5 - outside / rng.uniform(1, 5), 0, 1)
    return np.asarray(np.clip(tissue * (1 - inside) + fluid * inside, 0, 255), np.uint8), cavity


def cut_edge(rng: Generator, image: Pixels, deepest: float) -> Pixels:
    """Black out one side, as the edge of a narrower fan does, by up to `deepest` of the picture."""
    height, width = image.shape
    angle = rng.uniform(0, 2 * np.pi)
    along = (
        np.cos(angle) * np.linspace(-0.5, 0.5, width)
        + np.sin(angle) * np.linspace(-0.5, 0.5, height)[:, None]
    )
    return np.asarray(image * (along < 0.5 - rng.uniform(0, deepest)))


def screen_clutter(rng: Generator, image: Pixels) -> Pixels:
    """Burn in text, a grey bar, ruler ticks and calipers."""
    height, width = image.shape
    image = image.copy()
    ink = int(rng.integers(130, 256))
    for _ in range(rng.integers(0, 4)):
        size = rng.uniform(0.14, 0.36)
        x = int(width * rng.choice([rng.uniform(-0.05, 0.1), rng.uniform(0.7, 0.95), rng.random()]))
        y = rng.uniform(0, height)
        for line in range(rng.integers(1, 7)):
            text = "".join(rng.choice(_LETTERS, rng.integers(3, 14)))
            cv2.putText(
                image,
                text,
                (x, int(y + line * size * 32)),
                cv2.FONT_HERSHEY_SIMPLEX,
                size,
                ink,
                1,
                cv2.LINE_AA,
            )
    if rng.random() < 0.35:
        x, top = int(width * rng.choice([0.02, 0.95])), rng.integers(0, height // 2)
        image[top : top + height // 3, x : x + rng.integers(2, 7)] = np.linspace(
            255, 0, height // 3
        )[:, None]
    if rng.random() < 0.35:
        x = rng.integers(0, width - 2)
        image[:: rng.integers(5, 20), x : x + 2] = ink
    if rng.random() < 0.3:
        start, end = rng.uniform(0.1, 0.9, (2, 2)) * (width, height)
        dots = np.linspace(start, end, 25).astype(int)
        image[dots[:, 1], dots[:, 0]] = ink
        for x, y in dots[[0, -1]].tolist():
            cv2.drawMarker(image, (x, y), ink, cv2.MARKER_CROSS, 5)
    if rng.random() < 0.15:
        image[: rng.integers(3, height // 10)] = rng.integers(0, 90)
    return image
