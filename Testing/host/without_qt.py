"""A session's collaborators for tests, with no Qt: the test decides when time passes."""

from pathlib import Path
from types import SimpleNamespace

import slicer

from host.core import add_module, start_core
from obgyn.errors import MissingPackage


def start_scene(folder):
    """Start Slicer's core with no window, for a process that has no `Desktop`."""
    logic = start_core(str(folder))
    slicer.app = SimpleNamespace(applicationLogic=lambda: logic, layoutManager=lambda: None)
    add_module("slicer.i18n", translate=lambda context, text: text)


class ManualLoop:
    """An event loop that runs only in `turn`."""

    def __init__(self):
        self.timers = {}
        self._waiting = []

    def every(self, interval_ms, callback):
        key = object()
        self.timers[key] = callback
        return SimpleNamespace(stop=lambda: self.timers.pop(key, None))

    def soon(self, callback):
        self._waiting.append(callback)

    def turn(self):
        while self._waiting:
            self._waiting.pop(0)()
        for key in list(self.timers):
            if key in self.timers:
                self.timers[key]()

    def run_until_idle(self):
        while self.timers or self._waiting:
            self.turn()


class ScriptedDesktop:
    """A desktop whose answers the test sets."""

    def __init__(self, folder):
        self.settings = {}
        self.clipboard = ""
        self.lacks = set()
        self._folder = Path(folder)

    def setting(self, name, default=""):
        return self.settings.get(name, default)

    def remember(self, name, value):
        self.settings[name] = value

    def ensure_packages(self, *purposes):
        if self.lacks.intersection(purposes):
            raise MissingPackage("Not installed.")

    def copy_text(self, text):
        self.clipboard = text

    def scratch_folder(self):
        return self._folder


def new_session(folder, *task_names):
    """A session for these tasks, with a parameter node of its own."""
    from obgyn.tasks.registry import TASKS
    from obgyn_slicer.scene.workspace import Workspace
    from obgyn_slicer.session import Profile, Session

    profile = Profile([TASKS[name] for name in task_names])
    parameters = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLScriptedModuleNode")
    workspace = Workspace(profile.tasks[0], lambda: parameters)
    return Session(profile, workspace, ScriptedDesktop(folder), ManualLoop())
