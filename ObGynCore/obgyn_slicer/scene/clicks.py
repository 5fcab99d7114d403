"""Collect the user's clicks in a slice view, through Slicer's place mode."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import slicer

from obgyn.geometry.shapes import Floats
from obgyn.tasks.part import WHITE
from obgyn_slicer.protocols import EventLoop
from obgyn_slicer.scene.markup_nodes import new_markup
from obgyn_slicer.scene.nodes import is_in_scene, remove


class Clicks:
    """Waits for `count` clicks, or until the user right-clicks or leaves place mode.

    `done` then gets them in world RAS, unless they were cancelled.
    """

    def __init__(
        self, loop: EventLoop, count: int | None, prompt: str, done: Callable[[Floats], None]
    ) -> None:
        self.prompt = prompt
        self._loop = loop
        self._count = count
        self._done = done
        self._node = new_markup("Fiducial" if count else "Curve", "clicks", WHITE)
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
        self._interaction.SetPlaceModePersistence(0)
        self._interaction.SwitchToViewTransformMode()
        if is_in_scene(self._node):
            remove(self._node)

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
        self._done(np.array(placed[: self._count]).reshape(-1, 3))
