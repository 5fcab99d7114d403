"""The left mouse button in slice views, and the line that it leaves in a stroke."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import slicer
import vtk

from obgyn.geometry.shapes import XY, Floats
from obgyn.tasks.part import WHITE
from obgyn_slicer.scene import application
from obgyn_slicer.scene.markup_nodes import NodePool
from obgyn_slicer.scene.nodes import Node
from obgyn_slicer.signals import Signal

_BEFORE_SLICER = 1.0
"""Observers of a higher priority are called first, and Slicer's have none."""
_STILL_PX = 3
"""A hand that moves no further between press and release has clicked."""
_STROKE = "stroke"
_SHOWN_STEP_PX = 4
"""A stroke is shown in pieces of this length, as each point more slows the view."""


class Spot(NamedTuple):
    """Where the mouse is."""

    view: Node
    place: XY
    """In the view's pixels, right and down from its top-left corner."""

    @property
    def world(self) -> Floats:
        """In RAS."""
        x, y = self.place
        height = self.view.GetDimensions()[1]
        return np.array(self.view.GetXYToRAS().MultiplyPoint((x, height - y, 0, 1))[:3])


class Mouse:
    """Tells of each event just before Slicer acts on it, and keeps none from Slicer."""

    def __init__(self) -> None:
        self.hovered: Signal[[Spot]] = Signal()
        self.pressed: Signal[[Spot]] = Signal()
        """Only without Shift, Ctrl or Alt, which belong to Slicer."""
        self.dragged: Signal[[Spot]] = Signal()
        self.dropped: Signal[[]] = Signal()
        """The button was let go after a drag."""
        self.clicked: Signal[[Spot]] = Signal()
        """It was let go where it was pressed."""
        self._observers: list[tuple[Any, int]] = []
        self._press: Spot | None = None
        self._has_moved = False

    def watch(self, views: Sequence[Node]) -> None:
        """Follow the mouse in these slice nodes' views, and in no others."""
        for interactor, tag in self._observers:
            interactor.RemoveObserver(tag)
        self._observers = []
        self._press = None
        handlers: dict[int, Callable[[Node, Any, object], None]] = {
            vtk.vtkCommand.MouseMoveEvent: self._on_move,
            vtk.vtkCommand.LeftButtonPressEvent: self._on_press,
            vtk.vtkCommand.LeftButtonReleaseEvent: self._on_release,
        }
        for view in views:
            interactor = application.interactor_of(view)
            if interactor is None:
                continue
            for event, handler in handlers.items():
                tag = interactor.AddObserver(event, partial(handler, view), _BEFORE_SLICER)
                self._observers.append((interactor, tag))

    def _on_move(self, view: Node, interactor: Any, _: object) -> None:
        spot = _spot(view, interactor)
        if self._press is None:
            self.hovered.emit(spot)
        elif view is self._press.view:
            self._has_moved |= math.dist(spot.place, self._press.place) > _STILL_PX
            if self._has_moved:
                self.dragged.emit(spot)

    def _on_press(self, view: Node, interactor: Any, _: object) -> None:
        if interactor.GetShiftKey() or interactor.GetControlKey() or interactor.GetAltKey():
            return
        self._press = _spot(view, interactor)
        self._has_moved = False
        self.pressed.emit(self._press)

    def _on_release(self, *_: object) -> None:
        press = self._press
        self._press = None
        if press and self._has_moved:
            self.dropped.emit()
        elif press:
            self.clicked.emit(press)


def _spot(view: Node, interactor: Any) -> Spot:
    x, y = interactor.GetEventPosition()
    return Spot(view, (x, view.GetDimensions()[1] - y))


def interaction_node() -> Node:
    """Slicer's mouse mode."""
    return slicer.app.applicationLogic().GetInteractionNode()


class Stroke:
    """The way that the mouse has gone since it was pressed, shown in that view."""

    def __init__(self, start: Spot) -> None:
        self.spots = [start]
        self._world = [start.world]
        self._last_shown = start
        self._pool = NodePool()

    def extend(self, spot: Spot) -> None:
        """Go on to another place."""
        self.spots.append(spot)
        self._world.append(spot.world)
        if math.dist(spot.place, self._last_shown.place) < _SHOWN_STEP_PX:
            return
        if not self._pool.has(_STROKE):
            node = self._pool.add(_STROKE, "Curve", _STROKE, WHITE)
            node.GetDisplayNode().SetViewNodeIDs([spot.view.GetID()])
            self._show(self._last_shown)
        self._show(spot)

    def finish(self) -> Floats:
        """Take the line away, and return its points in world RAS."""
        self._pool.clear()
        return np.array(self._world)

    def _show(self, spot: Spot) -> None:
        node = self._pool.nodes[_STROKE]
        was_modifying = node.StartModify()
        index = node.AddControlPointWorld(vtk.vtkVector3d(*spot.world))
        node.SetNthControlPointVisibility(index, False)
        node.EndModify(was_modifying)
        self._last_shown = spot
