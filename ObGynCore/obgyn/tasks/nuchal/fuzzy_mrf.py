"""The method of "Measurement of Nuchal Translucency Thickness in First Trimester Ultrasound Foetal Images Using
Markov Random Field": fuzzy c-means, a level set started from the memberships, then HMRF-EM with a Potts prior.

The paper gives no constants. Those here are ours, and are not fitted to any readings.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from obgyn.geometry.shapes import Box, Floats, Pixels
from obgyn.geometry.views import View
from obgyn.models.predictor import sigmoid
from obgyn.tasks.nuchal.band import Band

Mask = NDArray[np.bool_]

_EPSILON = 1.5
_THRESHOLD = 0.5
_LARGEST_ROI = (320, 120)


def paper_band(frame: Pixels, roi: Box, expected: Floats | None = None) -> Band | None:
    """Segment a region and return the dark band in it: the one along `expected`, or else the longest."""
    low, high = np.reshape(roi, (2, 2))
    step = np.maximum(1, (high - low) / _LARGEST_ROI)
    width, height = np.maximum(8, (high - low) / step).astype(int).tolist()
    view = View((low + high) / 2, np.diag(step), (width, height))
    grey = view.sample(frame).astype(np.float32)
    membership = ndimage.gaussian_filter(fuzzy_c_means(grey)[0], 1.0)
    dark = hmrf_em(grey, level_set(grey, membership))
    labels, count = ndimage.label(dark)
    if not count:
        return None
    if expected is None:
        chosen = 1 + int(
            np.argmax([len(_enclosed_columns(labels == label)) for label in range(1, count + 1)])
        )
    else:
        along = ndimage.map_coordinates(labels, view.from_frame(expected).T[::-1], order=0)
        chosen = int(np.bincount(along, along > 0).argmax())
    region = ndimage.binary_fill_holes(labels == chosen)
    columns = _enclosed_columns(region)
    if not chosen or len(columns) < 8:
        return None
    upper, lower = (
        region[:, columns].argmax(axis=0) - 0.5,
        height - 0.5 - region[::-1, columns].argmax(axis=0),
    )
    return Band.seen(
        view,
        columns.astype(float),
        *(ndimage.gaussian_filter1d(rows, 2) for rows in (upper, lower)),
    )


def _enclosed_columns(region: Mask) -> NDArray[np.intp]:
    """The longest run of columns in which a region is one piece with a border above and below it."""
    one_piece = np.count_nonzero(np.diff(region, axis=0), axis=0) == 2
    runs, count = ndimage.label(one_piece & ~region[0] & ~region[-1])
    return (
        np.flatnonzero(runs == 1 + np.bincount(runs)[1:].argmax()) if count else np.array([], int)
    )


def fuzzy_c_means(grey: Floats, clusters: int = 3) -> Floats:
    """Memberships with fuzziness 2, the darkest cluster first. It works on the 256 greys, not on each pixel."""
    greys, counts = np.arange(256.0), np.bincount(grey.astype(int).ravel(), minlength=256)
    centres = np.linspace(np.percentile(grey, 5), np.percentile(grey, 95), clusters)
    for _ in range(100):
        closeness = 1 / ((greys - centres[:, None]) ** 2 + 1e-6)
        memberships = closeness / closeness.sum(axis=0)
        weights = memberships**2 * counts
        centres, before = weights @ greys / weights.sum(axis=1), centres
        if np.abs(centres - before).max() < 0.01:
            break
    return np.asarray(memberships[np.argsort(centres)][:, grey.astype(int)], np.float32)


def level_set(grey: Floats, membership: Floats, steps: int = 40) -> Mask:
    """Evolve the fuzzy region under curvature, edge attraction and the balloon force 0.5 - u."""
    phi = (2 * _EPSILON * (2 * (membership > _THRESHOLD) - 1)).astype(np.float32)
    # The Dirac function is zero on both sides of a bare step, so the length is taken on a smoothed one.
    smooth = ndimage.gaussian_filter(phi, 1.0)
    area, length = (
        float((phi >= 0).sum()),
        float((_dirac(smooth) * np.hypot(*np.gradient(smooth))).sum()),
    )
    if not area or not length:
        return phi >= 0
    # A large, smooth region can take long steps, and needs less help to stay smooth.
    time_step = area / length
    regularity, smoothness = 0.2 / time_step, 0.1 * time_step
    edges = 1 / (1 + np.hypot(*np.gradient(ndimage.gaussian_filter(grey, 1.0))) ** 2 / 25)
    edge_slope, balloon = np.gradient(edges), 0.5 - membership
    for _ in range(steps):
        slope = np.array(np.gradient(phi))
        normal = slope / (np.hypot(*slope) + 1e-6)
        curvature = np.gradient(normal[0], axis=0) + np.gradient(normal[1], axis=1)
        attraction = (edge_slope * normal).sum(axis=0) + edges * curvature
        force = _dirac(phi) * (smoothness * attraction - edges * balloon)
        phi = phi + np.clip(
            time_step * (regularity * (ndimage.laplace(phi) - curvature) + force), -1, 1
        )
    return phi >= 0


def _dirac(phi: Floats) -> Floats:
    return np.asarray(
        (np.abs(phi) <= _EPSILON) * (1 + np.cos(np.pi * phi / _EPSILON)) / (2 * _EPSILON)
    )


def hmrf_em(grey: Floats, dark: Mask, steps: int = 6) -> Mask:
    """Alternate MAP labels, by iterated conditional modes on a checkerboard, with each class's Gaussian."""
    neighbours = np.array([[0, 1, 0], [1, 0, 1], [0, 1, 0]], np.float32)
    black = np.indices(grey.shape).sum(axis=0) % 2 == 0
    posterior = dark.astype(np.float32)
    for _ in range(steps):
        if dark.all() or not dark.any():
            break
        energies = []
        for weights in (posterior, 1 - posterior):
            mean = np.average(grey, weights=weights)
            variance = np.average((grey - mean) ** 2, weights=weights) + 1
            energies.append((grey - mean) ** 2 / (2 * variance) + np.log(variance) / 2)
        for squares in (black, ~black) * 2:
            potts = 2 * ndimage.convolve(dark.astype(np.float32), neighbours, mode="nearest") - 4
            odds = energies[1] - energies[0] + potts
            dark = np.where(squares, odds > 0, dark)
        posterior = sigmoid(odds)
    return dark
