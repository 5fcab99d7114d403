"""A module's panel beside the slice view, used as a person would use it."""

import time

import numpy as np
import slicer
from PIL import Image
from PyQt5 import QtCore, QtGui, QtTest, QtWidgets

from host import pythonqt, widgets


class Panel:
    def __init__(self, desktop, name):
        self.desktop, self.view = desktop, desktop.view
        self.frame = QtWidgets.QWidget()
        QtWidgets.QVBoxLayout(self.frame)
        self.widget = getattr(desktop.register(name), f"{name}Widget")(pythonqt.wrap(self.frame))
        self.widget.setup()
        self.logic = self.widget.logic
        self.frame.resize(400, self.view.size[1])
        self.frame.show()
        self.widget.enter()

    def close(self):
        self.widget.cleanup()
        for selector in self.frame.findChildren(widgets.qMRMLNodeComboBox):
            selector.setMRMLScene(None)
        self.frame.close()

    def __getitem__(self, name):
        found = self.frame.findChild(QtWidgets.QWidget, name)
        assert found is not None, f"the panel has no {name}"
        return found

    def press(self, name, wait=True):
        for section in self.frame.findChildren(QtWidgets.QGroupBox):
            if section.isAncestorOf(self[name]):
                section.collapsed = False
        slicer.app.processEvents()
        button = self[name]
        assert button.isEnabled(), f"{name} is disabled"
        assert button.isVisible(), f"{name} is hidden"
        QtTest.QTest.mouseClick(
            button, QtCore.Qt.LeftButton, pos=QtCore.QPoint(8, button.height() // 2)
        )
        if wait:
            self.idle()

    def idle(self):
        deadline = time.monotonic() + 120
        slicer.app.processEvents()
        logic = self.logic
        while (
            logic.session.job
            or logic.review.loading
            or logic.review.proposing
            or logic.review.checking
            or logic.learning.work.job
            or logic.sharing.work.job
        ):
            assert time.monotonic() < deadline, "the background work never ended"
            slicer.app.processEvents(QtCore.QEventLoop.WaitForMoreEvents)

    def key(self, letter):
        self.frame.activateWindow()
        slicer.app.processEvents()
        QtTest.QTest.keyClick(self.frame, letter)
        self.idle()

    def choose(self, name, data, wait=True):
        index = self[name].findData(data)
        assert index >= 0
        self[name].setCurrentIndex(index)
        if wait:
            self.idle()

    def text(self, name):
        return self[name].text() if self[name].isVisible() else ""

    def results(self):
        table = self["results"]
        rows = range(table.rowCount()) if table.isVisible() else ()
        return {table.item(row, 0).text(): table.item(row, 1).text() for row in rows}

    def number(self, name):
        return float(self.results()[name].split()[0])

    def world(self, pixel):
        image = self.logic.session.workspace.opened.image
        return (image.pixel_to_world(image.frame) @ [*pixel, 0, 1])[:3]

    def click(self, *pixels):
        for pixel in pixels:
            self.view.click(self.world(pixel))
        self.idle()

    def markup(self, name):
        return self.logic.session.workspace.markups.nodes[name]

    def drag(self, name, handle, by, **options):
        """Drag a markup's point with the mouse, by so many pixels of the scan."""
        start = np.array(self.markup(name).GetNthControlPointPositionWorld(handle))
        self.view.drag(start, start + self.world(by) - self.world((0, 0)), **options)
        self.idle()

    def screenshot(self):
        slicer.app.processEvents()
        self.frame.resize(400, max(self.view.size[1], self.frame.heightForWidth(400)))
        slicer.app.processEvents()
        image = self.frame.grab().toImage().convertToFormat(QtGui.QImage.Format_RGB888)
        size = image.width(), image.height()
        panel = Image.frombytes(
            "RGB",
            size,
            image.bits().asstring(image.byteCount()),
            "raw",
            "RGB",
            image.bytesPerLine(),
        )
        both = Image.new("RGB", (panel.width + self.view.size[0], panel.height))
        both.paste(panel)
        picture, (width, height) = self.view.picture(), self.view.size
        if self.logic.session.workspace.partner_volume:
            pair = (picture, self.desktop.second_view.picture())
            picture = np.hstack([each[:, width // 4 : 3 * width // 4] for each in pair])
        both.paste(Image.fromarray(picture), (panel.width, (panel.height - height) // 2))
        return both
