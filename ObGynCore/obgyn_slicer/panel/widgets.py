"""Small builders for a panel's widgets, and the base of its sections."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from html import escape
from typing import Any, Generic, TypeVar

import ctk
import qt

from obgyn.errors import ObGynError, WouldOverwrite
from obgyn_slicer import desktop
from obgyn_slicer.logic import MeasurementLogic
from obgyn_slicer.translation import translated

Logic = TypeVar("Logic", bound=MeasurementLogic)

ALERT_STYLE = "QLabel { color: black; background: #ffd98a; padding: 4px; border-radius: 3px; }"


def label(text: str = "", alert: bool = False) -> Any:
    widget = qt.QLabel(text)
    widget.wordWrap = True
    widget.setTextFormat(qt.Qt.PlainText)
    if alert:
        widget.styleSheet = ALERT_STYLE
    return widget


def say(widget: Any, text: str) -> None:
    """Set a label, which takes no room while it is empty."""
    widget.text, widget.visible = translated(text), bool(text)


def tooltip(text: str) -> str:
    """Qt would take a file name that looks like markup for markup."""
    return f"<p>{escape(translated(text))}</p>" if text else ""


def row(*widgets: Any, stretch: int | None = None) -> Any:
    layout = qt.QHBoxLayout()
    for index, widget in enumerate(widgets):
        layout.addWidget(widget, int(stretch in (None, index)))
    return layout


def folded(title: str) -> tuple[Any, Any]:
    """A closed section for rare options, and its layout."""
    box = ctk.ctkCollapsibleButton()
    box.text, box.collapsed = title, True
    return box, qt.QVBoxLayout(box)


def number_box(name: str, most: float, decimals: int, suffix: str, empty: str = "") -> Any:
    box = qt.QDoubleSpinBox()
    box.objectName, box.decimals, box.suffix = name, decimals, suffix
    box.setRange(0, most)
    box.specialValueText, box.keyboardTracking = empty, False
    return box


def results_table(name: str, headings: list[str]) -> Any:
    table = qt.QTableWidget(0, len(headings))
    table.objectName = name
    table.setHorizontalHeaderLabels(headings)
    table.horizontalHeader().setSectionResizeMode(0, qt.QHeaderView.Stretch)
    table.verticalHeader().visible = False
    table.verticalHeader().defaultSectionSize = table.fontMetrics().height() + 6
    table.horizontalHeader().setFixedHeight(table.verticalHeader().defaultSectionSize)
    table.setEditTriggers(qt.QAbstractItemView.NoEditTriggers)
    return table


def fill_table(table: Any, rows: list[tuple[list[str], str]]) -> None:
    """Each row is its cells and its tooltip."""
    table.setRowCount(len(rows))
    for index, (cells, tip) in enumerate(rows):
        for column, text in enumerate(cells):
            item = qt.QTableWidgetItem(translated(text))
            item.setToolTip(tooltip(tip))
            table.setItem(index, column, item)
    line = table.verticalHeader().defaultSectionSize
    table.setFixedHeight(line * (1 + min(len(rows), 9)) + 4)


def quietly(widget: Any, **properties: object) -> None:
    """Set properties without the signals that a user's change sends."""
    blocked = widget.blockSignals(True)
    for name, value in properties.items():
        if getattr(widget, name) != value:
            setattr(widget, name, value)
    widget.blockSignals(blocked)


def refill(box: Any, names: list[str], current: str) -> None:
    blocked = box.blockSignals(True)
    box.clear()
    for name in names:
        box.addItem(translated(name), name)
    box.currentIndex = max(0, box.findData(current))
    box.blockSignals(blocked)


class Section(Generic[Logic]):
    """A part of the panel. It shows the logic's state in `refresh`, and keeps none of its own."""

    def __init__(self, logic: Logic, report: Callable[[str], None]) -> None:
        self.logic, self.report = logic, report
        self.widget = qt.QWidget()
        self.layout = qt.QVBoxLayout(self.widget)
        self.layout.setContentsMargins(0, 0, 0, 0)
        self.build()

    def build(self) -> None:
        raise NotImplementedError

    def refresh(self) -> None:
        self.widget.enabled = self.logic.volume is not None

    def attempt(self, action: Callable[[], object]) -> None:
        self.logic.failure = None
        self.report("")
        try:
            action()
        except ObGynError as error:
            self.report(str(error))

    def group(self, *rows: Any, within: Any = None) -> Any:
        """Rows that show or hide together."""
        widget = qt.QWidget()
        layout = qt.QVBoxLayout(widget)
        layout.setContentsMargins(0, 0, 0, 0)
        for each in rows:
            layout.addLayout(each)
        (self.layout if within is None else within).addWidget(widget)
        return widget

    def button(self, name: str, text: str, action: Callable[[], object], tip: str = "") -> Any:
        button = qt.QPushButton(text)
        button.objectName, button.toolTip = name, tip
        button.connect("clicked()", lambda: self.attempt(action))
        return button

    def field(self, name: str, action: Callable[[str], object]) -> Any:
        field = qt.QLineEdit()
        field.objectName = name
        # The text is read first, as an attempt begins by refreshing the panel.
        field.connect(
            "editingFinished()", lambda: self.attempt(partial(action, field.text.strip()))
        )
        return field

    def check_box(self, name: str, text: str, action: Callable[[bool], object]) -> Any:
        box = qt.QCheckBox(text)
        box.objectName = name
        box.connect("toggled(bool)", lambda checked: self.attempt(lambda: action(checked)))
        return box

    def choice(
        self,
        name: str,
        items: Iterable[tuple[str, object]],
        action: Callable[[Any], object] | None = None,
    ) -> Any:
        box = qt.QComboBox()
        box.objectName = name
        box.setSizeAdjustPolicy(
            qt.QComboBox.AdjustToMinimumContentsLengthWithIcon
        )  # A long item can't widen the panel.
        box.minimumContentsLength = 6
        for text, data in items:
            box.addItem(text, data)
        if action:
            box.connect(
                "currentIndexChanged(int)",
                lambda index: self.attempt(lambda: action(box.itemData(index))),
            )
        return box


def asking_before_overwrite(action: Callable[[bool], object]) -> None:
    try:
        action(False)
    except WouldOverwrite as error:
        if desktop.confirm(f"{error} Go on?"):
            action(True)
