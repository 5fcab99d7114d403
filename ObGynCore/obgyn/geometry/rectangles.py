"""The smallest rectangle around a curve."""

from __future__ import annotations

import numpy as np

from obgyn.geometry.shapes import XY, Floats, Rectangle


def convex_hull(points: Floats) -> Floats:
    from scipy.spatial import ConvexHull

    # Joggling lets a curve that was dragged flat have a hull too.
    return (
        points[ConvexHull(points, qhull_options="QJ").vertices]
        if np.ptp(points, axis=0).any()
        else points
    )


def minimum_rectangle(curve: Floats, pixel: XY) -> Rectangle:
    """Smallest in physical space, where alone its corners are square. Its first side is the long one.

    OpenCV has this, but an outline must be measurable in a Slicer without it.
    """
    hull = convex_hull(curve * pixel) @ (1, 1j)
    directions = np.exp(1j * np.angle(np.roll(hull, -1) - hull))
    turned = hull / directions[:, None]
    best = int(np.argmin(np.ptp(turned.real, axis=1) * np.ptp(turned.imag, axis=1)))
    x, y = turned[best].real, turned[best].imag
    corners = np.array(
        [
            x.min() + 1j * y.min(),
            x.max() + 1j * y.min(),
            x.max() + 1j * y.max(),
            x.min() + 1j * y.max(),
        ]
    )
    corners = np.roll(corners, int(np.ptp(y) > np.ptp(x))) * directions[best]
    return Rectangle.of(np.column_stack([corners.real, corners.imag]) / pixel)
