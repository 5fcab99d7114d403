"""Where the user's own files lie, and writing files so that a crash or a full disk never leaves half of one."""

from __future__ import annotations

import os
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from obgyn.errors import ObGynError, WriteError


def home() -> Path:
    return Path(os.environ.get("OBGYN_HOME") or Path.home() / ".obgyn")


def safe_name(text: str) -> str:
    """Text as the name of a file that stays in its folder, on any system."""
    return re.sub(r'[\\/:*?"<>|\x00-\x1f]', "_", text).lstrip(".")


def printable(text: str) -> str:
    """A path that isn't UTF-8 holds lone surrogates, which become escapes."""
    return text.encode(errors="backslashreplace").decode()


def names_in(folder: Path) -> list[str]:
    try:
        return sorted(os.listdir(folder)) if folder.is_dir() else []  # noqa: PTH208  It is many times faster.
    except OSError as error:
        raise ObGynError(f"The folder {folder} can't be opened: {error.strerror}.") from error


def write_text(path: Path, text: str, durable: bool = False) -> None:
    with replacing(path, durable) as draft:
        draft.write_text(text, encoding="utf-8")


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise WriteError(f"Can't write {path}: {error.strerror or error}.") from error


@contextmanager
def replacing(path: Path, durable: bool = False) -> Iterator[Path]:
    """Yield a temporary path that takes the place of `path` once the block has succeeded.

    `durable` also survives a power cut, at the price of waiting for the disk.
    """
    draft = path.with_name(f".{uuid.uuid4().hex[:12]}{path.suffix}")
    try:
        with writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            yield draft
            if durable:
                with draft.open("rb+") as written:
                    os.fsync(written.fileno())
            draft.replace(path)
    finally:
        with suppress(OSError):
            draft.unlink()
