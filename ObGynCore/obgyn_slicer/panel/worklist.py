"""Review a folder, from the keyboard."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import qt
from slicer.i18n import tr as _

from obgyn_slicer import desktop
from obgyn_slicer.logic import MeasurementLogic
from obgyn_slicer.panel.widgets import Section, label, quietly, row, tooltip


class WorklistSection(Section[MeasurementLogic]):
    def build(self) -> None:
        review = self.logic.review
        self.start_blind = self.check_box("startBlind", _("Blind"), lambda blind: None)
        self.start_blind.toolTip = _("Hide every proposal, for labels that no model has influenced")
        start = self.button(
            "openWorklist", _("Review a folder…"), self._open, _("Scans, or a batch run's output")
        )
        self.resume = self.button("resume", _("Resume"), lambda: self._start(review.last_folder))
        self.closed = self.group(row(start, self.resume, self.start_blind, stretch=0))

        self.where, self.counts = label(), label()
        self.where.objectName, self.counts.objectName = "worklistCase", "worklistCounts"
        self.number = qt.QSpinBox()
        self.number.objectName, self.number.keyboardTracking, self.number.minimum = (
            "caseNumber",
            False,
            1,
        )
        self.number.connect(
            "valueChanged(int)", lambda n: self.attempt(lambda: review.go_to(n - 1, wait=False))
        )
        self.order = self.check_box(
            "leastCertainFirst", _("Least certain first"), lambda yes: review.sort(yes, False)
        )
        self.blind = self.check_box(
            "blind", _("Blind"), lambda blind: review.set_blind(blind, wait=False)
        )
        self.open = self.group(
            row(self.number, self.where, stretch=1),
            row(
                self._key("previousCase", _("Previous"), "P", review.previous),
                self._key("nextCase", _("Next"), "N", review.next),
                self._key("skipCase", _("Skip"), "K", review.skip),
            ),
            row(
                self._key("approveCase", _("Approve and go on"), "A", review.approve),
                self._key("rejectCase", _("Reject and go on"), "X", review.reject),
            ),
            row(self.counts),
            row(
                self.order,
                self.blind,
                self.button("closeWorklist", _("Close"), review.close),
                stretch=0,
            ),
        )

    def _key(self, name: str, text: str, key: str, step: Callable[[bool], None]) -> Any:
        """A button's shortcut works only while the button shows, so it leaves with the list and the module."""
        button = self.button(name, f"{text} ({key})", lambda: step(False))
        shortcut = qt.QShortcut(qt.QKeySequence(key), button)
        shortcut.autoRepeat = False  # A held key must not approve cases unseen.
        shortcut.connect("activated()", lambda: button.click())
        return button

    def _open(self) -> None:
        self._start(desktop.choose_folder(_("A folder to review"), self.logic.review.last_folder))

    def _start(self, folder: str) -> None:
        if folder:
            self.logic.review.open(folder, self.start_blind.checked or None, wait=False)

    def refresh(self) -> None:
        review, worklist = self.logic.review, self.logic.review.worklist
        self.closed.visible, self.open.visible = worklist is None, worklist is not None
        if self.logic.workspace.dragging:
            return
        if worklist is None:
            self.resume.enabled, self.resume.toolTip = (
                bool(review.last_folder),
                tooltip(review.last_folder),
            )
            return
        words = {
            "waiting": _("waiting"),
            "corrected": _("begun"),
            "approved": _("approved"),
            "rejected": _("rejected"),
            "skipped": _("skipped"),
        }
        entry, counts = (
            worklist.current,
            {str(status): count for status, count in worklist.counts.items()},
        )
        quietly(self.number, maximum=len(worklist.entries), value=worklist.position + 1)
        state = _("opening…") if review.loading else words[entry.status]
        self.where.text = _("of {count}: {name}, {state}").format(
            count=len(worklist.entries), name=entry.name[-30:], state=state
        )
        text = ", ".join(
            f"{counts[status]} {word}" for status, word in words.items() if counts.get(status)
        )
        text = (
            _("{reader} has finished: {counts}.") if worklist.finished else _("{reader}: {counts}.")
        ).format(reader=worklist.reader, counts=text)
        if review.proposing:
            text += " " + _("Measuring all to sort them: {share:.0%}").format(
                share=review.proposing.share
            )
        self.counts.text = text
        quietly(
            self.order,
            checked=worklist.bookmark.least_certain_first or review.proposing is not None,
        )
        quietly(self.blind, checked=worklist.bookmark.blind)
