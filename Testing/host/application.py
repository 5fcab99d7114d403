"""Stand in for what only the desktop application has."""

import importlib
import importlib.metadata
import shutil
import sys
import tempfile
import unittest
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import pydicom
import slicer
from packaging.requirements import Requirement
from PyQt5 import QtCore, QtGui, QtWidgets

from host import pythonqt, widgets
from host.core import add_module, start_core
from host.slice_view import SliceView


class ScriptedLoadableModule:
    def __init__(self, parent):
        self.parent, self.moduleName = parent, type(self).__name__
        slicer.selfTests[self.moduleName] = self.runTest

    def runTest(self):
        getattr(sys.modules[self.__module__], f"{self.moduleName}Test")().runTest()


class ScriptedLoadableModuleWidget:
    def __init__(self, parent):
        self.parent, self.layout = parent, parent.layout()
        self.moduleName = type(self).__name__.removesuffix("Widget")

    def setup(self):
        pass


class ScriptedLoadableModuleLogic:
    def __init__(self):
        self.moduleName = type(self).__name__.removesuffix("Logic")

    def getParameterNode(self):
        node = slicer.mrmlScene.GetSingletonNode(self.moduleName, "vtkMRMLScriptedModuleNode")
        if node is None:
            node = slicer.vtkMRMLScriptedModuleNode()
            node.SetSingletonTag(self.moduleName)
            node = slicer.mrmlScene.AddNode(node)
        return node


class ScriptedLoadableModuleTest(unittest.TestCase):
    def delayDisplay(self, message):
        print(message)


class Desktop:
    """The application's side of each desktop-only call. Tests set the user's answers here."""

    def __init__(self):
        self.folder = tempfile.TemporaryDirectory()
        self.qt = QtWidgets.QApplication(["host"])
        self.qt.setFont(QtGui.QFont("DejaVu Sans", 9))
        self.qt.setOrganizationName("host")
        QtCore.QSettings.setPath(
            QtCore.QSettings.NativeFormat, QtCore.QSettings.UserScope, self.folder.name
        )
        self.startup, self.samples = [], {}
        self.reset_user()
        self.logic = start_core(self.folder.name)
        self._stand_in()
        self.view, self.second_view = SliceView(self.logic), None

    def reset_user(self):
        QtCore.QSettings().clear()
        self.agrees, self.chosen_path = True, ""
        self.questions, self.install_offers, self.dicom_files = [], [], {}

    def _stand_in(self):
        slicer.app = SimpleNamespace(
            applicationLogic=lambda: self.logic,
            processEvents=self.qt.processEvents,
            layoutManager=lambda: SimpleNamespace(setLayout=self._set_layout),
            temporaryPath=self.folder.name,
            connect=lambda signal, slot: {"startupCompleted()": self.startup}[signal].append(slot),
        )
        slicer.selfTests = {}
        slicer.dicomDatabase = SimpleNamespace(
            isOpen=True, fileForInstance=lambda uid: self.dicom_files.get(uid, "")
        )
        slicer.modules.sequences.showSequenceBrowser = lambda browser: None
        slicer.qMRMLNodeComboBox = pythonqt.wrapper_class(widgets.qMRMLNodeComboBox)
        slicer.util.confirmOkCancelDisplay = self._confirm
        pythonqt.QFileDialog = SimpleNamespace(
            getOpenFileName=self._choose, getExistingDirectory=self._choose
        )
        sys.modules["qt"] = pythonqt
        indexer = SimpleNamespace(addFile=self._index, waitForImportFinished=lambda: None)
        add_module(
            "ctk",
            ctkDICOMIndexer=lambda: indexer,
            ctkCollapsibleButton=pythonqt.wrapper_class(widgets.ctkCollapsibleButton),
        )
        add_module("slicer.i18n", tr=_tr, translate=QtCore.QCoreApplication.translate)
        add_module("slicer.packaging", pip_check=_pip_check, pip_ensure=self._pip_ensure)
        add_module(
            "SampleData",
            SampleDataLogic=SimpleNamespace(registerCustomSampleDataSource=self._register_sample),
        )
        bases = (
            ScriptedLoadableModule,
            ScriptedLoadableModuleWidget,
            ScriptedLoadableModuleLogic,
            ScriptedLoadableModuleTest,
        )
        add_module("slicer.ScriptedLoadableModule", **{base.__name__: base for base in bases})

    def _set_layout(self, layout):
        """Like Slicer, make a view when a layout first needs it."""
        assert layout == slicer.vtkMRMLLayoutNode.SlicerLayoutSideBySideView
        self.second_view = self.second_view or SliceView(self.logic, "Yellow")

    def _index(self, database, path, copy):
        uid = pydicom.dcmread(path).SOPInstanceUID
        self.dicom_files[uid] = shutil.copy(path, f"{self.folder.name}/{uid}") if copy else path

    def _confirm(self, text, windowTitle=None):
        self.questions.append(text)
        return self.agrees

    def _choose(self, parent, caption, start):
        return str(
            self.chosen_path.pop(0) if isinstance(self.chosen_path, list) else self.chosen_path
        )

    def _pip_ensure(self, requirements, constraints=None, requester=None):
        """The user always declines: a test installs nothing."""
        self.install_offers.append((requirements, constraints.read_text().split()))
        raise RuntimeError("User declined package installation")

    def _register_sample(
        self,
        *,
        category,
        sampleName,
        uris,
        fileNames,
        nodeNames,
        thumbnailFileName,
        customDownloader,
    ):
        self.samples[sampleName] = SimpleNamespace(
            thumbnail=thumbnailFileName, load=lambda: customDownloader(None)
        )

    def register(self, name):
        """Load a module as the application does, and return its Python module."""
        module = importlib.import_module(name)
        getattr(module, name)(SimpleNamespace(path=module.__file__))
        found = {
            kind: getattr(module, name + kind, None)
            for kind in ("Widget", "FileDialog", "FileWriter", "FileReader")
        }
        if found["FileReader"]:
            found["FileReader"](None).extensions()
        return module


def _tr(text):
    """The context is the calling file's name, after that of its package if it has one."""
    return QtCore.QCoreApplication.translate(_context(sys._getframe(1).f_code.co_filename), text)


@cache
def _context(file):
    path = Path(file)
    return (
        f"{path.parent.name}.{path.stem}" if path.with_name("__init__.py").exists() else path.stem
    )


def _pip_check(requirement):
    wanted = Requirement(requirement)
    try:
        return importlib.metadata.version(wanted.name) in wanted.specifier
    except importlib.metadata.PackageNotFoundError:
        return False
