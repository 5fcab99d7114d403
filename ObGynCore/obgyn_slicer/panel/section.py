"""The base of a panel's sections, with the controls that act on the logic."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, Generic, TypeVar

import qt
import slicer

from obgyn.errors import ObGynError, WouldOverwrite
from obgyn.messages import Message, joined
from obgyn_slicer.logic import MeasurementLogic
from obgyn_slicer.panel.widgets import Widget, add_items, group, plain, signals_blocked
from obgyn_slicer.scene.nodes import Node

Logic = TypeVar("Logic", bound=MeasurementLogic)

_CHOICE_CHARACTERS = 6
"""The least width of a combo box. A long item can't widen the panel."""


class Section(Generic[Logic]):
    """A part of the panel. It shows the session's state in `refresh`, and keeps none of its own.

    `report` shows the user why an action failed.
    """

    def __init__(self, logic: Logic, report: Callable[[str], None]) -> None:
        self.logic = logic
        self.session = logic.session
        self.desktop = logic.session.desktop
        self.widget = group()
        self.layout = self.widget.layout()
        self._report = report
        self.build()

    def build(self) -> None:
        """Fill `layout`."""
        raise NotImplementedError

    def refresh(self) -> None:
        """Show the current state. Unless a section says otherwise, it needs an image."""
        self.widget.enabled = self.session.volume is not None

    def attempt(self, action: Callable[..., object], *arguments: object) -> None:
        """Carry out a user's action, and show its error in place of the last one."""
        self.session.failure = None
        self._report("")
        try:
            action(*arguments)
        except ObGynError as error:
            self._report(str(error))

    def ask_before_overwriting(self, action: Callable[..., object]) -> None:
        """Carry out an action that takes `overwrite`, asking if it would replace work."""
        try:
            action(overwrite=False)
        except WouldOverwrite as error:
            if self.desktop.confirm(joined([str(error), Message("Go on?")])):
                action(overwrite=True)

    # Controls. Each connects by its signal's full signature, which decides what PythonQt passes.

    def button(self, name: str, text: str, action: Callable[[], object], tip: str = "") -> Widget:
        """A push button."""
        button = qt.QPushButton(text)
        button.objectName = name
        button.toolTip = tip
        button.connect("clicked()", partial(self.attempt, action))
        return button

    def overwriting_button(self, name: str, text: str, action: Callable[..., object]) -> Widget:
        """A push button whose action may replace the user's work."""
        return self.button(name, text, partial(self.ask_before_overwriting, action))

    def field(self, name: str, action: Callable[[str], object]) -> Widget:
        """A line of text, which acts when the user has finished typing."""
        field = qt.QLineEdit()
        field.objectName = name

        def finished() -> None:
            # The text is read first, as an attempt begins by refreshing the panel.
            self.attempt(action, field.text.strip())

        field.connect("editingFinished()", finished)
        return field

    def check_box(
        self, name: str, text: str, action: Callable[[bool], object] | None = None
    ) -> Widget:
        """A check box."""
        box = qt.QCheckBox(text)
        box.objectName = plain(name)
        if action:
            box.connect("toggled(bool)", partial(self.attempt, action))
        return box

    def choice(
        self, name: str, titles: Mapping[Any, str], action: Callable[[Any], object] | None = None
    ) -> Widget:
        """A combo box. `titles` has each item's text by the value that `action` gets."""
        box = qt.QComboBox()
        box.objectName = name
        box.setSizeAdjustPolicy(qt.QComboBox.AdjustToMinimumContentsLengthWithIcon)
        box.minimumContentsLength = _CHOICE_CHARACTERS
        add_items(box, titles)
        if action:

            def chosen(index: int) -> None:
                self.attempt(action, box.itemData(index))

            box.connect("currentIndexChanged(int)", chosen)
        return box

    def volume_selector(self, name: str, action: Callable[[Node], object]) -> Widget:
        """A list of the scene's images, which acts on the user's choice alone.

        When its node is deleted it moves to a neighbour, even while it is hidden.
        """
        selector = slicer.qMRMLNodeComboBox()
        selector.objectName = name
        selector.nodeTypes = ["vtkMRMLScalarVolumeNode", "vtkMRMLVectorVolumeNode"]
        selector.showChildNodeTypes = False
        selector.addEnabled = False
        selector.removeEnabled = False
        selector.noneEnabled = True
        selector.setMRMLScene(slicer.mrmlScene)
        selector.connect("nodeActivated(vtkMRMLNode*)", partial(self.attempt, action))
        return selector


def show_node(selector: Widget, node: Node) -> None:
    """Make a volume selector show a node, without acting."""
    if selector.currentNode() is not node:
        with signals_blocked(selector):
            selector.setCurrentNode(node)
