"""measurements.csv, kept up to date without holding it in memory."""

from __future__ import annotations

import io
import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO

from obgyn.errors import DocumentError
from obgyn.exports.measurements import COLUMNS, Row
from obgyn.files import writing
from obgyn.tables import table_rows, write_table


class Table:
    """New rows go to a journal. One that an interrupted run left behind says what needn't be done again."""

    def __init__(self, folder: Path, task: str, journalled: bool = False) -> None:
        self.path, self._task = folder / "measurements.csv", task
        self._journal_path = folder / f".{task}.journal" if journalled else None
        self._journal: IO[bytes] = io.BytesIO()
        self._lines: dict[str, int] = {}
        """Where each stem's latest line begins in the journal."""
        if self._journal_path:
            with writing(self._journal_path):
                folder.mkdir(parents=True, exist_ok=True)
                self._journal = self._journal_path.open("ab+")
            self._journal.seek(start := 0)
            for line in self._journal:
                with suppress(
                    ValueError, LookupError, TypeError
                ):  # The last line may have been cut off.
                    self._lines[json.loads(line)["stem"]] = start
                start += len(line)

    def _stored(self) -> Iterator[Row]:
        for _, row in table_rows(self.path, "file") if self.path.exists() else ():
            if not row.get("output") or not row.get("task"):
                raise DocumentError(
                    f"{self.path} wasn't written by ObGynBiometry. Move it, or choose another folder."
                )
            yield row

    def owners(self) -> Iterator[tuple[str, str]]:
        """Each stem that has been given out, with its scan."""
        yield from ((row["output"], row.get("file", "")) for row in self._stored())
        yield from ((stem, self._line(stem)[1][0]["file"]) for stem in self._lines)

    def _line(self, stem: str) -> tuple[str, list[Row]]:
        self._journal.seek(self._lines[stem])
        line = json.loads(self._journal.readline())
        return line["signature"], line["rows"]

    def finished(self, stem: str, signature: str) -> str | None:
        """The status that the interrupted run gave a scan, if neither the scan nor the settings have changed."""
        earlier, rows = self._line(stem) if stem in self._lines else ("", [])
        return (
            rows[0]["status"]
            if earlier and earlier == signature and rows[0]["status"] != "error"
            else None
        )

    def record(self, stem: str, file: str, rows: list[Row], signature: str = "") -> None:
        rows = [row | {"file": file, "task": self._task, "output": stem} for row in rows]
        with writing(self.path):
            start = self._journal.seek(0, io.SEEK_END) + 1
            self._journal.write(
                b"\n" + json.dumps({"stem": stem, "signature": signature, "rows": rows}).encode()
            )
            self._journal.flush()
        self._lines[stem] = start

    def _rows(self) -> Iterator[Row]:
        """Rows of other scans stay, and a scan's new rows take the place of its old ones."""
        waiting = dict.fromkeys(self._lines)
        for row in self._stored():
            if row["task"] != self._task or row["output"] not in self._lines:
                yield row
            elif row["output"] in waiting:
                del waiting[row["output"]]
                yield from self._line(row["output"])[1]
        for stem in waiting:
            yield from self._line(stem)[1]

    def write(self) -> None:
        """Columns that the user added stay too."""
        write_table(
            self.path, list(dict.fromkeys([*COLUMNS, *next(self._stored(), {})])), self._rows()
        )

    def close(self, complete: bool) -> None:
        with suppress(OSError):
            self._journal.close()
            if complete and self._journal_path:
                self._journal_path.unlink()
