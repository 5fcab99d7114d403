"""What an examination asks its reader, where only a person can know."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto

from obgyn.results.quantity import Quantity


class Topic(Enum):
    """What a question is about, and so which actions answer it."""

    REPEATS = auto()
    """Give an image another fetus, reject it, or choose the one that counts."""
    SAME_PREGNANCY = auto()
    REASON = auto()
    """Say why the due date was changed, or take the change back."""
    EARLIER_VISIT = auto()
    """Open that visit and settle it, or unlink it."""
    MISSING_TWIN = auto()
    HEARTBEAT = auto()


@dataclass(frozen=True)
class Question:
    """It goes away once it is answered."""

    topic: Topic
    text: str
    fetus: str = ""
    """Empty if it is about the whole pregnancy."""
    quantity: Quantity | None = None
    blocks_signing: bool = True
    """Otherwise it asks for a second look, and signing answers it."""
