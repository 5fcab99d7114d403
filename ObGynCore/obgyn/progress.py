"""How slow work reports its progress, and learns that it should stop."""

from collections.abc import Callable
from typing import TypeAlias

Progress: TypeAlias = Callable[[float], None]
"""Takes the share that is done, from 0 to 1, and may raise `Cancelled`."""


def ignore_progress(share: float) -> None:
    """For work that nobody watches."""
