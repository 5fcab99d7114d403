"""Spread work over the cores. The heavy libraries release Python's lock, so threads are enough."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import nullcontext
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
WORKERS = min(CORES, 4)
"""With more threads, Python's lock leaves nothing to gain."""


def in_order(
    work: Callable[[T], R], items: Iterable[T], pool: Executor | None = None, ahead: int = WORKERS
) -> Iterator[R]:
    """Like `Executor.map`, but it reads only a few items ahead, so that memory stays flat."""
    waiting: deque[Future[R]] = deque()
    with nullcontext(pool) if pool else ThreadPoolExecutor(WORKERS) as executor:
        for item in items:
            waiting.append(executor.submit(work, item))
            if len(waiting) > ahead:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
