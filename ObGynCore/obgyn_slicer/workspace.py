"""Keep one task's open case, its markups and the scene in step."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import slicer
import vtk

from obgyn.cases.case import Case
from obgyn.errors import ObGynError
from obgyn.tasks.registry import TASKS
from obgyn.tasks.task import Task
from obgyn_slicer import views
from obgyn_slicer.images import Image, volume_of
from obgyn_slicer.markups import Edit, Markups
from obgyn_slicer.stored import OpenCase, open_case

_SELECTED, _TASK = "volume", "task"


class Workspace(slicer.util.VTKObservationMixin):
    """`parameters` gives the module's parameter node, which remembers the selected image across saving."""

    def __init__(
        self,
        task: Task,
        parameters: Callable[[], Any],
        changed: Callable[[], None],
        entered: Callable[[], None],
        leaving: Callable[[], None],
        dragged: Callable[[Case, int, str], None],
    ) -> None:
        super().__init__()
        self.task, self._parameters = task, parameters
        self._changed, self._entered, self._leaving, self._dragged = (
            changed,
            entered,
            leaving,
            dragged,
        )
        self.opened: OpenCase | None = None
        self.problem = ""
        """Why a saved selection couldn't be resumed."""
        self.hidden: set[str] = set()
        self.drag = task.drag
        """What dragging a handle does, which a module may change."""
        self.markups, self.partner_markups = (
            Markups(partial(self._on_edit, pane), self._on_release) for pane in (0, 1)
        )
        self._drag: tuple[Case, int, str] | None = None
        self._seen: object = None
        self._histories: dict[str, Any] = {}
        self._pixels, self._views = (slicer.util.VTKObservationMixin() for _ in range(2))
        """Each is emptied as a whole: removing one method's observers would keep their nodes alive."""
        scene = slicer.mrmlScene
        self.addObserver(scene, scene.StartCloseEvent, self._on_close)
        self.addObserver(scene, scene.EndImportEvent, self.resume)
        self.addObserver(scene, scene.NodeRemovedEvent, self._on_node_removed)

    @property
    def case(self) -> Case | None:
        """The open case, as it stands in the middle of a drag."""
        if self._drag:
            return self._drag[0]
        return self.opened.history.case if self.opened else None

    @property
    def dragging(self) -> bool:
        return self.markups.dragging or self.partner_markups.dragging

    def select(self, node: Any) -> None:
        volume = volume_of(node) if node else None
        if self.opened and volume is self.opened.image.volume:
            return
        self._release_image()
        self.problem = ""
        try:
            if node:
                self._open(Image(volume))
                self._entered()
        finally:
            self._parameters().SetNodeReferenceID(
                _SELECTED, self.opened.image.volume.GetID() if self.opened else None
            )
            self.refresh()

    def switch(self, task: Task) -> None:
        """Work on another measurement of the same image."""
        volume = self.opened.image.volume if self.opened else None
        self._release_image()
        self.task, self.drag = task, task.drag
        self._parameters().SetParameter(_TASK, task.name)
        self.select(volume)

    def _open(self, image: Image) -> None:
        opened = self.opened = open_case(self.task, image)
        self._histories = {
            key: each for key, each in self._histories.items() if slicer.mrmlScene.GetNodeByID(key)
        }
        earlier = self._histories.get(opened.node.GetID())
        if earlier and earlier.case == opened.history.case:
            opened.history = earlier
        self._histories[opened.node.GetID()] = opened.history
        views.show(image.volume)
        self._pixels.addObserver(image.volume, image.volume.ImageDataModifiedEvent, self._on_pixels)
        self.watch_views()

    def set_partner(self, image: Image | None) -> None:
        assert self.opened
        self.partner_markups.clear()
        self.opened.set_partner(image)

    def watch_views(self) -> None:
        """Called again when a series or a view has been added."""
        assert self.opened
        self._views.removeObservers()
        for image in filter(None, (self.opened.image, self.opened.partner)):
            self._watch(image)

    def _watch(self, image: Image) -> None:
        self._views.addObserver(image.volume, image.volume.TransformModifiedEvent, self._on_view)
        for each in filter(None, [image.volume, image.browser]):
            self._observe(each)
        for logic in views.slice_logics():
            self._observe(logic.GetSliceCompositeNode())
            if len(image.arrays) > 1 and not image.sequence:
                self._observe(logic.GetSliceNode())

    def _observe(self, node: Any) -> None:
        if not self._views.hasObserver(node, vtk.vtkCommand.ModifiedEvent, self._on_view):
            self._views.addObserver(node, vtk.vtkCommand.ModifiedEvent, self._on_view)

    def _release_image(self) -> None:
        self._leaving()
        self._views.removeObservers()
        self._pixels.removeObservers()
        self.markups.clear()
        self.partner_markups.clear()
        self.opened = self._drag = self._seen = None

    def resume(self, *_: object) -> None:
        """Select the image that the scene was saved with."""
        volume, task = (
            self._parameters().GetNodeReference(_SELECTED),
            TASKS.get(self._parameters().GetParameter(_TASK)),
        )
        if task and task is not self.task:
            self._release_image()
            self.task, self.drag = task, task.drag
        self._select_quietly(volume)

    def _select_quietly(self, volume: Any) -> None:
        try:
            self.select(volume)
        except ObGynError as error:
            self.problem = str(error)
            self._changed()

    def close(self) -> None:
        self._release_image()
        self.removeObservers()

    def _on_close(self, *_: object) -> None:
        self._release_image()
        self._histories.clear()
        self._changed()

    def _on_node_removed(self, *_: object) -> None:
        if self.opened and not slicer.mrmlScene.IsNodePresent(self.opened.image.volume):
            self.select(None)
        elif (
            self.opened
            and self.opened.partner
            and not slicer.mrmlScene.IsNodePresent(self.opened.partner.volume)
        ):
            self.set_partner(None)
            self.watch_views()
            self.refresh()

    def _on_pixels(self, *_: object) -> None:
        image = self.opened.image if self.opened else None
        if image and not image.sequence and image.current_digest() != image.digest:
            self._release_image()
            self._select_quietly(image.volume)

    def _view_state(self, image: Image) -> tuple[int, bytes, str | None, list[str]]:
        frame = image.frame
        view_ids = [logic.GetSliceNode().GetID() for logic in views.showing(image.volume)]
        return (
            frame,
            image.pixel_to_ras(frame).tobytes(),
            image.volume.GetTransformNodeID(),
            view_ids,
        )

    def _on_view(self, *_: object) -> None:
        if (
            self.opened
            and [self._view_state(image) for image, _ in self.opened.panes] != self._seen
        ):
            self.refresh()

    def refresh(self) -> None:
        if self.opened and (case := self.case):
            panes = self.opened.panes
            states = self._seen = [self._view_state(image) for image, _ in panes]
            if len(panes) == 1:
                self.partner_markups.clear()
            for markups, (image, first), state in zip(
                (self.markups, self.partner_markups), panes, states, strict=False
            ):
                index, _, transform_id, view_ids = state
                visible = self.task.visible(case, first + index)
                drawing = {
                    name: shape for name, shape in visible.items() if name not in self.hidden
                }
                locks = {
                    "never": (),
                    "while derived": visible.keys() - case.drawing(first + index).keys(),
                    "always": visible,
                }
                locked = [part.name for part in self.task.parts if part.name in locks[part.locked]]
                markups.show(
                    self.task.parts,
                    drawing,
                    locked,
                    image.pixel_to_ras(index),
                    transform_id,
                    view_ids,
                )
        self._changed()

    def _on_edit(self, pane: int, edit: Edit) -> None:
        assert self.opened
        image, first = self.opened.panes[pane]
        case, frame = self.opened.history.case, first + image.frame
        if image.browser:
            image.browser.SetPlaybackActive(False)
        if edit.handle is None:
            case = self.task.edit(case, frame, edit.name, edit.shape)
        else:
            case = self.drag(case, frame, edit.name, edit.handle, edit.to)
        self._drag = case, frame, edit.name
        self.refresh()

    def _on_release(self) -> None:
        if self._drag:
            drag, self._drag = self._drag, None
            self._dragged(*drag)
