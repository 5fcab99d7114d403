"""A real slice view, rendered off screen, that takes real mouse events."""

import numpy as np
import slicer
import vtk
from vtk.util.numpy_support import vtk_to_numpy

_MANAGERS = ("Crosshair", "Markups")


class SliceView:
    def __init__(self, application, name, orientation):
        self.size = (0, 0)
        self.on_press = lambda view: None
        renderer = vtk.vtkRenderer()
        renderer.GetActiveCamera().ParallelProjectionOn()
        self._window = vtk.vtkRenderWindow()
        self._window.SetOffScreenRendering(True)
        self._window.SetMultiSamples(0)
        self._window.SetNumberOfLayers(2)
        self._window.AddRenderer(renderer)
        self.interactor = vtk.vtkGenericRenderWindowInteractor()
        self.interactor.SetRenderWindow(self._window)
        self.interactor.SetInteractorStyle(vtk.vtkInteractorStyleUser())
        self.interactor.Initialize()

        self._image = vtk.vtkActor2D()
        self._image.SetMapper(vtk.vtkImageMapper())
        self._image.GetMapper().SetColorWindow(255)
        self._image.GetMapper().SetColorLevel(127.5)
        self._image.GetProperty().SetDisplayLocationToBackground()
        renderer.AddViewProp(self._image)

        self.logic = slicer.vtkMRMLSliceLogic()
        self.logic.SetMRMLApplicationLogic(application)
        self.logic.SetMRMLScene(slicer.mrmlScene)
        self.node = self.logic.AddSliceNode(name)
        self.node.SetDefaultOrientation(orientation)
        application.GetSliceLogics().AddItem(self.logic)

        factory = slicer.vtkMRMLSliceViewDisplayableManagerFactory.GetInstance()
        factory.SetMRMLApplicationLogic(application)
        for manager in _MANAGERS:
            if not factory.IsDisplayableManagerRegistered(f"vtkMRML{manager}DisplayableManager"):
                factory.RegisterDisplayableManager(f"vtkMRML{manager}DisplayableManager")
        self._managers = slicer.vtkMRMLDisplayableManagerGroup()
        self._managers.Initialize(factory, renderer)
        self._managers.SetMRMLDisplayableNode(self.node)
        self._style = slicer.vtkMRMLSliceViewInteractorStyle()
        self._style.SetSliceLogic(self.logic)
        self._style.SetDisplayableManagers(self._managers)
        self._style.SetInteractor(self.interactor)

    def resize(self, width, height):
        self.size = width, height
        self._window.SetSize(width, height)
        self.logic.ResizeSliceNode(width, height)

    def render(self):
        source = self.logic.GetImageDataConnection()
        self._image.GetMapper().SetInputConnection(source)
        self._image.SetVisibility(source is not None)
        self._window.Render()

    def picture(self):
        self.render()
        grabber = vtk.vtkWindowToImageFilter()
        grabber.SetInput(self._window)
        grabber.ReadFrontBufferOff()
        grabber.Update()
        return (
            vtk_to_numpy(grabber.GetOutput().GetPointData().GetScalars())
            .reshape(*self.size[::-1], 3)[::-1]
            .copy()
        )

    def key(self, name, control=False, shift=False):
        """Press a key, by VTK's name for it, with the mouse where it was."""
        code = name if len(name) == 1 else "\0"
        self.interactor.SetKeyEventInformation(control, shift, code, 1, name)
        for event in ("KeyPress", "Char", "KeyRelease"):
            self.interactor.InvokeEvent(f"{event}Event")

    def mouse(self, event, ras):
        """Send a mouse event where a place shows, or would if it lay on the view's slice."""
        assert self.node.IsViewVisibleInLayout(), f"{self.node.GetName()} isn't in the layout"
        if event.endswith("Press"):
            self.on_press(self)
        x, y, *_ = np.linalg.solve(
            slicer.util.arrayFromVTKMatrix(self.node.GetXYToRAS()), [*ras, 1]
        )
        self.interactor.SetEventInformation(round(x), round(y), 0, 0)
        self.interactor.InvokeEvent(f"{event}Event")

    def click(self, ras, button="Left"):
        self.render()
        for event in ("MouseMove", f"{button}ButtonPress", f"{button}ButtonRelease"):
            self.mouse(event, ras)
        slicer.app.processEvents()

    def drag(self, start, end, each_step=lambda: None, button="Left"):
        self.render()
        self.mouse("MouseMove", start)
        self.mouse(f"{button}ButtonPress", start)
        for position in np.linspace(start, end, 5)[1:]:
            self.mouse("MouseMove", position)
            each_step()
        self.mouse(f"{button}ButtonRelease", end)
