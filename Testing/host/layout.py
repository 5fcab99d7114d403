"""The three slice views, arranged as Slicer's real layout node says."""

from types import SimpleNamespace
from xml.etree import ElementTree

import slicer
import vtk
from PIL import Image

from host.slice_view import SliceView

SIZE = (800, 640)
"""Of the part of the window that the views share."""
_ORIENTATIONS = {"Red": "Axial", "Green": "Coronal", "Yellow": "Sagittal"}
_OTHER_VIEW_COLOUR = (150, 150, 200)
"""Stands for a 3D, plot or table view in a picture."""


class Layout:
    """What Slicer's layout manager does. A view that leaves the layout keeps all its state."""

    def __init__(self, application):
        self.views = {}
        for name, orientation in _ORIENTATIONS.items():
            self.views[name] = SliceView(application, name, orientation)
        self._logic = slicer.vtkMRMLLayoutLogic()
        self._logic.SetMRMLScene(slicer.mrmlScene)
        self.node = self._logic.GetLayoutNode()
        self.boxes = {}
        """The left, top, width and height of each slice view that shows, by its name."""
        self.node.AddObserver(vtk.vtkCommand.ModifiedEvent, self._arrange)
        slicer.mrmlScene.AddObserver(slicer.mrmlScene.EndBatchProcessEvent, self._arrange)
        self.reset()

    def reset(self):
        """As Slicer starts: four-up, with each view in its own orientation."""
        self.node.RemoveAllMaximizedViewNodes()
        self.node.SetViewArrangement(self.node.SlicerLayoutFourUpView)
        for name, orientation in _ORIENTATIONS.items():
            self.views[name].node.SetOrientation(orientation)
        self._arrange()

    def manager(self):
        """What `slicer.app.layoutManager()` gives."""
        return SimpleNamespace(
            layout=self.node.GetViewArrangement(),
            setLayout=self.node.SetViewArrangement,
            layoutLogic=lambda: self._logic,
            sliceWidget=self._slice_widget,
        )

    def _slice_widget(self, name):
        if name not in self.views:
            return None
        view = SimpleNamespace(interactor=lambda: self.views[name].interactor)
        return SimpleNamespace(sliceView=lambda: view)

    def _arrange(self, *_):
        if slicer.mrmlScene.IsBatchProcessing():
            return
        self.boxes = {}
        if self.node.GetNumberOfMaximizedViewNodes():
            self.boxes[self.node.GetMaximizedViewNode(0).GetLayoutName()] = (0, 0, *SIZE)
        elif self.node.GetCurrentLayoutDescription():
            self._divide(
                ElementTree.fromstring(self.node.GetCurrentLayoutDescription()), 0, 0, *SIZE
            )
        for name, view in self.views.items():
            view.node.SetMappedInLayout(name in self.boxes)
            if name in self.boxes:
                view.resize(*self.boxes[name][2:])

    def _divide(self, element, left, top, width, height):
        if element.tag == "view":
            if element.get("singletontag") in self.views:
                self.boxes[element.get("singletontag")] = (left, top, width, height)
            return
        if element.get("type") == "tab":
            self._divide(element[0][0], left, top, width, height)
            return
        is_row = element.get("type") == "horizontal"
        for index, item in enumerate(element):
            if is_row:
                share = width // len(element)
                self._divide(item[0], left + index * share, top, share, height)
            else:
                share = height // len(element)
                self._divide(item[0], left, top + index * share, width, share)

    def picture(self):
        """The views, as the user sees them."""
        picture = Image.new("RGB", SIZE, _OTHER_VIEW_COLOUR)
        for name, box in self.boxes.items():
            picture.paste(Image.fromarray(self.views[name].picture()), box[:2])
        return picture
