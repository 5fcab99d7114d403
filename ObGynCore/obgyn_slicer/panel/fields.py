"""Controls that are typed into. What is half typed stays, whatever the panel shows meanwhile."""

from __future__ import annotations

from collections.abc import Callable

import qt

from obgyn_slicer.panel import style
from obgyn_slicer.panel.widgets import Widget, focus_by_click, quietly, signals_blocked


class Field:
    """A line of text. `take` gets it when the user has finished, and says whether it was good.

    Without `take`, it only holds the text for a button.
    """

    def __init__(self, name: str, take: Callable[[str], bool] | None, placeholder: str) -> None:
        self.widget = qt.QLineEdit()
        self.widget.objectName = name
        self.widget.placeholderText = placeholder
        self._take = take
        self._shown = ""
        focus_by_click(self.widget)
        self.widget.connect("editingFinished()", self._finish)

    @property
    def text(self) -> str:
        """What it holds, without spaces around it."""
        return str(self.widget.text).strip()

    def show(self, text: str) -> None:
        """Show what is in force, unless the user is typing, or has yet to mend what she typed."""
        self._shown = text
        if not self.widget.modified:
            quietly(self.widget, text=text, styleSheet="")

    def discard(self) -> None:
        """Drop what was typed and not taken. It must not count for another patient."""
        self.widget.modified = False
        self.show(self._shown)

    @property
    def is_waiting(self) -> bool:
        """Whether it holds something that hasn't been taken."""
        return bool(self.widget.modified)

    def retry(self) -> None:
        """Offer what it holds again. What is refused stays, in another colour, to be mended."""
        if self._take is None:
            return
        typed = self.text
        self.widget.modified = False
        if not self._take(typed):
            quietly(self.widget, text=typed, modified=True, styleSheet=style.NOT_TAKEN)

    def _finish(self) -> None:
        if not self.widget.isActiveWindow:
            return  # She has only gone to look something up.
        if self.is_waiting:
            self.retry()
        if not self.is_waiting:
            _hand_back_keys(self.widget)


class NumberBox:
    """A box for a number from 0 to `most`. At 0 it shows `empty`, if that is given."""

    def __init__(self, name: str, most: float, decimals: int, suffix: str, empty: str = "") -> None:
        box = qt.QDoubleSpinBox()
        self.widget = box
        box.objectName = name
        box.decimals = decimals
        box.suffix = suffix
        box.setRange(0, most)
        box.specialValueText = empty
        box.keyboardTracking = False
        focus_by_click(box)
        box.connect("editingFinished()", self._finish)

    @property
    def value(self) -> float:
        """What it holds."""
        return float(self.widget.value)

    def show(self, value: float | None) -> None:
        """Show what is in force."""
        quietly(self.widget, value=round(value or 0.0, self.widget.decimals))

    def discard(self) -> None:
        """Drop what was typed and not taken."""
        with signals_blocked(self.widget):
            self.widget.setValue(self.widget.value)

    def _finish(self) -> None:
        _hand_back_keys(self.widget)


def _hand_back_keys(widget: Widget) -> None:
    """After Enter, the next key is a shortcut again."""
    if widget.hasFocus():
        with signals_blocked(widget):
            widget.clearFocus()
