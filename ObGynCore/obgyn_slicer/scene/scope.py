"""Whose work counts on a volume: everyone's, or on a worklist's volume one reader's."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TypeVar

from obgyn.cases.case import Case
from obgyn.cases.readers import plain_name
from obgyn.errors import ObGynError
from obgyn.record.folder import FolderRecord
from obgyn.record.record import Record
from obgyn_slicer.keeper import own_keeper
from obgyn_slicer.scene.nodes import Node
from obgyn_slicer.signals import Signal

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Scope:
    """The records to search, and the reader to search them for."""

    reader: str | None = None
    folder: FolderRecord | None = None
    blind: bool = False
    volume: Node = None
    case_kept: Signal[[Case]] = field(default_factory=Signal)
    """A revision of a case has been made within it."""
    entries_kept: Signal[[Case]] = field(default_factory=Signal)
    """Something has been entered within it, for this case's examination."""

    def is_of(self, reader: str) -> bool:
        """Whether work that bears this name counts."""
        return self.reader is None or plain_name(reader) in ("", plain_name(self.reader))

    def admits(self, case: Case) -> bool:
        """Whether a case counts. A blind reader is shown no proposal."""
        is_proposal = case.proposal is not None and not case.has_user_work
        return self.is_of(case.reader) and not (self.blind and is_proposal)

    def ask(self, question: Callable[[Record], list[T]]) -> list[T]:
        """The answers of Slicer's record and of the worklist's, as far as they can be read."""
        answers: list[T] = own_keeper().read(question, [])
        if self.folder:
            with suppress(ObGynError):  # The worklist names its damaged files itself.
                answers += question(self.folder.index)
        return answers


EVERYONE = Scope()
worklist_scopes: list[Scope] = []
"""One for each module that shows a worklist's case."""


def scope_of(volume: Node) -> Scope:
    """The scope of a volume, which is the same in every module."""
    for scope in worklist_scopes:
        if scope.volume is volume:
            return scope
    return EVERYONE
