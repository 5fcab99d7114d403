"""Small builders for a panel's widgets, and ways to update them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from html import escape
from typing import Any, TypeAlias

import qt

from obgyn_slicer.panel import style
from obgyn_slicer.translation import translated

Widget: TypeAlias = Any
Layout: TypeAlias = Any

# These were chosen by eye, for a panel 400 pixels wide.
SPACING_PX = 4
_CAPTION_PX = 126
_GRID_COLUMNS = 3


def label(text: str = "", name: str = "") -> Widget:
    """Plain text that wraps. No word in it, however long, can widen the panel."""
    widget = qt.QLabel(text)
    widget.objectName = name
    widget.wordWrap = True
    widget.minimumWidth = 1
    widget.setTextFormat(qt.Qt.PlainText)
    return widget


def caption(text: str) -> Widget:
    """The few words before a control."""
    widget = qt.QLabel(text)
    widget.setTextFormat(qt.Qt.PlainText)
    return widget


def heading(text: str = "", name: str = "") -> Widget:
    """A label in bold."""
    widget = label(text, name)
    font = widget.font  # With a style sheet, it would keep its colour when the theme changes.
    font.setBold(True)
    widget.setFont(font)
    return widget


def note(text: str = "", name: str = "") -> Widget:
    """A grey label."""
    widget = label(text, name)
    widget.styleSheet = style.muted()
    return widget


def alert(name: str) -> Widget:
    """A label that asks for attention."""
    widget = label(name=name)
    widget.styleSheet = style.ALERT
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
    layout.setSpacing(SPACING_PX)
    for index, widget in enumerate(widgets):
        grows = stretch is None or stretch == index
        layout.addWidget(widget, int(grows))
    return layout


def tool_row(*widgets: Widget) -> Layout:
    """Small controls side by side, from the left."""
    layout = row(*widgets, stretch=len(widgets))
    layout.addStretch(1)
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
    layout.setSpacing(SPACING_PX)
    for each in rows:
        layout.addLayout(each)
    return widget


class Fold:
    """Rows that a small button shows or hides. It takes half the room of Slicer's own kind."""

    def __init__(self, name: str, title: str) -> None:
        self.button = qt.QToolButton()
        self.button.objectName = name
        self.button.text = title
        self.button.checkable = True
        self.button.autoRaise = True
        self.button.setToolButtonStyle(qt.Qt.ToolButtonTextBesideIcon)
        self.button.connect("toggled(bool)", self._show)
        self.body = group()
        self.body.objectName = f"{name}Body"
        self.layout = self.body.layout()
        self._show(False)

    @property
    def is_open(self) -> bool:
        """Whether its rows show."""
        return bool(self.button.checked)

    def _show(self, is_open: bool) -> None:
        self.button.setArrowType(qt.Qt.DownArrow if is_open else qt.Qt.RightArrow)
        self.body.visible = is_open


def captioned(title: str, control: Widget) -> Widget:
    """A control after its caption. Those of one tab line up."""
    words = caption(title)
    words.minimumWidth = _CAPTION_PX
    return group(row(words, control, stretch=1))


def pairs(controls: Mapping[str, Widget]) -> Layout:
    """Small controls in two columns, each after its caption."""
    layout = qt.QGridLayout()
    layout.setSpacing(SPACING_PX)
    for index, (title, control) in enumerate(controls.items()):
        line, side = divmod(index, 2)
        layout.addWidget(caption(title), line, 2 * side)
        layout.addWidget(control, line, 2 * side + 1)
    return layout


def focus_by_click(widget: Widget) -> None:
    """Keep keys from reaching a control unasked: Qt hands on the focus of one that it hides."""
    widget.setFocusPolicy(qt.Qt.ClickFocus)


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


def refill(box: Widget, titles: Mapping[Any, str], current: str = "") -> None:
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
