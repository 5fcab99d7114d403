"""Charts, drawn as lines of the PDF itself, which stay sharp in print."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from obgyn.exports.pdf.page import DARK_GREY, GAP_MM, LIGHT_GREY, RULE_GREY, Pages
from obgyn.geometry.shapes import Floats
from obgyn.results.chart import Chart, Trace

_TALLEST_MM = 58
_LOWEST_MM = 34
_CAPTION_MM = 7
_TITLE_MM = 5
_LEFT_MM = 10
_BOTTOM_MM = 8
"""The room for an axis's numbers and its label."""
_MOST_TICKS = 7
_ROUND_STEPS = (1, 2, 5, 10)
_SHARE_AROUND_POINTS = 0.2
"""Of the centiles' whole range, so much shows before the first visit and after the last."""
_MARKER_MM = 0.8
_MARKER_STEP_MM = 0.3
_LEGEND_LINE_MM = 2.7
_SMALL_TYPE = 6


def draw(pages: Pages, charts: Sequence[Chart]) -> None:
    """Charts in rows of two, as tall as the page has room for. One low row beats a new page."""
    if not charts:
        return
    columns = 2
    room_mm = pages.room_mm - _CAPTION_MM
    height_mm = min(_TALLEST_MM, room_mm / math.ceil(len(charts) / columns))
    if height_mm < _LOWEST_MM <= room_mm:
        columns, height_mm = len(charts), min(_TALLEST_MM, room_mm)
    elif height_mm < _LOWEST_MM:
        pages.add_page()
        height_mm = _TALLEST_MM
    width_mm = pages.column_width_mm(columns)
    top = pages.y
    for index, chart in enumerate(charts):
        row, column = divmod(index, columns)
        left = pages.l_margin + column * (width_mm + GAP_MM)
        _draw_chart(pages, chart, _Box(left, top + row * height_mm, width_mm, height_mm))
    pages.set_y(top + math.ceil(len(charts) / columns) * height_mm)
    _say_centiles(pages, charts)


def _say_centiles(pages: Pages, charts: Sequence[Chart]) -> None:
    titles_by_curves: dict[str, list[str]] = {}
    for chart in charts:
        if chart.points:
            titles_by_curves.setdefault(", ".join(chart.curves), []).append(chart.title)
    for curves, titles in titles_by_curves.items():
        whose = f" of {'; '.join(titles)}" if len(titles_by_curves) > 1 else ""
        pages.say(f"Grey curves{whose}, from below: {curves}.", 6.5, colour=DARK_GREY)


@dataclass(frozen=True)
class _Box:
    left: float
    top: float
    width: float
    height: float

    @property
    def bottom(self) -> float:
        return self.top + self.height


@dataclass(frozen=True)
class _Axes:
    box: _Box
    low: Floats
    high: Floats

    def on_page(self, points: Floats) -> Floats:
        shares = (points - self.low) / (self.high - self.low)
        size = self.box.width, -self.box.height
        return np.asarray(shares * size + (self.box.left, self.box.bottom))


def _draw_chart(pages: Pages, chart: Chart, outer: _Box) -> None:
    box = _Box(
        outer.left + _LEFT_MM,
        outer.top + _TITLE_MM,
        outer.width - _LEFT_MM - 1,
        outer.height - _TITLE_MM - _BOTTOM_MM,
    )
    traces = chart.traces()
    axes = _axes(chart, traces, box)
    if axes is None:
        return
    title = f"{chart.title} ({chart.y_label})" if chart.y_label else chart.title
    pages.style(7.5, bold=True)
    pages.style(7.5 * min(1, outer.width / pages.get_string_width(title)), bold=True)
    pages.text(outer.left + 1, box.top - 1.2, title)
    _draw_grid(pages, axes, chart)
    # The end of a clip restores the colours, which fpdf notices only at the end of a context.
    with pages.local_context(), pages.rect_clip(box.left, box.top, box.width, box.height):
        for trace in traces:
            if not trace.has_markers:
                _draw_line(pages, axes, trace)
        _draw_markers(pages, axes, [trace for trace in traces if trace.has_markers])
    named = traces[len(chart.curves) :] if chart.points else traces
    if len(named) > 1:
        _draw_legend(pages, box, named)


def _axes(chart: Chart, traces: Sequence[Trace], box: _Box) -> _Axes | None:
    """They show all that is measured, and the centiles near it. None if there is nothing."""
    points = np.vstack([trace.points for trace in traces])
    points = points[np.isfinite(points[:, 1])]
    if not len(points):
        return None
    if chart.points:
        measured_x = np.vstack(list(chart.points.values()))[:, 0]
        around = _SHARE_AROUND_POINTS * np.ptp(chart.x)
        is_near = (points[:, 0] >= min(measured_x) - around) & (
            points[:, 0] <= max(measured_x) + around
        )
        points = points[is_near]
    low = points.min(axis=0)
    high = points.max(axis=0)
    margin = np.where(high > low, (high - low) * (0.02, 0.06), 1)
    if not chart.points:  # Centiles rise to the right, and so leave the legend its corner.
        legend_mm = _LEGEND_LINE_MM * len(traces)
        high[1] += (high[1] - low[1]) * legend_mm / max(box.height - legend_mm, legend_mm)
    return _Axes(box, low - margin, high + margin)


def _ticks(low: float, high: float, finest: float = 0) -> Floats:
    least_step = max(finest, (high - low) / _MOST_TICKS)
    decade = 10.0 ** math.floor(math.log10(least_step))
    step = next(each * decade for each in _ROUND_STEPS if each * decade >= least_step)
    return np.arange(math.ceil(low / step), math.floor(high / step) + 1) * step


def _draw_grid(pages: Pages, axes: _Axes, chart: Chart) -> None:
    box = axes.box
    pages.style(_SMALL_TYPE, colour=DARK_GREY)
    pages.set_draw_color(*LIGHT_GREY)
    pages.set_line_width(0.15)
    for tick in _ticks(axes.low[0], axes.high[0], finest=1 if chart.points else 0):
        x, _ = axes.on_page(np.array([tick, 0]))
        pages.line(x, box.top, x, box.bottom)
        _centred(pages, f"{tick:zg}", x, box.bottom + 2.8)
    for tick in _ticks(axes.low[1], axes.high[1]):
        _, y = axes.on_page(np.array([0, tick]))
        pages.line(box.left, y, box.left + box.width, y)
        pages.text(box.left - 1 - pages.get_string_width(f"{tick:zg}"), y + 0.7, f"{tick:zg}")
    _centred(pages, chart.x_label, box.left + box.width / 2, box.bottom + 5.6)
    pages.set_draw_color(*RULE_GREY)
    pages.rect(box.left, box.top, box.width, box.height)


def _centred(pages: Pages, text: str, x: float, y: float) -> None:
    pages.text(x - pages.get_string_width(text) / 2, y, text)


def _draw_line(pages: Pages, axes: _Axes, trace: Trace) -> None:
    points = axes.on_page(trace.points)
    pages.set_draw_color(*trace.colour)
    pages.set_line_width(0.2)
    pages.set_dash_pattern(*((0.8, 0.6) if trace.is_dashed else ()))
    heights = np.ma.masked_invalid(points[:, 1])
    for stretch in np.ma.clump_unmasked(heights):  # type: ignore[no-untyped-call]
        if len(points[stretch]) > 1:
            pages.polyline(points[stretch].tolist())
    pages.set_dash_pattern()


def _draw_markers(pages: Pages, axes: _Axes, traces: Sequence[Trace]) -> None:
    """Those behind are larger, so that twins of one size both show."""
    for index, trace in enumerate(traces):
        radius_mm = _MARKER_MM + _MARKER_STEP_MM * (len(traces) - 1 - index)
        points = axes.on_page(trace.points)
        pages.set_fill_color(*trace.colour)
        for x, y in points[np.isfinite(points[:, 1])]:
            pages.circle(x, y, radius_mm, "F")


def _draw_legend(pages: Pages, box: _Box, traces: Sequence[Trace]) -> None:
    for index, trace in enumerate(traces):
        pages.style(_SMALL_TYPE, bold=True, colour=trace.colour)
        pages.text(box.left + 1.5, box.top + 3 + _LEGEND_LINE_MM * index, trace.name)
