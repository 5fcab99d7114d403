"""Revisions. Which of two copies counts follows from these, never from a path or a file's time."""

from __future__ import annotations

import hashlib
import uuid
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TypeVar

T = TypeVar("T")

_DIGITS = 12
"""48 bits: only the revisions of one case are ever compared."""


def new_revision() -> str:
    """A name for a state that nobody has had before."""
    return uuid.uuid4().hex[:_DIGITS]


def fingerprint(*content: object) -> str:
    """A name that is the same wherever the same content is met."""
    text = "\n".join(map(str, content))
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:_DIGITS]


@dataclass(frozen=True)
class Lineage:
    """A state's own revision, and those of all the states that it was made from."""

    revision: str = field(default_factory=new_revision)
    ancestors: tuple[str, ...] = ()

    def next(self, *others: Lineage) -> Lineage:
        """The lineage of a new state that follows this one, and any others."""
        ancestors = [*self.ancestors, self.revision]
        for other in others:
            ancestors += (*other.ancestors, other.revision)
        return Lineage(new_revision(), tuple(dict.fromkeys(ancestors)))

    def includes(self, other: Lineage) -> bool:
        """Whether this is the other state, or was made from it."""
        return other.revision == self.revision or other.revision in self.ancestors


def newest(copies: Iterable[T], lineage_of: Callable[[T], Lineage]) -> list[T]:
    """The copies that no other was made from, each revision once, in the order given."""
    by_revision: dict[str, T] = {}
    replaced: set[str] = set()
    for copy in copies:
        lineage = lineage_of(copy)
        by_revision.setdefault(lineage.revision, copy)
        replaced.update(lineage.ancestors)
    return [copy for revision, copy in by_revision.items() if revision not in replaced]
