"""Simulated screens that show no scan to measure: traces, report pages and 3D renderings.

Greys run from 0 to 255, and lengths are in pixels. Every chance and range was chosen by hand.
"""

from __future__ import annotations

import string

import cv2
import numpy as np
from numpy.random import Generator

from obgyn.geometry.shapes import Floats, Pixels
from obgyn.geometry.views import View
from obgyn.training.draws import any_of, happens, smooth_noise
from obgyn.training.pictures import Picture

_WIDTH = 320
_HEIGHT = 240
_SHAPE = (_HEIGHT, _WIDTH)
_LETTERS = list(string.ascii_letters + string.digits * 4 + "    ./%")
_SMALL_SCAN_CHANCE = 0.8
"""How often a trace has the scan above it, on which it was taken."""
_M_MODE_CHANCE = 0.25
_WHITE_PAGE_CHANCE = 0.4
_CHART_CHANCE = 0.4


def trace(rng: Generator, scan: Picture) -> Pixels:
    """A Doppler spectrum or an M-mode strip, as a rule under a small scan."""
    screen = np.zeros(_SHAPE, np.uint8)
    top = 0
    if happens(rng, _SMALL_SCAN_CHANCE):
        top = int(_HEIGHT * rng.uniform(0.3, 0.6))
        width = int(top * rng.uniform(1.2, 1.7))
        left = int((_WIDTH - width) * rng.uniform(0.3, 0.7))
        screen[:top, left : left + width] = View.fitting(scan.area, (width, top)).sample(scan.frame)
    height = _HEIGHT - top
    draw_strip = _m_mode if happens(rng, _M_MODE_CHANCE) else _spectrum
    strip = draw_strip(rng, height)
    grain = np.abs(1 + 0.35 * smooth_noise(rng, strip.shape, (_WIDTH // 2, height // 2)))
    screen[top:] = np.clip(strip * grain, 0, 255)
    return screen


def _beats(rng: Generator) -> Floats:
    """A pulse from 0 to 1 for each column, which rises fast and falls slowly."""
    phase = (np.arange(_WIDTH) / rng.uniform(25, 110) + rng.random()) % 1
    rise = phase / rng.uniform(0.08, 0.3)
    return np.asarray(rise * np.exp(1 - rise))


def _spectrum(rng: Generator, height: int) -> Floats:
    diastole = rng.uniform(-0.1, 0.6)
    envelope = (diastole + (1 - diastole) * _beats(rng)) * rng.uniform(0.35, 0.7)
    velocity = rng.uniform(0.65, 0.9) - np.linspace(0, 1, height)[:, None]
    flow = (velocity > 0) & (velocity < envelope)
    vein = (velocity < 0) & (velocity > rng.uniform(-0.2, 0.1))
    strip = (flow | vein) * rng.uniform(70, 220) + rng.uniform(0, 15)
    return np.asarray(strip[:: any_of(rng, (1, 1, -1))])


def _m_mode(rng: Generator, height: int) -> Floats:
    layers = np.abs(smooth_noise(rng, (height, 1), (1, height // 5)))[:, 0]
    depth = np.arange(height)[:, None]
    moving = np.exp(-(((depth / height - rng.uniform(0.3, 0.7)) / 0.15) ** 2))
    moved = depth + moving * _beats(rng) * rng.uniform(2, 12)
    return np.asarray(np.interp(moved, depth[:, 0], layers) * rng.uniform(40, 110))


def report_page(rng: Generator) -> Pixels:
    """A table of words and numbers, perhaps with a growth chart."""
    paper = int(rng.integers(0, 70))
    ink = int(rng.integers(150, 256))
    if happens(rng, _WHITE_PAGE_CHANCE):
        paper, ink = 255 - paper, 255 - ink
    page = np.full(_SHAPE, paper, np.uint8)
    pitch = int(rng.integers(8, 22))
    columns = range(int(rng.integers(2, 20)), _WIDTH, int(rng.integers(45, 130)))
    for top in range(pitch, int(_HEIGHT * rng.uniform(0.4, 1)), pitch):
        if happens(rng, 0.25):
            page[top + 2 : top + rng.integers(3, pitch)] = (paper + ink) // 2
        for left in columns:
            text = "".join(rng.choice(_LETTERS, rng.integers(0, 10)))
            cv2.putText(page, text, (left, top), cv2.FONT_HERSHEY_SIMPLEX, pitch / 45, ink)
    if happens(rng, _CHART_CHANCE):
        _draw_chart(page, paper, ink, rng)
    return page


def _draw_chart(page: Pixels, paper: int, ink: int, rng: Generator) -> None:
    left, top = rng.integers(10, 130, 2).tolist()
    right, bottom = _WIDTH - 10, _HEIGHT - 10
    page[top:bottom, left:right] = paper
    cv2.rectangle(page, (left, top), (right, bottom), ink)
    age = np.linspace(0, 1, 20)
    growth = age ** rng.uniform(0.6, 2)
    for centile in (0.7, 0.82, 0.94):
        curve = np.column_stack(
            [left + age * (right - left), bottom - centile * growth * (bottom - top)]
        )
        cv2.polylines(page, [curve.astype(np.int32)], False, ink)


def rendering(rng: Generator) -> Pixels:
    """A lumpy surface that is lit from one side, on black."""
    rows, columns = np.indices(_SHAPE, np.float32)
    across = (columns / _WIDTH - rng.uniform(0.4, 0.6)) / rng.uniform(0.25, 0.5)
    down = (rows / _HEIGHT - rng.uniform(0.4, 0.6)) / rng.uniform(0.35, 0.6)
    dome = 1 - across**2 - down**2 + 0.25 * smooth_noise(rng, _SHAPE, (6, 5))
    folds = np.abs(smooth_noise(rng, _SHAPE, (7, 6))) * rng.uniform(4, 22)
    ripples = smooth_noise(rng, _SHAPE, (40, 30)) * rng.uniform(0.1, 1.2)
    slope_down, slope_across = np.gradient(70 * np.sqrt(np.maximum(dome, 0)) + folds + ripples)
    light_across, light_down = rng.normal(0, 0.5, 2)
    facing = 1 + light_across * slope_across + light_down * slope_down
    shade = facing / np.sqrt(1 + slope_across**2 + slope_down**2)
    greys = (0.15 + np.clip(shade, 0, 1.2)) * rng.uniform(120, 200) * (dome > 0)
    return np.asarray(np.clip(greys, 0, 255), np.uint8)
