"""Writing files so that a crash or a full disk never leaves half of one."""

from __future__ import annotations

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from obgyn.errors import ObGynError


@contextmanager
def replacing(path: Path, durable: bool = False) -> Iterator[Path]:
    """Yield a temporary path that takes the place of `path` once the block has succeeded.

    `durable` also survives a power cut, at the price of waiting for the disk.
    """
    draft = path.with_name(f".{uuid.uuid4().hex[:12]}{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield draft
        if durable:
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
        draft.replace(path)
    except OSError as error:
        raise ObGynError(f"Can't write {path}: {error.strerror or error}.") from error
    finally:
        with suppress(OSError):
            draft.unlink()
