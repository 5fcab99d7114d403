"""Review a folder, from the keyboard."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import qt
from slicer.i18n import tr as _

from obgyn.messages import Message, joined
from obgyn.review.disputes import Dispute
from obgyn.review.summary import STATUS_WORDS, WorklistSummary, counts_in_words
from obgyn.review.worklist import Worklist
from obgyn_slicer.logic import MeasurementLogic
from obgyn_slicer.panel.section import Section
from obgyn_slicer.panel.widgets import Widget, group, label, quietly, refill, row, say, tooltip
from obgyn_slicer.translation import translated

_NAME_CHARACTERS = 30
"""So much of the end of a scan's name fits beside its number."""


class WorklistSection(Section[MeasurementLogic]):
    """Opens a worklist, and then steps through it."""

    def build(self) -> None:
        """Add the controls for both, of which one set shows at a time."""
        self.review = self.logic.review
        self.while_closed = self._starting_controls()
        self.while_open = self._stepping_controls()
        self.layout.addWidget(self.while_closed)
        self.layout.addWidget(self.while_open)

    def _starting_controls(self) -> Widget:
        self.start_blind = self.check_box("startBlind", _("Blind"))
        self.start_blind.toolTip = _("Hide every proposal, for labels that no model has influenced")
        start = self.button(
            "openWorklist", _("Review a folder…"), self._choose, _("Scans, or a batch run's output")
        )
        self.resume = self.button("resume", _("Resume"), self._resume)
        return group(row(start, self.resume, self.start_blind, stretch=0))

    def _stepping_controls(self) -> Widget:
        review = self.review
        self.where = label(name="worklistCase")
        self.counts = label(name="worklistCounts")
        self.number = qt.QSpinBox()
        self.number.objectName = "caseNumber"
        self.number.keyboardTracking = False
        self.number.minimum = 1
        self.number.connect("valueChanged(int)", partial(self.attempt, self._go_to_number))
        self.order = self.check_box(
            "leastCertainFirst", _("Least certain first"), partial(review.sort, wait=False)
        )
        self.blind = self.check_box("blind", _("Blind"), partial(review.set_blind, wait=False))
        close = self.button("closeWorklist", _("Close"), review.close)
        summary = self.button(
            "worklistSummary", _("Summary"), review.summary, _("Find where readers disagree")
        )
        return group(
            row(self.number, self.where, stretch=1),
            row(
                self._step("previousCase", _("Previous"), "P", review.previous),
                self._step("nextCase", _("Next"), "N", review.next),
                self._step("skipCase", _("Skip"), "K", review.skip),
            ),
            row(
                self._step("approveCase", _("Approve and go on"), "A", review.approve),
                self._step("rejectCase", _("Reject and go on"), "X", review.reject),
            ),
            row(self.counts, summary, stretch=0),
            row(self._dispute_controls()),
            row(self.order, self.blind, close, stretch=0),
        )

    def _dispute_controls(self) -> Widget:
        """Other readers' values show only once they are asked for."""
        self.summarised: WorklistSummary | None = None
        self.compared: Dispute | None = None
        self.disputed = self.choice("disputedScan", {}, self._stop_comparing)
        compare = self.button("compareReaders", _("Show the readers' values"), self._compare)
        self.opinions = label(name="readersValues")
        self.chosen = self.choice("chosenReader", {})
        choose = self.button("chooseReader", _("Choose this reader's"), self._choose_reader)
        self.while_comparing = group(row(self.opinions), row(self.chosen, choose, stretch=0))
        self.while_disputed = group(
            row(self.disputed, compare, stretch=0), row(self.while_comparing)
        )
        return self.while_disputed

    def _compare(self) -> None:
        worklist = self.review.worklist
        question = Message(
            "You haven't finished this list, and other readers' values may sway you. Show them?"
        )
        if worklist and not worklist.finished and not self.desktop.confirm(question):
            return
        self.compared = self.review.dispute(self.disputed.currentData)
        opinions = self.compared.opinions
        say(self.opinions, *(opinion.describe() for opinion in opinions))
        refill(self.chosen, {opinion.reader: opinion.reader for opinion in opinions})
        self.refresh()

    def _stop_comparing(self, _name: str) -> None:
        self.compared = None
        self.refresh()

    def _choose_reader(self) -> None:
        if self.compared:
            self.review.choose(self.compared.name, self.chosen.currentData)

    def _show_disputes(self) -> None:
        summary = self.review.last_summary
        disputed = summary.disputed if summary else ()
        if summary is not self.summarised:
            self.summarised = summary
            self.compared = None
            refill(self.disputed, {name: name for name in disputed})
        if self.compared is None:
            say(self.opinions)
        self.while_disputed.visible = bool(disputed)
        self.while_comparing.visible = self.compared is not None

    def _step(self, name: str, text: str, key: str, step: Callable[..., None]) -> Widget:
        """A shortcut works only while its button shows, so it leaves with the list and module."""
        button = self.button(name, f"{text} ({key})", partial(step, wait=False))
        shortcut = qt.QShortcut(qt.QKeySequence(key), button)
        shortcut.autoRepeat = False  # A held key must not approve cases unseen.
        shortcut.connect("activated()", lambda: button.click())
        return button

    def _go_to_number(self, number: int) -> None:
        self.review.go_to(number - 1, wait=False)

    def _choose(self) -> None:
        self._start(self.desktop.choose_folder(_("A folder to review"), self.review.last_folder))

    def _resume(self) -> None:
        self._start(self.review.last_folder)

    def _start(self, folder: str) -> None:
        if folder:
            self.review.open(folder, self.start_blind.checked or None, wait=False)

    def refresh(self) -> None:
        """Show where the reader is, or what can be resumed."""
        worklist = self.review.worklist
        self.while_closed.visible = worklist is None
        self.while_open.visible = worklist is not None
        if self.session.workspace.dragging:
            return
        if worklist is None:
            folder = self.review.last_folder
            self.resume.enabled = bool(folder)
            self.resume.toolTip = tooltip(folder)
            return
        quietly(self.number, maximum=len(worklist.entries), value=worklist.position + 1)
        self.where.text = translated(self._position(worklist))
        self.counts.text = translated(self._progress(worklist))
        is_sorted = worklist.bookmark.least_certain_first or self.review.proposing is not None
        quietly(self.order, checked=is_sorted)
        quietly(self.blind, checked=worklist.bookmark.blind)
        self._show_disputes()

    def _position(self, worklist: Worklist) -> Message:
        entry = worklist.current
        return Message(
            "of {count}: {name}, {state}",
            count=len(worklist.entries),
            name=entry.name[-_NAME_CHARACTERS:],
            state=Message("opening…") if self.review.loading else STATUS_WORDS[entry.status],
        )

    def _progress(self, worklist: Worklist) -> Message:
        counts = counts_in_words(worklist.counts)
        if worklist.finished and worklist.is_checked:
            said = Message("{name} has finished: {counts}.", name=worklist.reader, counts=counts)
        else:
            said = Message("{name}: {counts}.", name=worklist.reader, counts=counts)
        if self.review.last_summary:
            said = joined([said, *self.review.last_summary.remarks], "\n")
        if self.review.proposing is None:
            return said
        share = self.review.proposing.share
        return joined([said, Message("Measuring all to sort them: {share:.0%}", share=share)])
