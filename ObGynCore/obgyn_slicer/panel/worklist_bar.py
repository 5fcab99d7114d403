"""Step through an open worklist, from the main tab or from the keyboard."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from slicer.i18n import tr as _

from obgyn.messages import Message
from obgyn.review.summary import STATUS_WORDS
from obgyn.review.worklist import Worklist
from obgyn_slicer.logic import MeasurementLogic
from obgyn_slicer.panel.frame import MAIN_TAB, WORKLIST_TAB
from obgyn_slicer.panel.section import Section
from obgyn_slicer.panel.widgets import Widget, label, row, say

_NAME_CHARACTERS = 30
"""So much of the end of a scan's name fits beside its number."""


class WorklistBar(Section[MeasurementLogic]):
    """It shows only while a worklist is open. The main button is then the one that approves."""

    def build(self) -> None:
        """Add the position, the buttons and the keys."""
        review = self.logic.review
        self._shortcuts: list[Widget] = []
        self._has_ended = False
        self.where = label(name="worklistCase")
        buttons = [
            self._step("previousCase", _("Previous"), "P", review.previous),
            self._step("nextCase", _("Next"), "N", review.next),
            self._step("skipCase", _("Skip"), "K", review.skip),
            self._step("rejectCase", _("Reject"), "X", review.reject),
        ]
        self._bind("A", review.approve)
        self.layout.addWidget(self.where)
        self.layout.addLayout(row(*buttons))
        self.frame.follow(self._follow_worklist)

    def _step(self, name: str, text: str, key: str, step: Callable[..., None]) -> Widget:
        self._bind(key, step)
        return self.button(name, f"{text} ({key})", partial(step, wait=False))

    def _bind(self, key: str, step: Callable[..., None]) -> None:
        """A held key doesn't repeat, so it can't approve cases unseen."""

        def take_step() -> None:
            is_meant = self._is_reviewing()
            self.frame.show_tab(MAIN_TAB)
            if is_meant:
                step(wait=False)

        self._shortcuts.append(self.frame.shortcut(key, take_step))

    def _is_reviewing(self) -> bool:
        """At the summary, a key may be one too many. Among the dates, it may be stray typing."""
        worklist = self.logic.review.worklist
        if self.frame.tab == WORKLIST_TAB:
            return worklist is not None and not worklist.finished
        return self.frame.tab == MAIN_TAB

    def _follow_worklist(self) -> None:
        """The keys work only with a list, and its summary comes to the front at its end."""
        review = self.logic.review
        for shortcut in self._shortcuts:
            shortcut.enabled = review.worklist is not None
        has_ended = bool(review.worklist and review.worklist.finished and review.last_summary)
        is_news = has_ended and not self._has_ended
        self._has_ended = has_ended
        if is_news:
            self.frame.show_tab(WORKLIST_TAB)

    def refresh(self) -> None:
        """Show where the reader is."""
        worklist = self.logic.review.worklist
        self.widget.visible = worklist is not None
        if worklist:
            say(self.where, self._position(worklist))

    def _position(self, worklist: Worklist) -> Message:
        entry = worklist.current
        is_loading = self.logic.review.loading
        return Message(
            "{reader}, {number} of {count}: {name}, {state}",
            reader=worklist.reader,
            number=worklist.position + 1,
            count=len(worklist.entries),
            name=entry.name[-_NAME_CHARACTERS:],
            state=Message("opening…") if is_loading else STATUS_WORDS[entry.status],
        )
