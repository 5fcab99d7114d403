"""Curves that a panel or a report draws."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from obgyn.geometry.shapes import Floats


@dataclass(frozen=True)
class Chart:
    """Curves that share their axes. A curve is NaN where it has no value."""

    title: str
    x_label: str
    y_label: str
    x: Floats
    curves: Mapping[str, Floats]
    limits: tuple[str, ...] = ()
    """The curves that are limits of the normal range."""
