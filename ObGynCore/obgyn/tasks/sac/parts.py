"""The shapes of a sac and of its twin: an outline, its smallest rectangle, and two diameters."""

from __future__ import annotations

from typing import NamedTuple

from obgyn.geometry.shapes import Curve, Rectangle, Ruler
from obgyn.messages import Message
from obgyn.tasks.part import CYAN, GREEN, LAVENDER, PINK, YELLOW, Colour, Lock, Part


class SacShapes(NamedTuple):
    """The names of one sac's shapes."""

    outline: str
    rectangle: str
    long: str
    short: str


FIRST = SacShapes(Message("sac"), "sac rectangle", "sac long", "sac short")
TWIN = SacShapes(Message("twin sac"), "twin sac rectangle", "twin sac long", "twin sac short")
SACS = (FIRST, TWIN)


def _parts(sac: SacShapes, colour: Colour) -> tuple[Part, ...]:
    prompt = Message("Click around the inner edge of the sac, then right-click.")
    return (
        Part(sac.outline, Curve, colour, prompt, mask_label=1),
        Part(sac.rectangle, Rectangle, LAVENDER),
        Part(sac.long, Ruler, GREEN, locked=Lock.ALWAYS),
        Part(sac.short, Ruler, CYAN, locked=Lock.ALWAYS),
    )


PARTS = (*_parts(FIRST, YELLOW), *_parts(TWIN, PINK))
