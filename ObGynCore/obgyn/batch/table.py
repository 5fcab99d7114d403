"""measurements.csv, kept up to date without holding it in memory."""

from __future__ import annotations

import io
import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple

from obgyn.errors import DocumentError
from obgyn.exports.tables import MEASUREMENT_COLUMNS, Cells
from obgyn.files import writing
from obgyn.messages import Message
from obgyn.tables import table_rows, write_table


class _Entry(NamedTuple):
    signature: str
    rows: list[Cells]


class Table:
    """New rows go to a journal. One that an interrupted run left says what is already done."""

    def __init__(self, folder: Path, task: str, journalled: bool = False) -> None:
        self.path = folder / "measurements.csv"
        self._task = task
        self._journal_path = folder / f".{task}.journal" if journalled else None
        self._journal: IO[bytes] = io.BytesIO()
        self._offsets: dict[str, int] = {}
        """Where each stem's latest line begins in the journal."""
        if self._journal_path:
            with writing(self._journal_path):
                folder.mkdir(parents=True, exist_ok=True)
                self._journal = self._journal_path.open("ab+")
            self._index_journal()

    def _index_journal(self) -> None:
        offset = self._journal.seek(0)
        for line in self._journal:
            with suppress(ValueError, LookupError, TypeError):  # The last may have been cut off.
                self._offsets[json.loads(line)["stem"]] = offset
            offset += len(line)

    def _entry(self, stem: str) -> _Entry:
        self._journal.seek(self._offsets[stem])
        line = json.loads(self._journal.readline())
        return _Entry(line["signature"], line["rows"])

    def _stored_rows(self) -> Iterator[Cells]:
        if not self.path.exists():
            return
        for _, row in table_rows(self.path, "file"):
            if not row.get("output") or not row.get("task"):
                raise DocumentError(
                    Message(
                        "{path} wasn't written by ObGynBiometry. "
                        "Move it, or choose another folder.",
                        path=self.path,
                    )
                )
            yield row

    def owners(self) -> Iterator[tuple[str, str]]:
        """Each stem that has been given out, with its scan."""
        for row in self._stored_rows():
            yield row["output"], row.get("file", "")
        for stem in self._offsets:
            yield stem, self._entry(stem).rows[0]["file"]

    def earlier_status(self, stem: str, signature: str) -> str | None:
        """What an interrupted run made of a scan, if neither it nor the settings have changed."""
        if not signature or stem not in self._offsets:
            return None
        entry = self._entry(stem)
        return entry.rows[0]["status"] if entry.signature == signature else None

    def record(self, stem: str, file: str, rows: list[Cells], signature: str = "") -> None:
        """Note a scan's rows, which `write` then puts in the table."""
        scan = {"file": file, "task": self._task, "output": stem}
        line = {"stem": stem, "signature": signature, "rows": [row | scan for row in rows]}
        with writing(self.path):
            # The line break comes first, which also ends a line that was cut off.
            end = self._journal.seek(0, io.SEEK_END)
            self._journal.write(b"\n" + json.dumps(line).encode())
            self._journal.flush()
        self._offsets[stem] = end + 1

    def _rows(self) -> Iterator[Cells]:
        """Rows of other scans stay, and a scan's new rows take the place of its old ones."""
        waiting = dict.fromkeys(self._offsets)
        for row in self._stored_rows():
            stem = row["output"]
            if row["task"] != self._task or stem not in self._offsets:
                yield row
            elif stem in waiting:
                del waiting[stem]
                yield from self._entry(stem).rows
        for stem in waiting:
            yield from self._entry(stem).rows

    def write(self) -> None:
        """Write the table. Columns that the user added stay."""
        first_row = next(self._stored_rows(), {})
        columns = dict.fromkeys([*MEASUREMENT_COLUMNS, *first_row])
        write_table(self.path, list(columns), self._rows())

    def close(self, complete: bool) -> None:
        """Close the journal, and remove it if the run is complete."""
        with suppress(OSError):
            self._journal.close()
            if complete and self._journal_path:
                self._journal_path.unlink()
