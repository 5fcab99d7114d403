"""Signals without Qt."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Generic, ParamSpec

P = ParamSpec("P")


class Signal(Generic[P]):
    """Calls its listeners at once, in the order of connecting. Their errors reach the emitter."""

    def __init__(self) -> None:
        self._listeners: list[Callable[P, object]] = []
        self._postponed: list[Callable[[], None]] | None = None

    def connect(self, listener: Callable[P, object]) -> None:
        """Call `listener` at every `emit`."""
        self._listeners.append(listener)

    def disconnect(self, listener: Callable[P, object]) -> None:
        """Stop calling a listener, if it is one."""
        if listener in self._listeners:
            self._listeners.remove(listener)

    def emit(self, *args: P.args, **kwargs: P.kwargs) -> None:
        """Call every listener."""
        if self._postponed is not None:
            self._postponed[:] = [partial(self.emit, *args, **kwargs)]
            return
        for listener in list(self._listeners):
            listener(*args, **kwargs)

    @contextmanager
    def postponed(self) -> Iterator[None]:
        """Of the block's emissions, make only the last, and that at its end."""
        outer = self._postponed
        last: list[Callable[[], None]] = []
        self._postponed = last
        try:
            yield
        finally:
            self._postponed = outer
            for emit in last:
                emit()
