"""From a network's maps to shapes in the frame, for each kind of target. It needs no torch.

Each function takes logits, and the view that the network was shown.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from obgyn.geometry.contours import closed_contours, fit_ellipse
from obgyn.geometry.shapes import Ellipse, Floats, Outline, Ruler
from obgyn.geometry.views import View

POINT_SPREAD_CELLS = 1.5
"""The standard deviation of the blob that marks a point, in map pixels. Chosen by hand."""
_PEAK_REACH_CELLS = 3 * POINT_SPREAD_CELLS
"""A blob has nearly all of its weight within three standard deviations."""


def region_logits(logits: Floats, index: int) -> Floats:
    """Of maps that share each pixel, by how much one leads all the others."""
    others = np.delete(logits, index, axis=0)
    return np.asarray(logits[index] - others.max(axis=0))


def decode_outlines(logits: Floats, view: View) -> list[Outline]:
    """The outline of each region in which a map is above 0, the largest first."""
    map_view = _map_view(logits, view)
    return [Outline.of(map_view.to_frame(curve)) for curve in closed_contours(logits)]


def decode_ellipse(logits: Floats, view: View) -> Ellipse | None:
    """The ellipse that fits the largest region of a map, if there is one."""
    outlines = decode_outlines(logits, view)
    if not outlines:
        return None
    return fit_ellipse(outlines[0].array)


def decode_point(logits: Floats, view: View) -> Floats:
    """The middle of a heat map's highest blob."""
    return _map_view(logits, view).to_frame(_peak(logits))


def decode_ruler(logits: Floats, view: View) -> Ruler:
    """The ruler between a heat map's two highest blobs, from left to right."""
    first = _peak(logits)
    second = _peak(np.where(_is_near(logits, first), -np.inf, logits))
    ends = _map_view(logits, view).to_frame([first, second])
    return Ruler.of(ends[np.argsort(ends[:, 0])])


def _map_view(logits: Floats, view: View) -> View:
    height, width = logits.shape
    return view.resized((width, height))


def _is_near(logits: Floats, cell: Floats) -> NDArray[np.bool_]:
    rows, columns = np.indices(logits.shape)
    return np.asarray(np.hypot(columns - cell[0], rows - cell[1]) <= _PEAK_REACH_CELLS)


def _peak(logits: Floats) -> Floats:
    """The centre of mass around the highest logit, as column and row."""
    rows, columns = np.indices(logits.shape)
    highest = logits.argmax()
    cell = np.array([columns.flat[highest], rows.flat[highest]], float)
    weights = np.exp(logits - logits.max()) * _is_near(logits, cell)
    return np.array([np.average(columns, weights=weights), np.average(rows, weights=weights)])
