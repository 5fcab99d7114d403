"""Select the image in view: one patient's numbers never stand beside another's picture."""

from __future__ import annotations

import slicer
import vtk
from slicer.util import VTKObservationMixin

from obgyn.errors import ObGynError
from obgyn_slicer.scene import views
from obgyn_slicer.session import Session
from obgyn_slicer.tools.selecting import select_in_background


class Following:
    """Follows the views for one module, for as long as it is entered."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._presence = session.workspace.presence
        self._observers = VTKObservationMixin()
        self._sight: list[views.Sight] = []
        self._is_due = False
        self._is_new_scene = False
        session.workspace.image_lost.connect(self._on_image_lost)

    def enter(self) -> None:
        """Take up the image in view, or else show the module's own."""
        self._observers.removeObservers()
        self._take_views()
        self._presence.enter()
        scene = slicer.mrmlScene
        self._observers.addObserver(scene, scene.EndImportEvent, self._on_scene_loaded)
        self._observers.addObserver(scene, scene.EndBatchProcessEvent, self._on_views)
        self._observers.addObserver(scene, scene.NodeAddedEvent, self._on_views)
        self._watch_views()
        self._session.refresh()  # Another module may have changed the examination.

    def exit(self) -> None:
        """Stop following, hide the shapes, and stop waiting for clicks."""
        self._observers.removeObservers()
        if self._session.clicks:
            self._session.cancel()
        self._presence.exit()

    def _watch_views(self) -> None:
        """A layout may have brought new views."""
        for node in views.nodes_of_views():
            if not self._observers.hasObserver(node, vtk.vtkCommand.ModifiedEvent, self._on_views):
                self._observers.addObserver(node, vtk.vtkCommand.ModifiedEvent, self._on_views)

    def _on_scene_loaded(self, *_: object) -> None:
        self._is_new_scene = True
        self._on_views()

    def _on_image_lost(self) -> None:
        """What is left in view may be worked on, such as its second series."""
        self._sight = []
        self._on_views()

    def _on_views(self, *_: object) -> None:
        # A loader changes the views one at a time, and may describe its volume only afterwards.
        if not self._is_due:
            self._is_due = True
            self._session.loop.soon(self._catch_up)

    def _catch_up(self) -> None:
        self._is_due = False
        if not self._presence.is_entered or slicer.mrmlScene.IsBatchProcessing():
            return
        self._watch_views()
        if self._is_new_scene:
            self._take_views()
            self._session.refresh()  # A list of images takes none while a scene is loading.
        elif views.sight() != self._sight:
            self._follow()

    def _take_views(self) -> None:
        self._is_new_scene = False
        self._follow()
        self._session.workspace.bring_into_view()

    def _follow(self) -> None:
        """A picture that is seen face on counts before one that is seen from its edge."""
        session = self._session
        workspace = session.workspace
        own = (workspace.volume, workspace.partner_volume)
        self._sight = views.sight()
        others = [seen for seen in self._sight if seen.volume not in own]
        if workspace.is_in_view or not others:
            return
        face_on = [seen for seen in others if seen.is_face_on]

        def is_still_in_view() -> bool:
            return self._presence.is_entered and chosen in views.sight()

        chosen = (face_on or others)[0]
        try:
            select_in_background(session, chosen.volume, is_still_in_view)
        except ObGynError as error:
            session.set_failure(error)
        self._sight = views.sight()
