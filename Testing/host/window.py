"""The main window: a scroll area with one module's panel, beside the views."""

import importlib
import sys
from types import SimpleNamespace

import slicer
from PyQt5 import QtCore, QtGui, QtWidgets

from host import layout, pythonqt, widgets

PANEL_SIZE = (400, 620)
"""What shows of a panel on a laptop, without scrolling."""
_MODIFIERS = (QtCore.Qt.Key_Shift, QtCore.Qt.Key_Control, QtCore.Qt.Key_Alt)
_SLICERS_KEYS = (
    *("Ctrl+Left", "Ctrl+Right", "Ctrl+F"),  # The module selector.
    *("Ctrl+O", "Ctrl+S", "Ctrl+W"),  # The File menu.
    *("Ctrl+Shift+Left", "Ctrl+Shift+Right", "Ctrl+Shift+Down"),  # The sequence toolbar.
)
"""A shortcut of ours with the same keys would be ambiguous, and neither would fire."""
_KEY_NAMES = {"Esc": "Escape", "Del": "Delete", "Backspace": "BackSpace", "Space": "space"}
"""VTK's names of keys, where they aren't Qt's."""


def _dark_palette():
    """About that of Slicer's dark style."""
    palette = QtGui.QPalette(QtGui.QColor("#484848"), QtGui.QColor("#323232"))
    palette.setColor(palette.Base, QtGui.QColor("#1e1e1e"))
    palette.setColor(palette.AlternateBase, QtGui.QColor("#323232"))
    palette.setColor(palette.Highlight, QtGui.QColor("#3ca4ff"))
    palette.setColor(palette.Link, QtGui.QColor("#3ca4ff"))
    for role in (palette.WindowText, palette.Text, palette.ButtonText):
        palette.setColor(role, QtGui.QColor("white"))
        palette.setColor(palette.Disabled, role, QtGui.QColor("#6d6d6d"))
    return palette


class ModuleFrame(QtWidgets.QWidget):
    """The `parent` of a module's widget, which is `scripted` here."""

    isEntered = QtCore.pyqtProperty(bool, lambda self: self._is_entered)

    def __init__(self, name):
        super().__init__()
        self._name = name
        self._is_entered = False
        self.scripted = None
        QtWidgets.QVBoxLayout(self)

    def reload(self):
        """Make the module's widget, or make it again. Like Slicer's, this calls no `enter`."""
        widget_name = f"{self._name}Widget"
        self.scripted = getattr(sys.modules[self._name], widget_name)(pythonqt.wrap(self))
        setattr(slicer.modules, widget_name, self.scripted)
        self.scripted.setup()

    def set_entered(self, is_entered):
        self._is_entered = is_entered
        self.setVisible(is_entered)
        if is_entered:
            self.scripted.enter()
        else:
            self.scripted.exit()


class _Views(QtWidgets.QWidget):
    """Takes the focus at a click in a view, and passes that view the keys of no shortcut."""

    def __init__(self):
        super().__init__()
        self.clicked = None
        self.setFocusPolicy(QtCore.Qt.StrongFocus)
        self.setFixedWidth(layout.SIZE[0])

    def take_focus(self, view):
        self.clicked = view
        self.setFocus(QtCore.Qt.MouseFocusReason)

    def keyPressEvent(self, event):
        if self.clicked is None or event.key() in _MODIFIERS:
            return
        name = QtGui.QKeySequence(event.key()).toString()
        name = _KEY_NAMES.get(name, name.lower() if len(name) == 1 else name)
        control = bool(event.modifiers() & QtCore.Qt.ControlModifier)
        shift = bool(event.modifiers() & QtCore.Qt.ShiftModifier)
        self.clicked.key(name, control, shift)


class MainWindow(QtWidgets.QMainWindow):
    """A module that was once opened stays alive, until it is unloaded."""

    def __init__(self, views):
        super().__init__()
        self.setObjectName("qSlicerMainWindow")
        self.frames = {}
        self.current = None
        """The name of the module that shows, or None for one of Slicer's own."""
        self._light_palette = QtWidgets.QApplication.palette()
        self._views = _Views()
        for view in views:
            view.on_press = self._views.take_focus
        self.scroll_area = QtWidgets.QScrollArea()
        self.scroll_area.setFrameShape(QtWidgets.QFrame.NoFrame)
        self.scroll_area.setWidgetResizable(True)
        self.scroll_area.setWidget(QtWidgets.QWidget())
        QtWidgets.QVBoxLayout(self.scroll_area.widget()).setContentsMargins(0, 0, 0, 0)
        self.setCentralWidget(QtWidgets.QWidget())
        row = QtWidgets.QHBoxLayout(self.centralWidget())
        row.setContentsMargins(0, 0, 0, 0)
        row.addWidget(self.scroll_area, alignment=QtCore.Qt.AlignTop)
        row.addWidget(self._views)
        for keys in _SLICERS_KEYS:
            QtWidgets.QShortcut(QtGui.QKeySequence(keys), self)
        self.show()
        self.reset()

    def reset(self):
        self.set_panel_height(PANEL_SIZE[1])
        self.set_dark(False)
        self._views.take_focus(None)
        QtWidgets.QApplication.setActiveWindow(self)

    def set_panel_height(self, height):
        self.scroll_area.setFixedSize(PANEL_SIZE[0], height)

    def set_dark(self, is_dark):
        QtWidgets.QApplication.setPalette(_dark_palette() if is_dark else self._light_palette)

    def select_module(self, name):
        """Switch to a module of ours, or with None, to one of Slicer's."""
        if name == self.current:
            return
        if self.current:
            self.frames[self.current].set_entered(False)
        self.current = name
        if name is None:
            return
        if name not in self.frames:
            self._load(name)
        self.frames[name].set_entered(True)

    def _load(self, name):
        frame = ModuleFrame(name)
        self.frames[name] = frame
        module = SimpleNamespace(
            path=importlib.import_module(name).__file__,
            widgetRepresentation=lambda: pythonqt.wrap(frame),
        )
        setattr(slicer.modules, name.lower(), module)
        frame.reload()
        self.scroll_area.widget().layout().addWidget(frame)

    def unload(self, name):
        """Tear a module down, as Slicer does when it quits."""
        if name == self.current:
            self.select_module(None)
        frame = self.frames.pop(name)
        frame.scripted.cleanup()
        delattr(slicer.modules, f"{name}Widget")
        delattr(slicer.modules, name.lower())
        for selector in frame.findChildren(widgets.qMRMLNodeComboBox):
            selector.setMRMLScene(None)
        frame.setParent(None)
