"""A real slice view, rendered off screen, that takes real mouse events."""

import numpy as np
import slicer
import vtk
from vtk.util.numpy_support import vtk_to_numpy

_MANAGERS = ("Crosshair", "Markups")


class SliceView:
    def __init__(self, application, name="Red", size=(800, 640)):
        self.size = size
        renderer = vtk.vtkRenderer()
        renderer.GetActiveCamera().ParallelProjectionOn()
        self._window = vtk.vtkRenderWindow()
        self._window.SetOffScreenRendering(True)
        self._window.SetMultiSamples(0)
        self._window.SetSize(*size)
        self._window.SetNumberOfLayers(2)
        self._window.AddRenderer(renderer)
        self._interactor = vtk.vtkGenericRenderWindowInteractor()
        self._interactor.SetRenderWindow(self._window)
        self._interactor.SetInteractorStyle(vtk.vtkInteractorStyleUser())
        self._interactor.Initialize()

        self._image = vtk.vtkActor2D()
        self._image.SetMapper(vtk.vtkImageMapper())
        self._image.GetMapper().SetColorWindow(255)
        self._image.GetMapper().SetColorLevel(127.5)
        self._image.GetProperty().SetDisplayLocationToBackground()
        renderer.AddViewProp(self._image)

        self.logic = slicer.vtkMRMLSliceLogic()
        self.logic.SetMRMLApplicationLogic(application)
        self.logic.SetMRMLScene(slicer.mrmlScene)
        # A scene that was loaded earlier may have left a node for this view.
        self.node = slicer.mrmlScene.GetSingletonNode(name, "vtkMRMLSliceNode")
        if self.node:
            self.logic.SetSliceNode(self.node)
        else:
            self.node = self.logic.AddSliceNode(name)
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
        self._style.SetInteractor(self._interactor)
        self.reset()

    def reset(self):
        self.node.SetOrientation("Axial")
        self.logic.ResizeSliceNode(*self.size)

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

    def mouse(self, event, ras):
        x, y, *_ = np.linalg.solve(
            slicer.util.arrayFromVTKMatrix(self.node.GetXYToRAS()), [*ras, 1]
        )
        self._interactor.SetEventInformation(round(x), round(y), 0, 0)
        self._interactor.InvokeEvent(f"{event}Event")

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
