"""From a network's map to curves."""

from __future__ import annotations

import math

import cv2
import numpy as np
from contourpy import contour_generator

from obgyn.geometry.shapes import Ellipse, Floats


def contours(logits: Floats) -> list[Floats]:
    """Sub-pixel outlines of the regions above zero, as (x, y), the largest first.

    A region that reaches the edge of the map gives an open curve.
    """
    found = map(np.asarray, contour_generator(z=logits, line_type="Separate").lines(0.0))
    return sorted(found, key=enclosed_area, reverse=True)


def closed_contours(logits: Floats) -> list[Floats]:
    """The same, closed along the edge of the map."""
    framed = cv2.copyMakeBorder(logits, 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=-1)
    return [curve - 1 for curve in contours(np.asarray(framed))]


def enclosed_area(curve: Floats) -> float:
    return cv2.contourArea(curve.astype(np.float32))


def fit_ellipse(points: Floats) -> Ellipse | None:
    """The least-squares ellipse, fitted again without stray points; None if the points have none."""
    ellipse = _least_squares(points)
    if ellipse is None:
        return None
    off = np.abs(ellipse.distances(points))
    return _least_squares(
        points[off <= max(4 * float(np.median(off)), 0.02 * ellipse.semi_axes((1, 1))[1])]
    )


def _least_squares(points: Floats) -> Ellipse | None:
    if len(points) < 8:
        return None
    # OpenCV takes float32, so bring the points to a size at which that loses nothing.
    centre = points.mean(axis=0)
    unit = max(float(np.abs(points - centre).max()), 1e-9) / 100
    offset, diameters, degrees = cv2.fitEllipseDirect(((points - centre) / unit).astype(np.float32))
    if not (np.isfinite([*offset, *diameters]).all() and min(diameters) > 1):
        return None
    a, b = np.multiply(diameters, unit / 2)
    return Ellipse.from_axes(centre + np.multiply(offset, unit), a, b, math.radians(degrees))
