"""Undo and redo."""

from __future__ import annotations

from collections import deque

from obgyn.cases.case import Case

_DEPTH = 200
"""Steps that can be undone. Snapshots share their unchanged shapes, so each is small."""


class History:
    """The current case, with the snapshots before and after it."""

    def __init__(self, case: Case) -> None:
        self.case = case
        self._past: deque[Case] = deque(maxlen=_DEPTH)
        self._future: list[Case] = []

    @property
    def can_undo(self) -> bool:
        """Whether there is a step to take back."""
        return bool(self._past)

    @property
    def can_redo(self) -> bool:
        """Whether a step has just been taken back."""
        return bool(self._future)

    def push(self, case: Case) -> None:
        """Make a changed case the current one, as one step."""
        if case == self.case:
            return
        if case.lineage == self.case.lineage:
            case = case.revised()
        self._past.append(self.case)
        self._future.clear()
        self.case = case

    def amend(self, case: Case) -> None:
        """Replace the current case with what follows from it, within the same step."""
        self.case = case.succeeding(self.case)

    def undo(self) -> None:
        """Go one step back, if there is one. That is a new revision, like any change."""
        if self._past:
            self._future.append(self.case)
            self.amend(self._past.pop())

    def redo(self) -> None:
        """Go one step forward, if there is one."""
        if self._future:
            self._past.append(self.case)
            self.amend(self._future.pop())
