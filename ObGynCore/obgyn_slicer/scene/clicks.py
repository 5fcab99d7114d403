"""Collect the user's clicks in a slice view, through Slicer's place mode."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np
import slicer

from obgyn.errors import ShapeError
from obgyn.geometry.shapes import SQUARE, Floats, Outline
from obgyn.geometry.strokes import goes_round, traced
from obgyn.tasks.part import WHITE
from obgyn_slicer.protocols import EventLoop
from obgyn_slicer.scene.markup_nodes import new_markup
from obgyn_slicer.scene.mouse import Mouse, Spot, Stroke
from obgyn_slicer.scene.nodes import Node, is_in_scene, remove

_SMALLEST_LOOP_PX = 15
"""A stroke that is smaller on the screen is an unsteady click. Chosen by hand."""


class Clicks:
    """Waits for `count` clicks in `views`, or until the user right-clicks or leaves place mode.

    With no count, one stroke all the way round also stands for the clicks. `done` then gets
    them in world RAS, unless they were cancelled.
    """

    def __init__(
        self,
        loop: EventLoop,
        count: int | None,
        prompt: str,
        done: Callable[[Floats], None],
        views: Sequence[Node],
    ) -> None:
        self.prompt = prompt
        self._loop = loop
        self._count = count
        self._done = done
        # Slicer's toolbar follows the markup that is being placed, and can't find a hidden one.
        self._node = new_markup("Fiducial" if count else "Curve", "clicks", WHITE, is_listed=True)
        # A view that shows the image from its edge then takes no clicks.
        self._node.GetDisplayNode().SetViewNodeIDs([view.GetID() for view in views])
        self._stroke: Stroke | None = None
        self._traced: Floats | None = None
        self._mouse = Mouse()
        if count is None:
            self._mouse.pressed.connect(self._on_press)
            self._mouse.dragged.connect(self._on_drag)
            self._mouse.dropped.connect(self._on_drop)
            self._mouse.watch(views)
        application = slicer.app.applicationLogic()
        selection = application.GetSelectionNode()
        selection.SetReferenceActivePlaceNodeClassName(self._node.GetClassName())
        selection.SetActivePlaceNodeID(self._node.GetID())
        self._interaction = application.GetInteractionNode()
        self._interaction.SetPlaceModePersistence(1)
        self._interaction.SetCurrentInteractionMode(self._interaction.Place)
        self._is_over = False
        self._observers = slicer.util.VTKObservationMixin()
        self._observers.addObserver(
            self._node, self._node.PointPositionDefinedEvent, self._on_event
        )
        self._observers.addObserver(
            self._interaction, self._interaction.InteractionModeChangedEvent, self._on_event
        )

    def cancel(self) -> None:
        """Leave place mode, and remove the clicks so far."""
        self._is_over = True
        self._observers.removeObservers()
        self._mouse.watch([])
        if self._stroke:
            self._stroke.finish()
        self._interaction.SetPlaceModePersistence(0)
        self._interaction.SwitchToViewTransformMode()
        if is_in_scene(self._node):
            remove(self._node)

    def _on_press(self, spot: Spot) -> None:
        is_first = self._node.GetNumberOfDefinedControlPoints() == 0
        self._stroke = Stroke(spot) if is_first else None

    def _on_drag(self, spot: Spot) -> None:
        if self._stroke:
            self._stroke.extend(spot)

    def _on_drop(self) -> None:
        """Anything but a loop is a click that slipped, and Slicer places its point."""
        if self._stroke is None:
            return
        self._stroke.finish()
        view = self._stroke.spots[0].view
        places = np.array([spot.place for spot in self._stroke.spots])
        if np.ptp(places, axis=0).max() < _SMALLEST_LOOP_PX or not goes_round(places, SQUARE):
            return
        with suppress(ShapeError):
            loop = traced(Outline, places, SQUARE)
            self._traced = np.array([Spot(view, place).world for place in loop.points])
            self._loop.soon(self._finish)

    def _on_event(self, *_: object) -> None:
        has_enough = self._count and self._node.GetNumberOfDefinedControlPoints() >= self._count
        has_left = self._interaction.GetCurrentInteractionMode() != self._interaction.Place
        if has_enough or has_left:
            # The view is still handling the click on this node, so it can't be removed yet.
            self._loop.soon(self._finish)

    def _finish(self) -> None:
        if self._is_over:
            return
        node = self._node
        placed = []
        for index in range(node.GetNumberOfControlPoints()):
            if node.GetNthControlPointPositionStatus(index) == node.PositionDefined:
                placed.append(node.GetNthControlPointPositionWorld(index))
        self.cancel()
        if self._traced is None:
            self._done(np.array(placed[: self._count]).reshape(-1, 3))
        else:
            self._done(self._traced)
