"""One writer at a time in a folder."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from obgyn.errors import WriteError
from obgyn.files import writing
from obgyn.messages import Message

OWN_FOLDER = ".obgyn"
"""Within a folder, what only we need. All of it can be made again from the other files."""
_WAIT_S = 120
"""Writing the table of a large archive takes seconds."""


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Wait for other threads and programs that write to a folder. Calls can't be nested.

    The lock is SQLite's, on an empty database, as that ends with its process on every system.
    """
    path = folder / OWN_FOLDER / "lock"
    with writing(folder):
        path.parent.mkdir(parents=True, exist_ok=True)
    try:
        connection = sqlite3.connect(path, _WAIT_S, isolation_level=None)
    except sqlite3.Error as error:
        raise _cant_lock(folder, error) from error
    with closing(connection):
        try:
            connection.execute("PRAGMA journal_mode = OFF")
            connection.execute("BEGIN IMMEDIATE")
        except sqlite3.Error as error:
            raise _cant_lock(folder, error) from error
        yield


def _cant_lock(folder: Path, error: sqlite3.Error) -> WriteError:
    return WriteError(Message("Can't write {path}: {reason}.", path=folder, reason=error))
