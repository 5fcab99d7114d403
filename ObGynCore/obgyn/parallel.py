"""Spread work over the cores. The heavy libraries release Python's lock, so threads are enough."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

WORKERS = min(os.cpu_count() or 1, 4)
"""With more, Python's lock leaves nothing to gain."""


def in_order(work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Like `Executor.map`, but it reads only a few items ahead, so that memory stays flat."""
    waiting: deque[Future[R]] = deque()
    with ThreadPoolExecutor(WORKERS) as pool:
        for item in items:
            waiting.append(pool.submit(work, item))
            if len(waiting) > WORKERS:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
