"""The PDF's tables: what stands in them, and how they are drawn."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from operator import attrgetter

from obgyn.exports.pdf.page import (
    BLACK,
    DARK_GREY,
    FINDING_TINT,
    GAP_MM,
    LIGHT_GREY,
    RULE_GREY,
    Pages,
)
from obgyn.messages import Message
from obgyn.results.findings import Phase
from obgyn.results.result import Result
from obgyn.study.lines import Line

UNAPPROVED_MARK = "*"
TYPED_MARK = "†"
_COLUMNS = {
    "Value": attrgetter("value"),
    Phase.REST.caption: attrgetter("rest"),
    Phase.VALSALVA.caption: attrgetter("valsalva"),
    "Change": attrgetter("change"),
    "Centile": attrgetter("centile"),
    "z-score": attrgetter("z_score"),
    "Age by size": attrgetter("age"),
}
_TYPOGRAPHY = {" deg": "°", "mm2": "mm²", "px2": "px²"}
_SIZE = 8.5
_SMALLEST_SIZE = 6.0
_ROW_MM_PER_POINT = 0.52


@dataclass(frozen=True)
class GridRow:
    """A row's cells. One that has fewer than the heading lets its last cell run on."""

    cells: Sequence[str]
    has_finding: bool = False
    is_detail: bool = False


@dataclass(frozen=True)
class Grid:
    """A table."""

    heading: Sequence[str]
    rows: Sequence[GridRow]

    @property
    def height_mm(self) -> float:
        """At most."""
        return (1 + len(self.rows)) * _SIZE * _ROW_MM_PER_POINT


def typeset(result: Result | None, mark_approval: bool = False) -> str:
    """A value with its marks."""
    if result is None:
        return ""
    text = result.text()
    for plain, typographic in _TYPOGRAPHY.items():
        text = text.replace(plain, typographic)
    if result.is_typed:
        text = f"{text} {TYPED_MARK}"
    if mark_approval and not result.approved and result.value is not None:
        text = f"{text} {UNAPPROVED_MARK}"
    return text


def grid_of(title: str, lines: Sequence[Line], mark_approval: bool) -> Grid:
    """One fetus's values, with the details last. A column that would be empty is left out."""
    columns = {name: cell for name, cell in _COLUMNS.items() if any(map(cell, lines))}
    rows = []
    for line in sorted(lines, key=attrgetter("is_detail")):
        cells = [line.title]
        cells += (typeset(cell(line), mark_approval) for cell in columns.values())
        while not cells[-1]:
            cells.pop()
        rows.append(GridRow(cells, bool(line.findings), line.is_detail))
        if line.range_text:
            rows.append(GridRow([Message("{of}, 95% range", of=line.title), line.range_text]))
        for result in line.companions:
            rows.append(GridRow([result.title, typeset(result, mark_approval)], is_detail=True))
    return Grid([title, *columns], rows)


def draw(pages: Pages, grids: Sequence[Grid]) -> None:
    """Tables, two side by side, in type as large as lets them fit."""
    columns = min(2, len(grids))
    for start in range(0, len(grids), columns or 1):
        beside = grids[start : start + columns]
        width_mm = pages.column_width_mm(columns)
        size = min(_fitting_size(pages, grid, width_mm) for grid in beside)
        row_mm = size * _ROW_MM_PER_POINT
        widths = [_widths(pages, grid, size, width_mm) for grid in beside]
        count = 1 + max(len(grid.rows) for grid in beside)
        if pages.will_page_break(count * row_mm):  # No row parts from its fetus's heading.
            pages.add_page()
        for index in range(count):
            if pages.will_page_break(row_mm):
                pages.add_page()
            for place, grid in enumerate(beside):
                pages.set_x(pages.l_margin + place * (width_mm + GAP_MM))
                _draw_row(pages, grid, index, widths[place], size)
            pages.ln(row_mm)
        pages.ln(1.5)


def _needed_mm(pages: Pages, grid: Grid, size: float) -> list[float]:
    """Each column's least width. A cell that runs on needs none of its own."""
    pages.style(size, bold=True)
    needed = [pages.get_string_width(name) for name in grid.heading]
    pages.style(size)
    for row in grid.rows:
        runs_on = len(row.cells) < len(needed) - 1
        for column, cell in enumerate(row.cells[:-1] if runs_on else row.cells):
            needed[column] = max(needed[column], pages.get_string_width(cell))
    return [width_mm + 2 * pages.c_margin for width_mm in needed]


def _fitting_size(pages: Pages, grid: Grid, width_mm: float) -> float:
    margins_mm = 2 * pages.c_margin * len(grid.heading)
    letters_mm = sum(_needed_mm(pages, grid, _SIZE)) - margins_mm
    return max(_SMALLEST_SIZE, min(_SIZE, _SIZE * (width_mm - margins_mm) / letters_mm))


def _widths(pages: Pages, grid: Grid, size: float, width_mm: float) -> list[float]:
    needed = _needed_mm(pages, grid, size)
    spare_mm = (width_mm - sum(needed)) / len(needed)
    return [own + spare_mm for own in needed]


def _draw_row(pages: Pages, grid: Grid, index: int, widths: Sequence[float], size: float) -> None:
    """The heading has the index 0."""
    if index > len(grid.rows):
        return
    row = grid.rows[index - 1] if index else GridRow(grid.heading)
    row_mm = size * _ROW_MM_PER_POINT
    left, top = pages.x, pages.y
    if not index or row.has_finding:
        pages.set_fill_color(*(FINDING_TINT if index else LIGHT_GREY))
        pages.rect(left, top, sum(widths), row_mm, "F")
    pages.set_draw_color(*RULE_GREY)
    pages.set_line_width(0.15)
    pages.line(left, top + row_mm, left + sum(widths), top + row_mm)
    pages.style(size, bold=not index, colour=DARK_GREY if row.is_detail else BLACK)
    for cell, width_mm in zip(row.cells, widths, strict=False):
        pages.cell(width_mm, row_mm, pages.in_one_line(cell))
