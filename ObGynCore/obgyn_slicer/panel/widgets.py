"""Small builders for a panel's widgets, and ways to update them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from html import escape
from typing import Any, NamedTuple, TypeAlias

import ctk
import qt

from obgyn_slicer.translation import translated

Widget: TypeAlias = Any
Layout: TypeAlias = Any

ALERT_STYLE = "QLabel { color: black; background: #ffd98a; padding: 4px; border-radius: 3px; }"
# These were chosen by eye, for a panel 400 pixels wide.
_ROW_PADDING_PX = 6
_TABLE_FRAME_PX = 4
_MOST_ROWS_IN_VIEW = 9
_GRID_COLUMNS = 3


class TableRow(NamedTuple):
    """What one row of a table shows."""

    cells: Sequence[str]
    tooltip: str


def label(text: str = "", name: str = "") -> Widget:
    """Plain text that wraps."""
    widget = qt.QLabel(text)
    widget.objectName = name
    widget.wordWrap = True
    widget.setTextFormat(qt.Qt.PlainText)
    return widget


def alert(name: str) -> Widget:
    """A label that stands out."""
    widget = label(name=name)
    widget.styleSheet = ALERT_STYLE
    return widget


def say(widget: Widget, *lines: str) -> None:
    """Show these lines in a label, each translated and once. An empty label takes no room."""
    text = "\n".join(map(translated, dict.fromkeys(filter(None, lines))))
    widget.text = text
    widget.visible = bool(text)


def tooltip(text: str) -> str:
    """A tooltip of plain text. Qt would take a file name that looks like markup for markup."""
    if not text:
        return ""
    return f"<p>{escape(translated(text))}</p>"


def progress_bar(name: str) -> Widget:
    """A bar from 0 to 100."""
    bar = qt.QProgressBar()
    bar.objectName = name
    return bar


def row(*widgets: Widget, stretch: int | None = None) -> Layout:
    """Widgets side by side. The one at `stretch` takes the spare room, or else all share it."""
    layout = qt.QHBoxLayout()
    for index, widget in enumerate(widgets):
        grows = stretch is None or stretch == index
        layout.addWidget(widget, int(grows))
    return layout


def grid(widgets: Iterable[Widget]) -> Layout:
    """Check boxes in columns."""
    layout = qt.QGridLayout()
    for index, widget in enumerate(widgets):
        layout.addWidget(widget, *divmod(index, _GRID_COLUMNS))
    return layout


def group(*rows: Layout) -> Widget:
    """Rows that show or hide together."""
    widget = qt.QWidget()
    layout = qt.QVBoxLayout(widget)
    layout.setContentsMargins(0, 0, 0, 0)
    for each in rows:
        layout.addLayout(each)
    return widget


def folded(title: str) -> tuple[Widget, Layout]:
    """A closed section for rare options, and its layout."""
    box = ctk.ctkCollapsibleButton()
    box.text = title
    box.collapsed = True
    return box, qt.QVBoxLayout(box)


def number_box(name: str, most: float, decimals: int, suffix: str, empty: str = "") -> Widget:
    """A box for a number from 0 to `most`. At 0 it shows `empty`, if that is given."""
    box = qt.QDoubleSpinBox()
    box.objectName = name
    box.decimals = decimals
    box.suffix = suffix
    box.setRange(0, most)
    box.specialValueText = empty
    box.keyboardTracking = False
    return box


class Table:
    """A compact table that can't be edited, and is as high as its rows need."""

    def __init__(self, name: str, headings: list[str]) -> None:
        table = qt.QTableWidget(0, len(headings))
        self.widget = table
        self._rows: Sequence[TableRow] = ()
        self._row_height_px = table.fontMetrics().height() + _ROW_PADDING_PX
        table.objectName = name
        table.setHorizontalHeaderLabels(headings)
        table.horizontalHeader().setSectionResizeMode(0, qt.QHeaderView.Stretch)
        table.horizontalHeader().setFixedHeight(self._row_height_px)
        table.verticalHeader().visible = False
        table.verticalHeader().defaultSectionSize = self._row_height_px
        table.setEditTriggers(qt.QAbstractItemView.NoEditTriggers)
        self._resize(0)

    def fill(self, rows: Sequence[TableRow]) -> None:
        """Show these rows. Only those that differ are redrawn, as a drag changes few."""
        if len(rows) != len(self._rows):
            self._resize(len(rows))
        for index, each in enumerate(rows):
            if index >= len(self._rows) or each != self._rows[index]:
                self._draw(index, each)
        self._rows = rows

    def _resize(self, row_count: int) -> None:
        self.widget.setRowCount(row_count)
        with_heading = 1 + min(row_count, _MOST_ROWS_IN_VIEW)
        self.widget.setFixedHeight(self._row_height_px * with_heading + _TABLE_FRAME_PX)

    def _draw(self, index: int, content: TableRow) -> None:
        tip = tooltip(content.tooltip)
        for column, text in enumerate(content.cells):
            item = qt.QTableWidgetItem(translated(text))
            item.setToolTip(tip)
            self.widget.setItem(index, column, item)


@contextmanager
def signals_blocked(widget: Widget) -> Iterator[None]:
    """Change a widget without the signals that a user's change sends."""
    were_blocked = widget.blockSignals(True)
    try:
        yield
    finally:
        widget.blockSignals(were_blocked)


def quietly(widget: Widget, **properties: object) -> None:
    """Set those properties that differ, with signals blocked."""
    for name, value in properties.items():
        if getattr(widget, name) != value:
            with signals_blocked(widget):
                setattr(widget, name, value)


def show_choice(box: Widget, value: object) -> None:
    """Make a combo box show the item with this value, or else its first."""
    quietly(box, currentIndex=max(0, box.findData(plain(value))))


def refill(box: Widget, titles: Mapping[str, str], current: str = "") -> None:
    """Replace a combo box's items. `titles` has each one's text by its value."""
    with signals_blocked(box):
        box.clear()
        add_items(box, titles)
    show_choice(box, current)


def add_items(box: Widget, titles: Mapping[Any, str]) -> None:
    """Add a combo box's items, with their texts translated."""
    for value, title in titles.items():
        box.addItem(translated(title), plain(value))


def plain(value: object) -> object:
    """A value for Qt to hold. A name may be a `Message`, which Qt might not take for a string."""
    if isinstance(value, str):
        return str.__str__(value)
    return value
