"""The record's SQLite database, with its failures put into words."""

from __future__ import annotations

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from obgyn.errors import RecordError
from obgyn.messages import Message

FORMAT_VERSION = 1
_WAIT_S = 0.25
"""For another program's write, which takes milliseconds. Longer would freeze the window."""
_OWNER_ONLY = 0o600

_TABLES = """
CREATE TABLE IF NOT EXISTS cases (
    name PRIMARY KEY,  -- A revision, or as bytes a file's path.
    task TEXT, scan TEXT, content TEXT, examination TEXT, patient TEXT, reader TEXT, state TEXT,
    body BLOB  -- Nothing, where a file holds the case.
);
CREATE INDEX IF NOT EXISTS cases_by_scan ON cases (scan);
CREATE INDEX IF NOT EXISTS cases_by_examination ON cases (examination);
CREATE INDEX IF NOT EXISTS cases_by_patient ON cases (patient);
CREATE TABLE IF NOT EXISTS examinations (
    key TEXT, revision TEXT, reader TEXT, body TEXT, PRIMARY KEY (key, revision, reader)
);
"""


class Database:
    """One connection, which any thread may use. It is opened when it is first needed."""

    def __init__(self, path: Path | None) -> None:
        """With no path, it is a temporary one."""
        self.path = path
        self._connection: sqlite3.Connection | None = None
        self._lock = threading.RLock()

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """What is done within is kept whole or not at all. Raises `RecordError`."""
        with self._lock:
            try:
                self._connection = self._connection or self._connect()
                with self._connection:
                    yield self._connection
            except (sqlite3.Error, OSError) as error:
                self.close()  # The next attempt starts afresh, in case the cause has gone.
                raise RecordError(self._in_words(error)) from error

    def close(self) -> None:
        """Let go of the file."""
        with self._lock:
            if self._connection:
                self._connection.close()
            self._connection = None

    def _connect(self) -> sqlite3.Connection:
        if self.path and not self.path.exists():
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self.path.touch(_OWNER_ONLY)
        connection = sqlite3.connect(self.path or "", _WAIT_S, check_same_thread=False)
        try:
            self._prepare(connection)
        except BaseException:
            connection.close()
            raise
        return connection

    def _prepare(self, connection: sqlite3.Connection) -> None:
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        if version > FORMAT_VERSION:
            raise RecordError(
                Message(
                    "The record {path} is of a later release. Update ObGynBiometry.", path=self.path
                )
            )
        if version == 0:
            # With a write-ahead log, no crash damages it, and no write waits for the disk.
            connection.execute("PRAGMA journal_mode = WAL")
            connection.executescript(f"{_TABLES} PRAGMA user_version = {FORMAT_VERSION};")
        connection.execute("PRAGMA synchronous = NORMAL")

    def _in_words(self, error: Exception) -> Message:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF  # The rest only refines it.
        if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
            cause = Message("is locked by another program. Close that program")
        elif code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            cause = Message("is damaged. Restore it from a backup, or move it away to start anew")
        elif code == sqlite3.SQLITE_FULL:
            cause = Message("lies on a full disk. Make room there")
        elif code in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN) or not code:
            cause = Message("is read-only, or can't be opened. Check its folder's permissions")
        else:
            cause = Message("can't be used: {error}", error=error)
        return Message(
            "The record {path} {cause}. It is left as it is. Until then, work is kept only in the "
            "scene and in what you export.",
            path=self.path,
            cause=cause,
        )
