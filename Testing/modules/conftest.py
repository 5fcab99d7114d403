import sys

import pytest
import slicer

from host import pythonqt
from host.application import Desktop
from host.panel import Panel


@pytest.fixture(scope="session")
def application():
    return Desktop()


@pytest.fixture
def desktop(application, monkeypatch):
    """An empty scene. The test fails on any exception that Qt or VTK swallowed."""
    slicer.mrmlScene.Clear()
    application.view.reset()
    application.reset_user()
    pythonqt.slot_errors.clear()
    monkeypatch.setattr(
        sys, "excepthook", lambda kind, error, trace: pythonqt.slot_errors.append(error)
    )
    yield application
    slicer.app.processEvents()
    assert not pythonqt.slot_errors


@pytest.fixture
def open_panel(desktop):
    """Opens a module's panel, after closing the one that is open."""
    panels = []

    def open_panel(name=None):
        if panels:
            panels.pop().close()
        if name:
            panels.append(Panel(desktop, name))
            return panels[0]

    yield open_panel
    open_panel()


@pytest.fixture
def reopen_scene(tmp_path):
    def reopen_scene(meanwhile=lambda: None):
        path = str(tmp_path / "scene.mrb")
        assert slicer.mrmlScene.WriteToMRB(path)
        slicer.mrmlScene.Clear()
        meanwhile()
        assert slicer.mrmlScene.ReadFromMRB(path)
        slicer.app.processEvents()

    return reopen_scene
