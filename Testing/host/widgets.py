"""Stand-ins for the two Slicer widgets in use. They have only members that the real ones have."""

import vtk
from PyQt5 import QtCore, QtWidgets

_COLLAPSED_PX = 39
"""With a layout's spacing, a collapsed section takes 45."""


def _stored(kind, name, default):
    def write(self, value):
        vars(self)[f"_{name}"] = value
        self._update()

    return QtCore.pyqtProperty(kind, lambda self: vars(self).get(f"_{name}", default), write)


class ctkCollapsibleButton(QtWidgets.QGroupBox):
    text = _stored(str, "text", "")
    collapsed = _stored(bool, "collapsed", False)

    def _update(self):
        self.setTitle(f"{'▸' if self.collapsed else '▾'} {self.text}")
        self.setFlat(True)
        self.setMinimumHeight(_COLLAPSED_PX if self.collapsed else 0)
        self.setMaximumHeight(_COLLAPSED_PX if self.collapsed else QtWidgets.QWIDGETSIZE_MAX)
        for child in self.findChildren(QtWidgets.QWidget, options=QtCore.Qt.FindDirectChildrenOnly):
            child.setHidden(self.collapsed)

    def showEvent(self, event):
        self._update()


class qMRMLNodeComboBox(QtWidgets.QWidget):
    currentNodeChanged = QtCore.pyqtSignal(object)
    nodeActivated = QtCore.pyqtSignal(object)
    nodeTypes = _stored("QStringList", "nodeTypes", [])
    noneEnabled = _stored(bool, "noneEnabled", False)
    addEnabled = _stored(bool, "addEnabled", True)
    removeEnabled = _stored(bool, "removeEnabled", True)
    showChildNodeTypes = _stored(bool, "showChildNodeTypes", True)

    def __init__(self):
        super().__init__()
        self._scene = None
        self._current = None
        self._nodes = []
        self._tags = []
        self._box = QtWidgets.QComboBox()
        self._box.activated.connect(lambda index: self.activate(self._nodes[index]))
        layout = QtWidgets.QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self._box)
        self._box.setSizeAdjustPolicy(self._box.AdjustToMinimumContentsLengthWithIcon)

    def activate(self, node):
        """The user's choice, for tests. The real widget has no such method."""
        self.setCurrentNode(node)
        self.nodeActivated.emit(node)

    def setMRMLScene(self, scene):
        for tag in self._tags:
            self._scene.RemoveObserver(tag)
        self._scene = scene
        self._tags = []
        if scene:
            self._tags = [
                scene.AddObserver(scene.NodeAddedEvent, self._on_added),
                scene.AddObserver(scene.NodeAboutToBeRemovedEvent, self._on_removing),
                scene.AddObserver(scene.EndBatchProcessEvent, lambda *_: self._update()),
            ]
        self._update()

    @vtk.calldata_type(vtk.VTK_OBJECT)
    def _on_added(self, scene, event, node):
        if self._listed(node):
            self._update()

    @vtk.calldata_type(vtk.VTK_OBJECT)
    def _on_removing(self, scene, event, node):
        """Like any combo box, it goes to a neighbour, and says so even while it is hidden."""
        if node not in self._nodes:
            return
        row = self._nodes.index(node)
        del self._nodes[row]
        self._box.removeItem(row)
        if node is self._current:
            neighbours = self._nodes[: row + 1] or [None]
            self.setCurrentNode(neighbours[-1])

    def _listed(self, node):
        exact = node.GetClassName() in self.nodeTypes
        return not node.GetHideFromEditors() and (
            exact or (self.showChildNodeTypes and any(map(node.IsA, self.nodeTypes)))
        )

    def _update(self):
        if self._scene is None or self._scene.IsBatchProcessing():
            return
        self._nodes = list(filter(self._listed, self._scene.GetNodes()))
        if self.noneEnabled:
            self._nodes.insert(0, None)
        self._box.clear()
        self._box.addItems([node.GetName() if node else "None" for node in self._nodes])
        self.setCurrentNode(
            self._current if self._current in self._nodes else next(iter(self._nodes), None)
        )

    def currentNode(self):
        return self._current

    def setCurrentNode(self, node):
        node = node if node in self._nodes else None
        self._box.setCurrentIndex(self._nodes.index(node) if node in self._nodes else -1)
        if node is not self._current:
            self._current = node
            self.currentNodeChanged.emit(node)
