"""Stand in for what only the desktop application has."""

import importlib
import importlib.metadata
import logging
import shutil
import sys
import tempfile
import unittest
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import pydicom
import slicer
import vtk
from packaging.requirements import Requirement
from PyQt5 import QtCore, QtGui, QtWidgets

from host import pythonqt, scripted, widgets
from host.core import add_module, start_core
from host.file_dialog import file_dialog_class
from host.layout import Layout
from host.window import MainWindow


class _Application(SimpleNamespace):
    """`slicer.app`."""

    @property
    def doubleClickInterval(self):
        return QtWidgets.QApplication.doubleClickInterval()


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
        self.startup = []
        """What waits for `startupCompleted()`, which only `start` sends."""
        self._is_starting = False
        self.samples = {}
        self.reset_user()
        self.logic = start_core(self.folder.name)
        self._stand_in()
        self.layout = Layout(self.logic)
        self.views = self.layout.views
        self.view = self.views["Red"]
        self.window = MainWindow(self.views.values())
        self._in_data_tree = set()
        slicer.mrmlScene.AddObserver(slicer.mrmlScene.NodeAddedEvent, self._on_node_added)
        self.restart()

    def reset_user(self):
        """Forget the user's settings and answers."""
        QtCore.QSettings().clear()
        self.qt.setDoubleClickInterval(0)  # A test's clicks follow faster than any hand's.
        self.agrees = True
        self.chosen_path = ""
        self.is_testing = False
        """Whether Slicer was started by CTest."""
        self.under_dialog = lambda: None
        """Called while a dialog is open, in its event loop."""
        self.questions = []
        self.file_dialogs = []
        self.notices = []
        self.install_offers = []
        self.uninstalls = []
        self.dicom_files = {}

    def quit(self):
        """Tear every module down."""
        for name in list(self.window.frames):
            self.window.unload(name)

    def restart(self):
        """Quit, and start with an empty scene in four-up. Settings and files stay."""
        self.quit()
        slicer.mrmlScene.Clear()
        self.layout.reset()
        self.window.reset()
        logging.getLogger().setLevel(logging.DEBUG)

    def start(self, *names):
        """Load modules as Slicer starts. One that `register` loads has missed the start's end."""
        self.startup.clear()
        self._is_starting = True  # There is no window yet.
        for name in names:
            self.register(name)
        self._is_starting = False
        while self.startup:
            self.startup.pop(0)()

    def set_developer_mode(self):
        """As after an install by drag and drop. Panels made from now on have Reload and Test."""
        QtCore.QSettings().setValue(scripted.DEVELOPER_MODE, True)

    def ctest_cases(self, name):
        """The tests that CTest finds in a module."""
        self.register(name)
        cases = []
        for suite in unittest.TestLoader().loadTestsFromName(name):
            cases.extend(suite)
        return cases

    def data_tree(self):
        """The nodes that the Data module lists, where the user can delete them."""
        nodes = slicer.util.getNodesByClass("vtkMRMLStorableNode")
        return [node for node in nodes if node.GetID() in self._in_data_tree]

    @vtk.calldata_type(vtk.VTK_OBJECT)
    def _on_node_added(self, scene, event, node):
        if node.GetHideFromEditors():
            self._in_data_tree.discard(node.GetID())
        else:
            self._in_data_tree.add(node.GetID())

    def _stand_in(self):
        slicer.app = _Application(
            applicationLogic=lambda: self.logic,
            processEvents=self.qt.processEvents,
            layoutManager=lambda: self.layout.manager(),
            topLevelWidgets=lambda: () if self._is_starting else (pythonqt.wrap(self.window),),
            testingEnabled=lambda: self.is_testing,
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
        slicer.util.infoDisplay = self._inform
        slicer.util.pip_uninstall = lambda requirements: self.uninstalls.append(requirements)
        pythonqt.QFileDialog = file_dialog_class(self._choose)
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
        bases = {base.__name__: base for base in scripted.BASES}
        add_module("slicer.ScriptedLoadableModule", **bases)

    def _index(self, database, path, copy):
        uid = pydicom.dcmread(path).SOPInstanceUID
        self.dicom_files[uid] = shutil.copy(path, f"{self.folder.name}/{uid}") if copy else path

    def _run_dialog(self):
        """A dialog has an event loop of its own, so timers fire while it is open."""
        self.qt.processEvents()
        self.under_dialog()
        self.qt.processEvents()

    def _confirm(self, text, windowTitle=None):
        logging.info(text)
        if self.is_testing:
            return True
        self.questions.append(text)
        self._run_dialog()
        return self.agrees

    def _inform(self, text, windowTitle=None):
        logging.info(text)
        self.notices.append(text)
        self._run_dialog()

    def _choose(self, dialog):
        self.file_dialogs.append(dialog)
        self._run_dialog()
        if isinstance(self.chosen_path, list):
            return str(self.chosen_path.pop(0))
        return str(self.chosen_path)

    def _pip_ensure(self, requirements, constraints=None, requester=None):
        """The user always declines: a test installs nothing."""
        self.install_offers.append((requirements, constraints.read_text().split()))
        self._run_dialog()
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
