"""Trace both borders of a dark band together, with no model.

Dynamic programming runs along the band, over pairs of an upper and a lower row. Costs are in units
of the grey's slope at a border. The constants were chosen by hand.
"""

from __future__ import annotations

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d

from obgyn.geometry.shapes import XY, Box, Floats, Pixels
from obgyn.geometry.views import View
from obgyn.tasks.nuchal.band import Band

_MOST_BOX_ROWS = 50
_MOST_COLUMNS = 150
"""A larger box is shrunk to a strip of this size, as the work grows with the rows squared."""
_LEAST_COLUMN_WIDTH_PX = 4.0
"""A band changes slowly along its length, so a strip's column spans at least this much."""
_FEWEST_COLUMNS = 8
"""Even a short box gives so many points on each border."""
_MARGIN_ROWS = 12
"""The strip reaches this far above and below the box, as a border may lie just outside it."""
_COSTLY_ROWS = 10
"""Of that margin, the outer rows in which a border pays for having left the box."""
_SPECKLE_BLUR_PX = (5, 1)
"""Speckle is averaged along the band only, so that its borders stay sharp."""
_STRIP_SIGMA = 1.0
_BORDER_SIGMA = 1.5
"""The smoothing of the strip and of the traced borders, in the strip's pixels."""

_WHITE_PERCENTILE = 98
_GAMMA = 0.75
"""Greys are scaled so that this percentile is 1, and raised to this power to lift faint lines."""
_SLOPE_GAIN = 4
"""A border's reward is the grey's slope times this."""
_SPECKLE_SLOPE = 0.05
"""A slope up to this is speckle, and not the side of a line."""
_THINNEST_ROWS = 5
_TOO_THIN_COST = 1e3
"""A thinner pair of borders costs so much that it is never chosen."""
_OUTSIDE_COST = 0.05
"""For each row by which a border has left the box."""
_GREY_INSIDE_COST = 0.8
"""For the mean grey between the borders, which is dark in fluid."""
_LINE_BETWEEN_COST = 1.5
"""For a bright line between the borders, which means that they belong to different gaps."""
_BEND_COST = 0.035
"""For moving a border between columns, times the square of the rows moved."""
_MOVES = (1, 2)
"""By how many rows a border may move between columns."""
_CLICK_COLUMNS = 3
_MISSED_CLICK_COST = 100
"""In columns nearer to a click than that, borders that don't enclose it cost this much."""


def trace_box(frame: Pixels, box: Box, through: XY | None = None) -> Band:
    """The clearest dark band that runs through an upright box from left to right.

    With `through`, it is the clearest of those that hold that point.
    """
    view = _strip_view(box)
    strip = view.sample(np.asarray(cv2.blur(frame, _SPECKLE_BLUR_PX)))
    click = None
    if through is not None:
        click = view.from_frame(through)
    upper, lower = _cheapest_borders(_path_costs(strip, click))
    columns = np.arange(view.size[0], dtype=float)
    smooth_upper = gaussian_filter1d(upper, _BORDER_SIGMA)
    smooth_lower = gaussian_filter1d(lower, _BORDER_SIGMA)
    return Band.seen(view, columns, smooth_upper, smooth_lower)


def _strip_view(box: Box) -> View:
    x0, y0, x1, y1 = box
    row_height = max(1.0, (y1 - y0) / _MOST_BOX_ROWS)
    column_width = max(_LEAST_COLUMN_WIDTH_PX, (x1 - x0) / _MOST_COLUMNS)
    width = max(_FEWEST_COLUMNS, int((x1 - x0) / column_width))
    height = int((y1 - y0) / row_height) + 2 * _MARGIN_ROWS
    centre = np.array([x0 + x1, y0 + y1]) / 2
    return View(centre, np.diag([column_width, row_height]), (width, height))


def _path_costs(strip: Pixels, click: Floats | None) -> Floats:
    """The cost of the cheapest path from the left edge to each (column, upper row, lower row)."""
    height, width = strip.shape
    grey = _normalised(strip)
    slope = np.gradient(grey, axis=0) * _SLOPE_GAIN
    total_grey = np.cumsum(grey, axis=0)
    total_rise = np.cumsum(np.maximum(slope - _SPECKLE_SLOPE, 0), axis=0) / _SLOPE_GAIN
    total_fall = np.cumsum(np.maximum(-slope - _SPECKLE_SLOPE, 0), axis=0) / _SLOPE_GAIN
    rows = np.arange(height, dtype=np.float32)
    thickness = np.maximum(_lower_less_upper(rows), 1)
    placement = _placement_costs(rows)

    costs = np.empty((width, height, height), np.float32)
    for x in range(width):
        # The grey falls at the upper border and rises at the lower.
        edges = -_lower_less_upper(slope[:, x])
        mean_grey = _lower_less_upper(total_grey[:, x]) / thickness
        line = np.minimum(_lower_less_upper(total_rise[:, x]), _lower_less_upper(total_fall[:, x]))
        cost = edges + _GREY_INSIDE_COST * mean_grey + _LINE_BETWEEN_COST * line + placement
        if click is not None and abs(x - click[0]) < _CLICK_COLUMNS:
            misses_click = (rows[:, None] > click[1]) | (rows[None, :] < click[1])
            cost[misses_click] += _MISSED_CLICK_COST
        if x > 0:
            cost += _cheapest_arrival(costs[x - 1])
        costs[x] = cost
    return costs


def _normalised(strip: Pixels) -> Floats:
    blurred: Floats = np.asarray(cv2.GaussianBlur(strip.astype(np.float32), (0, 0), _STRIP_SIGMA))
    white = max(float(np.percentile(blurred, _WHITE_PERCENTILE)), 1)
    return (blurred / white) ** _GAMMA


def _lower_less_upper(by_row: Floats) -> Floats:
    """For each (upper row, lower row), the value at the lower less that at the upper."""
    return by_row[None, :] - by_row[:, None]


def _placement_costs(rows: Floats) -> Floats:
    """What each pair of rows costs in any column: for being too close, or outside the box."""
    is_too_thin = _lower_less_upper(rows) < _THINNEST_ROWS
    costs = np.where(is_too_thin, _TOO_THIN_COST, 0).astype(np.float32)
    first_free = _COSTLY_ROWS
    last_free = len(rows) - 1 - _COSTLY_ROWS
    rows_outside = np.maximum(np.maximum(first_free - rows, rows - last_free), 0)
    outside = rows_outside * _OUTSIDE_COST
    costs += outside[:, None] + outside[None, :]
    return costs


def _cheapest_arrival(costs: Floats) -> Floats:
    """For each pair of rows, the cheapest way to come there from the column with these costs."""
    upper_moved = _cheapest_move(costs)
    return _cheapest_move(upper_moved.T).T


def _cheapest_move(costs: Floats) -> Floats:
    """The same for the one border whose row is the first axis."""
    best = costs.copy()
    for move in _MOVES:
        bend = _BEND_COST * move**2
        np.minimum(best[move:], costs[:-move] + bend, out=best[move:])
        np.minimum(best[:-move], costs[move:] + bend, out=best[:-move])
    return best


def _cheapest_borders(costs: Floats) -> tuple[Floats, Floats]:
    """Walk back from the right edge, and give the upper and the lower row in each column."""
    width, height, _ = costs.shape
    rows = np.arange(height, dtype=np.float32)
    uppers = np.empty(width)
    lowers = np.empty(width)
    bends: Floats = np.zeros((height, height), np.float32)
    for x in reversed(range(width)):
        upper, lower = np.unravel_index(np.argmin(costs[x] + bends), (height, height))
        uppers[x] = upper
        lowers[x] = lower
        bends = _BEND_COST * ((rows[:, None] - upper) ** 2 + (rows[None, :] - lower) ** 2)
    return uppers, lowers
