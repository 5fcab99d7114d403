"""CSV files, as people and spreadsheets save them and as spreadsheets open them."""

from __future__ import annotations

import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice, zip_longest
from pathlib import Path

from obgyn.errors import DocumentError
from obgyn.files import replacing

MAX_TABLE_BYTES = 500_000_000
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_NUMBER = re.compile(r"-?\d+([.,]\d+)?")


def read_table(path: Path, key: str, having: str = "") -> dict[int, dict[str, str]]:
    """By line number. `having` keeps only the rows with that text in a cell of its own."""
    if path.is_file() and path.stat().st_size > MAX_TABLE_BYTES:
        raise DocumentError(f"{path.name} is over {MAX_TABLE_BYTES // 10**6} MB.")
    return dict(table_rows(path, key, having))


def table_rows(path: Path, key: str, having: str = "") -> Iterator[tuple[int, dict[str, str]]]:
    """The rows under the header that has the column `key`, with their line numbers. Names come in snake case."""
    try:
        with path.open(encoding="utf-8-sig", newline="") as text:
            for delimiter in ",;\t|":
                text.seek(0)
                reader = csv.reader(text, delimiter=delimiter, skipinitialspace=True)
                header = next(
                    (
                        names
                        for row in islice(reader, 50)
                        if key in (names := list(map(_name, row))) and len(names) > 1
                    ),
                    None,
                )
                if header:
                    yield from _rows(
                        path,
                        header,
                        ((reader.line_num, row) for row in reader if not having or having in row),
                    )
                    return
    except OSError as error:
        raise DocumentError(f"{path.name} can't be opened: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise DocumentError(f"{path.name} isn't UTF-8 text. Save it as CSV UTF-8.") from error
    except csv.Error as error:
        raise DocumentError(f"{path.name} isn't a CSV file: {error}.") from error
    raise DocumentError(
        f"{path.name} has no header row with a column named {key} and at least one other."
    )


def _name(cell: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", cell.casefold()))


def _rows(
    path: Path, header: list[str], lines: Iterable[tuple[int, list[str]]]
) -> Iterator[tuple[int, dict[str, str]]]:
    for name in header:
        if name and header.count(name) > 1:
            raise DocumentError(f"{path.name} has two columns named {name}.")
    for line, row in lines:
        cells = [_unguarded(cell.strip()) for cell in row]
        if any(cells[len(header) :]):
            raise DocumentError(
                f"{path.name}, line {line}: there are more cells than columns. Is there a decimal comma without quotes?"
            )
        if any(cells) and any(
            _name(cell) != name for cell, name in zip(cells, header, strict=False)
        ):
            yield (
                line,
                {name: cell for name, cell in zip_longest(header, cells, fillvalue="") if name},
            )


def has_value(row: Mapping[str, str], column: str) -> bool:
    return row.get(column, "").casefold() not in (
        "",
        "na",
        "n/a",
        "#n/a",
        "nan",
        "null",
        "none",
        "-",
    )


def path_parts(name: str) -> list[str]:
    """A path as any system spells it, for matching by its last parts."""
    plain = unicodedata.normalize("NFC", name).casefold()
    return [part for part in re.split(r"[\\/]", plain) if part not in ("", ".", "..")]


def number_in(cell: str, name: str, unit: str = "") -> float:
    """A number with a decimal point or comma, and perhaps its unit."""
    cell = cell.removesuffix(unit).strip()
    if not re.fullmatch(r"[+-]?(\d{1,6}([.,]\d*)?|[.,]\d+)([eE][+-]?0?\d)?", cell):
        raise DocumentError(f"{name} is {cell or 'empty'}, which isn't a number.")
    return float(cell.replace(",", "."))


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, str]]) -> None:
    with (
        replacing(path) as draft,
        draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as text,
    ):
        writer = csv.writer(text)
        writer.writerow(map(_guarded, columns))
        writer.writerows([_guarded(row.get(column, "")) for column in columns] for row in rows)


def pasteable(rows: Iterable[Sequence[str]]) -> str:
    """For the clipboard."""
    csv.writer(text := io.StringIO(), "excel-tab", lineterminator="\n").writerows(
        map(_guarded, row) for row in rows
    )
    return text.getvalue()


def _guarded(cell: str) -> str:
    """Keep a spreadsheet from running text as a formula."""
    return f"'{cell}" if cell.startswith(_FORMULA_STARTS) and not _NUMBER.fullmatch(cell) else cell


def _unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(_FORMULA_STARTS) else cell
