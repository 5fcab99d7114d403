"""The paper's method: fuzzy c-means, a level set started from its memberships, then HMRF-EM.

The paper is "Measurement of Nuchal Translucency Thickness in First Trimester Ultrasound Foetal
Images Using Markov Random Field". It gives no constants. Those here were chosen by hand, and are
not fitted to any readings.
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

_LARGEST_ROI_PX = (320, 120)
"""A region of interest that is wider or higher is shrunk to this, for speed."""
_SMALLEST_ROI_PX = 8
"""One with a shorter side is widened to this."""
_SIGMA_PX = 1.0
"""The smoothing of the greys, the memberships and the level set, wherever one is smoothed."""
_FEWEST_COLUMNS = 8
"""A band that is enclosed in fewer columns is too short to measure."""
_BORDER_SIGMA_PX = 2
"""The smoothing along each border."""
_NOT_ZERO = 1e-6
"""It only keeps a division from being by zero."""

_GREY_LEVELS = 256
_STARTING_PERCENTILES = (5, 95)
"""The clusters' centres start evenly spread between these percentiles of the grey."""
_MOST_CLUSTER_STEPS = 100
_SETTLED_GREY = 0.01
"""The clustering ends when no centre moves by this much, or after that many steps."""

_DARK_MEMBERSHIP = 0.5
"""The level set starts around the pixels above this, and its balloon force changes sign here."""
_DIRAC_WIDTH = 1.5
"""Half the width of the smoothed Dirac function, in units of the level set."""
_REGULARITY = 0.2
"""The weight that keeps the level set a distance, times the time step. Above 1/4 it is unstable."""
_SMOOTHNESS = 0.1
"""The weight of the outline's length, over the time step."""
_EDGE_SLOPE = 5
"""The slope, in grey levels a pixel, at which the edge indicator has fallen to a half."""
_LARGEST_CHANGE = 1
"""The most that the level set may change at a pixel in one step."""

_NEIGHBOURS = np.array([[0, 1, 0], [1, 0, 1], [0, 1, 0]], np.float32)
"""The Potts prior counts the four nearest pixels."""
_LABEL_SWEEPS = 2
"""How often the labels are chosen anew between estimates of the Gaussians."""
_LEAST_VARIANCE = 1
"""Added to a class's variance, so that a flat class still has a Gaussian."""


def paper_band(frame: Pixels, roi: Box, expected: Floats) -> Band | None:
    """Segment a region of interest, and give the dark band that holds most points of `expected`."""
    view = _roi_view(roi)
    grey = view.sample(frame).astype(np.float32)
    dark_membership = ndimage.gaussian_filter(fuzzy_c_means(grey)[0], _SIGMA_PX)
    dark = hmrf_em(grey, level_set(grey, dark_membership))
    labels, _ = ndimage.label(dark)
    chosen = _label_along(labels, view.from_frame(expected))
    if chosen == 0:
        return None
    return _band_of(ndimage.binary_fill_holes(labels == chosen), view)


def _roi_view(roi: Box) -> View:
    low, high = np.reshape(roi, (2, 2))
    step = np.maximum(1, (high - low) / _LARGEST_ROI_PX)
    width, height = np.maximum(_SMALLEST_ROI_PX, (high - low) / step).astype(int).tolist()
    return View((low + high) / 2, np.diag(step), (width, height))


def _label_along(labels: NDArray[np.int32], points: Floats) -> int:
    """The region under most of the points, or 0 if none is under any."""
    under_points = ndimage.map_coordinates(labels, [points[:, 1], points[:, 0]], order=0)
    return int(np.bincount(under_points, weights=under_points > 0).argmax())


def _band_of(region: Mask, view: View) -> Band | None:
    columns = _enclosed_columns(region)
    if len(columns) < _FEWEST_COLUMNS:
        return None
    # A border lies half a pixel beyond the centre of the region's outermost pixel.
    upper = region[:, columns].argmax(axis=0) - 0.5
    lower = len(region) - 0.5 - region[::-1, columns].argmax(axis=0)
    smooth_upper = ndimage.gaussian_filter1d(upper, _BORDER_SIGMA_PX)
    smooth_lower = ndimage.gaussian_filter1d(lower, _BORDER_SIGMA_PX)
    return Band.seen(view, columns.astype(float), smooth_upper, smooth_lower)


def _enclosed_columns(region: Mask) -> NDArray[np.intp]:
    """The longest run of columns in which a region is one piece, with a border above and below."""
    is_one_piece = np.count_nonzero(np.diff(region, axis=0), axis=0) == 2
    runs, count = ndimage.label(is_one_piece & ~region[0] & ~region[-1])
    if count == 0:
        return np.array([], int)
    longest_run = 1 + np.bincount(runs)[1:].argmax()
    return np.flatnonzero(runs == longest_run)


def fuzzy_c_means(grey: Floats, clusters: int = 3) -> Floats:
    """Each pixel's membership of each cluster, the darkest first, with a fuzziness of 2.

    It clusters the histogram, which gives the same result as the pixels do, far sooner.
    """
    levels = np.arange(_GREY_LEVELS, dtype=float)
    pixel_levels = grey.astype(int)
    counts = np.bincount(pixel_levels.ravel(), minlength=_GREY_LEVELS)
    darkest, brightest = _STARTING_PERCENTILES
    centres = np.linspace(np.percentile(grey, darkest), np.percentile(grey, brightest), clusters)
    for _ in range(_MOST_CLUSTER_STEPS):
        closeness = 1 / ((levels - centres[:, None]) ** 2 + _NOT_ZERO)
        memberships = closeness / closeness.sum(axis=0)
        weights = memberships**2 * counts
        previous_centres = centres
        centres = weights @ levels / weights.sum(axis=1)
        if np.abs(centres - previous_centres).max() < _SETTLED_GREY:
            break
    darkest_first = memberships[np.argsort(centres)]
    return np.asarray(darkest_first[:, pixel_levels], np.float32)


def level_set(grey: Floats, membership: Floats, steps: int = 40) -> Mask:
    """Evolve the fuzzy region under curvature, edge attraction and the membership's balloon force.

    The region is where the level set function, `phi`, is not negative.
    """
    start = 2 * _DIRAC_WIDTH
    phi = np.where(membership > _DARK_MEMBERSHIP, start, -start).astype(np.float32)
    area = float((phi >= 0).sum())
    length = _outline_length(phi)
    if area == 0 or length == 0:
        return phi >= 0

    # A large, smooth region can take long steps, and needs less help to stay smooth.
    time_step = area / length
    regularity = _REGULARITY / time_step
    smoothness = _SMOOTHNESS * time_step
    edge_indicator = _edge_indicator(grey)
    edge_slope = np.gradient(edge_indicator)
    balloon = _DARK_MEMBERSHIP - membership
    for _ in range(steps):
        slope = np.array(np.gradient(phi))
        normal = slope / (np.hypot(*slope) + _NOT_ZERO)
        curvature = np.gradient(normal[0], axis=0) + np.gradient(normal[1], axis=1)
        attraction = (edge_slope * normal).sum(axis=0) + edge_indicator * curvature
        force = _dirac(phi) * (smoothness * attraction - edge_indicator * balloon)
        regularising = regularity * (ndimage.laplace(phi) - curvature)
        change = time_step * (regularising + force)
        phi = phi + np.clip(change, -_LARGEST_CHANGE, _LARGEST_CHANGE)
    return phi >= 0


def _outline_length(phi: Floats) -> float:
    """The Dirac function is zero on both sides of a bare step, so the step is smoothed first."""
    smooth = ndimage.gaussian_filter(phi, _SIGMA_PX)
    return float((_dirac(smooth) * np.hypot(*np.gradient(smooth))).sum())


def _edge_indicator(grey: Floats) -> Floats:
    """1 where the grey is flat, and near 0 on an edge."""
    slope = np.hypot(*np.gradient(ndimage.gaussian_filter(grey, _SIGMA_PX)))
    return np.asarray(1 / (1 + slope**2 / _EDGE_SLOPE**2))


def _dirac(phi: Floats) -> Floats:
    raised_cosine = (1 + np.cos(np.pi * phi / _DIRAC_WIDTH)) / (2 * _DIRAC_WIDTH)
    return np.where(np.abs(phi) <= _DIRAC_WIDTH, raised_cosine, 0)


def hmrf_em(grey: Floats, dark: Mask, steps: int = 6) -> Mask:
    """Refine a mask as a hidden Markov random field with a Potts prior.

    Each step estimates the dark and the bright class's Gaussian, then chooses the likeliest labels
    by iterated conditional modes, on the black and the white squares of a checkerboard in turn.
    """
    black_squares = np.indices(grey.shape).sum(axis=0) % 2 == 0
    dark_chances: Floats = dark.astype(np.float32)
    for _ in range(steps):
        if dark.all() or not dark.any():
            break
        grey_log_odds = _energy(grey, 1 - dark_chances) - _energy(grey, dark_chances)
        for _ in range(_LABEL_SWEEPS):
            for squares in (black_squares, ~black_squares):
                log_odds = grey_log_odds + _potts_log_odds(dark)
                dark = np.where(squares, log_odds > 0, dark)
        dark_chances = sigmoid(log_odds)
    return dark


def _energy(grey: Floats, weights: Floats) -> Floats:
    """Each pixel's negative log-likelihood under the Gaussian of the class with these weights."""
    squares = (grey - np.average(grey, weights=weights)) ** 2
    variance = np.average(squares, weights=weights) + _LEAST_VARIANCE
    return np.asarray(squares / (2 * variance) + np.log(variance) / 2)


def _potts_log_odds(dark: Mask) -> Floats:
    """Each pixel's dark neighbours less its bright ones."""
    dark_neighbours = ndimage.convolve(dark.astype(np.float32), _NEIGHBOURS, mode="nearest")
    bright_neighbours = _NEIGHBOURS.sum() - dark_neighbours
    return np.asarray(dark_neighbours - bright_neighbours)
