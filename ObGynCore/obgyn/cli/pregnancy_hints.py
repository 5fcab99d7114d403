"""The columns of a hints file that say something of a whole examination."""

from __future__ import annotations

import difflib
import re
from collections.abc import Collection, Mapping

from obgyn.batch.hinted_entries import Said
from obgyn.cases.case import FETUSES
from obgyn.cases.facts import Facts
from obgyn.cases.settings import Accepts, Scalar
from obgyn.errors import DocumentError, ObGynError
from obgyn.messages import Message
from obgyn.references.dates import parse_date
from obgyn.results.quantity import Quantity
from obgyn.results.units import Unit
from obgyn.study import typed
from obgyn.study.entered import CONCLUSION, Answers
from obgyn.tables import has_value, number_in

LABELS = ("fetus", "examination")
"""These are about the row's image."""
_OF_THE_ROW = ("answers_for", "visit_date", "counts")
_WITH_THE_CASE = ("lmp", "scan_date", "ga_days", "chart", "sac_rule")
"""The facts that `measure` keeps in each case's file."""
_DATES = {"due_date": Message("due date"), "transfer_date": Message("transfer date")}
_CLEAR = "clear"
"""A cell that removes what an earlier hint or a reader has entered."""
_YES = ("yes", "y", "true", "1")
_NO = ("no", "n", "false", "0")
_SYNONYMS = {
    "dcda": "dichorionic",
    "mcda": "monochorionic",
    "mcma": "monoamniotic",
    "previa": "praevia",
    "vertex": "cephalic",
    "lmp": "period",
}
_MISSPELT_FROM = 0.85
"""How alike an unknown column's name must be to ours, to be taken for a slip. Chosen by hand."""


def _details() -> dict[str, Accepts]:
    declared = Facts.declared() | Answers.declared() | {CONCLUSION: Accepts(str)}
    return {name: accepts for name, accepts in declared.items() if name not in _WITH_THE_CASE}


def _typed_columns() -> dict[str, Quantity]:
    """A size is `typed_hc`, as an exported table's own `hc` must never come back as typed."""
    columns = {}
    for quantity in typed.typable().values():
        columns[f"typed_{quantity.name.casefold()}"] = quantity
    for quantity in typed.ONLY_TYPED:
        columns[quantity.name + ("_mm" if quantity.unit is Unit.MM else "")] = quantity
    return columns


class PregnancyColumns:
    """Reads those columns of each row."""

    def __init__(self) -> None:
        self._details = _details()
        self._typed = _typed_columns()
        self.names = [*LABELS, *_OF_THE_ROW, *self._details, *self._typed]

    def check_header(self, header: Collection[str], others: Collection[str], name: str) -> None:
        """Refuse a column that is almost one of these, whose values would be lost unnoticed."""
        for column in header:
            if column in self.names or column in others:
                continue
            meant = difflib.get_close_matches(column, self.names, 1, _MISSPELT_FROM)
            meant += [own for own in self.names if own == f"{column}_mm"]
            if meant or column.startswith("typed_"):
                hint = f"Is it {meant[0]}?" if meant else "That can't be typed."
                raise DocumentError(f"{name} has the unknown column {column}. {hint}")

    def said(self, row: Mapping[str, str], where: str) -> Said | None:
        """What a row says of its examination, if anything."""
        try:
            said = self._said(row, where)
        except ObGynError as error:
            raise DocumentError(f"{where}: {error}") from error
        return said if said.details or said.typed or said.counts else None

    def _said(self, row: Mapping[str, str], where: str) -> Said:
        details = {}
        for name, accepts in self._details.items():
            if has_value(row, name):
                details[name] = _detail(name, row[name], accepts)
            elif accepts.values is bool and row.get(name, "").casefold() == "none":
                raise DocumentError(f"{name} is {row[name]}. Write no, or leave it empty.")
        values: dict[str, float | None] = {}
        for column, quantity in self._typed.items():
            if has_value(row, column):
                is_cleared = row[column].casefold() == _CLEAR
                values[quantity.name] = None if is_cleared else typed.checked(quantity, row[column])
        counts = has_value(row, "counts") and _yes_or_no("counts", row["counts"])
        fetus = fetus_in(row, "answers_for") or fetus_in(row, "fetus")
        if not has_value(row, "visit_date"):
            return Said(where, details, values, fetus, counts=counts)

        day = parse_date(row["visit_date"], Message("visit's date"))
        if not values or counts or not details.keys().isdisjoint(Answers.declared()):
            raise DocumentError("a row with a visit_date needs typed values, and takes no answers.")
        return Said(where, details, values, fetus, day)


def fetus_in(row: Mapping[str, str], column: str) -> str:
    """The letter in a cell such as B, twin b or 2. Empty if the cell is."""
    if not has_value(row, column):
        return ""
    letter = re.sub(r"^(TWIN|FETUS) *|[.,]0+$", "", row[column].upper())
    for number, fetus in enumerate(FETUSES, start=1):
        if letter in (fetus, str(number)):
            return fetus
    raise DocumentError(f"{column} is {row[column]}, and must be one of {', '.join(FETUSES)}.")


def _detail(name: str, cell: str, accepts: Accepts) -> Scalar | None:
    if cell.casefold() == _CLEAR:
        return None
    if name in _DATES:
        return parse_date(cell, _DATES[name]).isoformat()
    if accepts.values is bool:
        return _yes_or_no(name, cell)
    if accepts.values is float:
        return number_in(cell, name)
    if isinstance(accepts.values, type):
        return "\n".join(cell.splitlines())
    word = "-".join(cell.casefold().split())
    word = _SYNONYMS.get(word, word)
    if word not in accepts.values:
        raise DocumentError(f"{name} is {cell}, and must be one of {', '.join(accepts.values)}.")
    return word


def _yes_or_no(name: str, cell: str) -> bool:
    word = cell.casefold()
    if word not in (*_YES, *_NO):
        raise DocumentError(f"{name} is {cell}, and must be yes or no.")
    return word in _YES
