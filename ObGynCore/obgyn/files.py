"""The user's own folder, and writing so that a crash or a full disk never leaves half a file."""

from __future__ import annotations

import os
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from obgyn.errors import ObGynError, WriteError
from obgyn.messages import Message


def home() -> Path:
    """The folder for the user's own models and settings: `OBGYN_HOME`, or else ~/.obgyn."""
    return Path(os.environ.get("OBGYN_HOME") or Path.home() / ".obgyn")


def safe_name(text: str) -> str:
    """Text as the name of a file that stays in its folder, on any system."""
    return re.sub(r'[\\/:*?"<>|\x00-\x1f]', "_", text).lstrip(".")


def printable(text: str) -> str:
    """Text that UTF-8 can hold. A path that isn't UTF-8 has lone surrogates, which are escaped."""
    return text.encode(errors="backslashreplace").decode()


def relative_path(file: str, folder: Path) -> str:
    """A file's path from a folder, with forward slashes. Empty if there is no such path."""
    if not os.path.isabs(file):  # noqa: PTH117  A list of 10,000 can't wait for pathlib.
        return ""
    try:
        return os.path.relpath(file, folder).replace(os.sep, "/")
    except ValueError:  # They lie on different drives.
        return ""


def names_in(folder: Path) -> list[str]:
    """The names in a folder, sorted. A folder that doesn't exist has none."""
    try:
        if not folder.is_dir():
            return []
        return sorted(os.listdir(folder))  # noqa: PTH208  It is many times faster.
    except OSError as error:
        raise ObGynError(folder_unreadable(folder, error)) from error


def folder_unreadable(folder: Path, error: OSError) -> Message:
    """What to say when the system won't list a folder."""
    return Message(
        "The folder {folder} can't be opened: {reason}.", folder=folder, reason=error.strerror
    )


def file_unreadable(path: Path, error: OSError) -> Message:
    """What to say when the system won't open a file."""
    return Message("{name} can't be opened: {reason}.", name=path.name, reason=error.strerror)


def file_too_large(path: Path, limit_bytes: int) -> Message:
    """What to say of a file that is over a limit."""
    return Message("{name} is over {limit} MB.", name=path.name, limit=limit_bytes // 10**6)


def write_text(path: Path, text: str, durable: bool = False) -> None:
    """Write a UTF-8 file, whole or not at all, with the same bytes on every system."""
    with replacing(path, durable) as draft:
        draft.write_bytes(text.encode())


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn the system's errors in a block into a `WriteError` that names `path`."""
    try:
        yield
    except OSError as error:
        reason = error.strerror or error
        raise WriteError(
            Message("Can't write {path}: {reason}.", path=path, reason=reason)
        ) from error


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
