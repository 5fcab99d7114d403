"""What the user is correcting, and with which tool."""

from __future__ import annotations

from enum import StrEnum
from typing import NamedTuple


class Selection(NamedTuple):
    """A shape by its name, with one of its handles or none."""

    name: str
    handle: int | None = None


class Tool(StrEnum):
    """What the mouse does to an outline. Calipers and landmarks are simply dragged."""

    PULL = "pull"
    """A drag moves a point, and its neighbours follow."""
    POINT = "point"
    """A drag moves one point."""
    REDRAW = "redraw"
    """A stroke replaces the arc between its ends."""
    INCLUDE = "include"
    """A click marks a place that belongs inside."""
    EXCLUDE = "exclude"
    """A click marks a place that belongs outside."""

    @property
    def drags(self) -> bool:
        """Whether handles can be dragged with it."""
        return self in (Tool.PULL, Tool.POINT)

    @property
    def marks(self) -> bool:
        """Whether a click with it goes to the assist."""
        return self in (Tool.INCLUDE, Tool.EXCLUDE)
