"""Undo and redo."""

from __future__ import annotations

from collections import deque

from obgyn.cases.case import Case

_DEPTH = 200


class History:
    def __init__(self, case: Case) -> None:
        self.case = case
        self._past: deque[Case] = deque(maxlen=_DEPTH)
        self._future: list[Case] = []

    @property
    def can_undo(self) -> bool:
        return bool(self._past)

    @property
    def can_redo(self) -> bool:
        return bool(self._future)

    def push(self, case: Case) -> None:
        if case != self.case:
            self._past.append(self.case)
            self._future.clear()
            self.case = case

    def undo(self) -> None:
        if self._past:
            self._future.append(self.case)
            self.case = self._past.pop()

    def redo(self) -> None:
        if self._future:
            self._past.append(self.case)
            self.case = self._future.pop()
