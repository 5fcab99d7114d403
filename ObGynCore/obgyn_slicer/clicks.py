"""Collect the user's clicks in a slice view, through Slicer's place mode."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import qt
import slicer

from obgyn.geometry.shapes import Floats
from obgyn_slicer.markups import new_markup, remove


class Clicks:
    """Ends after `count` clicks, or when the user right-clicks or leaves place mode. `done` gets world RAS."""

    def __init__(self, count: int | None, prompt: str, done: Callable[[Floats], None]) -> None:
        self.prompt, self._count, self._done = prompt, count, done
        self._node = new_markup("Fiducial" if count else "Curve", "clicks", (255, 255, 255))
        application = slicer.app.applicationLogic()
        selection, self._interaction = (
            application.GetSelectionNode(),
            application.GetInteractionNode(),
        )
        selection.SetReferenceActivePlaceNodeClassName(self._node.GetClassName())
        selection.SetActivePlaceNodeID(self._node.GetID())
        self._interaction.SetPlaceModePersistence(1)
        self._interaction.SetCurrentInteractionMode(self._interaction.Place)
        self._observers = [
            (each, each.AddObserver(event, self._on_event))
            for each, event in (
                (self._node, self._node.PointPositionDefinedEvent),
                (self._interaction, self._interaction.InteractionModeChangedEvent),
            )
        ]

    def _on_event(self, *_: object) -> None:
        enough = self._count and self._node.GetNumberOfDefinedControlPoints() >= self._count
        if enough or self._interaction.GetCurrentInteractionMode() != self._interaction.Place:
            # The view is still handling the click on this node, so it can't be removed yet.
            qt.QTimer.singleShot(0, self._finish)

    def _finish(self) -> None:
        if not self._observers:
            return
        node = self._node
        placed = [
            node.GetNthControlPointPositionWorld(index)
            for index in range(node.GetNumberOfControlPoints())
            if node.GetNthControlPointPositionStatus(index) == node.PositionDefined
        ]
        self.cancel()
        self._done(np.array(placed[: self._count]).reshape(-1, 3))

    def cancel(self) -> None:
        for each, tag in self._observers:
            each.RemoveObserver(tag)
        self._observers = []
        self._interaction.SetPlaceModePersistence(0)
        self._interaction.SwitchToViewTransformMode()
        if self._node.GetScene():
            remove(self._node)
