"""Stand-ins for the base classes of `slicer.ScriptedLoadableModule`."""

import sys
import unittest

import slicer
from PyQt5 import QtCore, QtWidgets

from host import pythonqt, widgets

DEVELOPER_MODE = "Developer/DeveloperMode"


class ScriptedLoadableModule:
    def __init__(self, parent):
        self.parent = parent
        self.moduleName = type(self).__name__
        slicer.selfTests[self.moduleName] = self.runTest

    def runTest(self, msec=100):
        getattr(sys.modules[self.__module__], f"{self.moduleName}Test")().runTest()


class ScriptedLoadableModuleWidget:
    def __init__(self, parent):
        self.parent = parent
        self.layout = parent.layout()
        self.moduleName = type(self).__name__.removesuffix("Widget")
        self.developerMode = QtCore.QSettings().value(DEVELOPER_MODE, False, type=bool)

    def setup(self):
        if not self.developerMode:
            return
        section = widgets.ctkCollapsibleButton()
        section.text = "Reload && Test"
        row = QtWidgets.QHBoxLayout(section)
        for name, action in (("Reload", self.onReload), ("Reload and Test", self.onReloadAndTest)):
            button = QtWidgets.QPushButton(name, objectName=name)
            pythonqt.wrap(button).connect("clicked()", action)
            row.addWidget(button)
        self.reloadCollapsibleButton = pythonqt.wrap(section)
        self.layout.addWidget(self.reloadCollapsibleButton)

    def onReload(self):
        slicer.util.reloadScriptedModule(self.moduleName)

    def onTest(self):
        slicer.selfTests[self.moduleName](msec=0)

    def onReloadAndTest(self):
        self.onReload()
        slicer.selfTests[self.moduleName](msec=0)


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


BASES = (
    ScriptedLoadableModule,
    ScriptedLoadableModuleWidget,
    ScriptedLoadableModuleLogic,
    ScriptedLoadableModuleTest,
)
