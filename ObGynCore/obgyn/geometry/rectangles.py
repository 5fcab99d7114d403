"""The convex hull of a curve, and the smallest rectangle around it."""

from __future__ import annotations

import numpy as np

from obgyn.geometry.curves import as_complex, from_complex
from obgyn.geometry.shapes import XY, Floats, Rectangle


def convex_hull(points: Floats) -> Floats:
    """The points at which a band stretched around all of them bends, in order."""
    from scipy.spatial import ConvexHull

    if not np.ptp(points, axis=0).any():
        return points
    # Joggling lets a curve that was dragged flat have a hull too.
    return points[ConvexHull(points, qhull_options="QJ").vertices]


def minimum_rectangle(curve: Floats, pixel: XY) -> Rectangle:
    """The smallest rectangle around a curve, in physical space. Its first side is the long one.

    OpenCV has this, but an outline must be measurable in a Slicer without it.
    """
    # One side of the smallest rectangle lies along a side of the hull, so each of those is tried.
    hull = as_complex(convex_hull(curve * pixel))
    directions = np.exp(1j * np.angle(np.roll(hull, -1) - hull))
    turned = hull / directions[:, None]
    areas = np.ptp(turned.real, axis=1) * np.ptp(turned.imag, axis=1)
    best = int(np.argmin(areas))

    x = turned[best].real
    y = turned[best].imag
    corners = np.array(
        [
            x.min() + 1j * y.min(),
            x.max() + 1j * y.min(),
            x.max() + 1j * y.max(),
            x.min() + 1j * y.max(),
        ]
    )
    if np.ptp(y) > np.ptp(x):
        corners = np.roll(corners, 1)
    return Rectangle.of(from_complex(corners * directions[best]) / pixel)
