"""A shape that a task may hold."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto
from typing import TypeAlias

from obgyn.geometry.shapes import Shape
from obgyn.results.codes import Code

Colour: TypeAlias = tuple[int, int, int]

YELLOW: Colour = (255, 214, 0)
GREEN: Colour = (120, 255, 120)
CYAN: Colour = (0, 220, 255)
PINK: Colour = (255, 140, 200)
LAVENDER: Colour = (170, 170, 255)
WHITE: Colour = (255, 255, 255)


class Lock(Enum):
    """When a shape can't be dragged."""

    NEVER = auto()
    WHILE_DERIVED = auto()
    """Until the user draws one of her own."""
    ALWAYS = auto()


@dataclass(frozen=True)
class Part:
    """One named shape of a task."""

    name: str
    """As cases store it. A `Message` is also translated where a panel shows it."""
    shape: type[Shape]
    colour: Colour = YELLOW
    prompt: str = ""
    """How to draw it. A part without one can't be drawn by hand."""
    mask_label: int = 0
    """Its value in a mask. With 0 it isn't in the mask."""
    locked: Lock = Lock.NEVER
    code: Code | None = None
    """What it outlines, for a DICOM segmentation."""
