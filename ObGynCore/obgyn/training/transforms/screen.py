"""What a scanner burns into its picture. Every default was chosen by hand."""

from __future__ import annotations

import string
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from obgyn.geometry.shapes import Floats, Pixels
from obgyn.training.draws import Range, any_of, happens
from obgyn.training.transforms.greys import WHITE, Look, to_greys, to_pixels

_LETTERS = list(string.ascii_uppercase + string.digits * 3 + " ./:%cmHz")
_LINE_HEIGHT_PX = 32
"""Of OpenCV's font, at a size of 1."""
_TEXT_STARTS = ((-0.05, 0.1), (0.7, 0.95), (0.0, 1.0))
"""As shares of the width: at the left edge, at the right edge, or anywhere."""


@dataclass(frozen=True)
class ScreenClutter(Look):
    """Burn in text, a grey bar, ruler ticks, calipers and a title bar."""

    ink: tuple[int, int] = (130, 256)
    most_text_blocks: int = 3
    font_size: Range = (0.14, 0.36)
    grey_bar_chance: float = 0.35
    ticks_chance: float = 0.35
    calipers_chance: float = 0.3
    title_bar_chance: float = 0.15

    def __call__(self, greys: Floats, rng: Generator) -> Floats:
        screen = to_pixels(greys)
        ink = int(rng.integers(*self.ink))
        for _ in range(rng.integers(self.most_text_blocks + 1)):
            _draw_text(screen, ink, rng.uniform(*self.font_size), rng)
        if happens(rng, self.grey_bar_chance):
            _draw_grey_bar(screen, rng)
        if happens(rng, self.ticks_chance):
            _draw_ticks(screen, ink, rng)
        if happens(rng, self.calipers_chance):
            _draw_calipers(screen, ink, rng)
        if happens(rng, self.title_bar_chance):
            _draw_title_bar(screen, rng)
        return to_greys(screen)


def _draw_text(screen: Pixels, ink: int, font_size: float, rng: Generator) -> None:
    height, width = screen.shape
    left = int(width * rng.uniform(*any_of(rng, _TEXT_STARTS)))
    top = rng.uniform(0, height)
    line_count = rng.integers(1, 7)
    for line in range(line_count):
        letter_count = rng.integers(3, 14)
        text = "".join(rng.choice(_LETTERS, letter_count))
        start = (left, int(top + line * font_size * _LINE_HEIGHT_PX))
        cv2.putText(screen, text, start, cv2.FONT_HERSHEY_SIMPLEX, font_size, ink, 1, cv2.LINE_AA)


def _draw_grey_bar(screen: Pixels, rng: Generator) -> None:
    height, width = screen.shape
    left = int(width * any_of(rng, (0.02, 0.95)))
    right = left + rng.integers(2, 7)
    top = rng.integers(0, height // 2)
    ramp = np.linspace(WHITE, 0, height // 3)
    screen[top : top + len(ramp), left:right] = ramp[:, None]


def _draw_ticks(screen: Pixels, ink: int, rng: Generator) -> None:
    length_px = 2
    left = rng.integers(0, screen.shape[1] - length_px)
    pitch_px = rng.integers(5, 20)
    screen[::pitch_px, left : left + length_px] = ink


def _draw_calipers(screen: Pixels, ink: int, rng: Generator) -> None:
    start, end = rng.uniform(0.1, 0.9, (2, 2)) * screen.shape[::-1]
    dots = np.linspace(start, end, num=25).astype(int)
    screen[dots[:, 1], dots[:, 0]] = ink
    for x, y in dots[[0, -1]].tolist():
        cv2.drawMarker(screen, (x, y), ink, cv2.MARKER_CROSS, markerSize=5)


def _draw_title_bar(screen: Pixels, rng: Generator) -> None:
    height_px = rng.integers(3, max(4, len(screen) // 10))
    screen[:height_px] = rng.integers(0, 90)
