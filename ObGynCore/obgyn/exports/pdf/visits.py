"""The PDF's table of the pregnancy's visits, which holds the numbers of its charts."""

from __future__ import annotations

from datetime import date

from obgyn.exports.pdf.grids import TYPED_MARK, Grid, GridRow
from obgyn.results.quantity import Biometry
from obgyn.results.result import centile_digits
from obgyn.results.units import weeks_and_days
from obgyn.study import growth_charts, weight
from obgyn.study.examination import Examination
from obgyn.study.series import Measured

_SIZES = (Biometry.CRL, Biometry.HC, Biometry.AC, Biometry.FL)
_COLUMNS = {name: (f"{name}, mm", 1) for name in _SIZES} | {weight.EFW.name: ("EFW, g", 0)}
"""By each value's name, its heading and its decimals."""
KEY = (
    "In brackets, the centile by today's due date. A visit that set the date has none. "
    f"{TYPED_MARK} marks a typed value."
)


def grid_of(examination: Examination, name_fetuses: bool) -> Grid | None:
    """A row for each visit of each fetus. None at a first visit."""
    cells: dict[tuple[str, float, date | None], dict[str, str]] = {}
    for fetus, context in growth_charts.contexts_of(examination).items():
        for name, (_, decimals) in _COLUMNS.items():
            for measured in growth_charts.series_of(context, name):
                visit = fetus, measured.age_days, measured.day
                cells.setdefault(visit, {})[name] = _cell(measured, decimals)
    if not any(day for _, _, day in cells):
        return None
    names = [name for name in _COLUMNS if any(name in own for own in cells.values())]
    rows = []
    for visit in sorted(cells, key=_fetus_and_age):
        fetus, age_days, day = visit
        title = str(day or examination.day)
        if name_fetuses:
            title = f"Fetus {fetus}, {title}"
        values = [cells[visit].get(name, "") for name in names]
        rows.append(GridRow([title, weeks_and_days(age_days), *values]))
    return Grid(["Visit", "Age", *(_COLUMNS[name][0] for name in names)], rows)


def _fetus_and_age(visit: tuple[str, float, date | None]) -> tuple[str, float]:
    return visit[0], visit[1]


def _cell(measured: Measured, decimals: int) -> str:
    text = f"{measured.value:.{decimals}f}"
    if measured.is_typed:
        text = f"{text} {TYPED_MARK}"
    centile = measured.centile
    return text if centile is None else f"{text} ({centile_digits(centile)})"
