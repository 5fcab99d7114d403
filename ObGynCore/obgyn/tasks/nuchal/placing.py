"""Choose where along a traced band to put the calipers.

Each place gets the chance that a sonographer would measure there. The four weights are a
conditional logistic regression on 366 `train` pictures, where erased calipers left a smudge.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import minimum_filter1d

from obgyn.geometry.shapes import Floats
from obgyn.tasks.nuchal.band import Midline
from obgyn.tasks.nuchal.edges import Edges, find_edges, inner_line_contrast
from obgyn.tasks.nuchal.locate import Traced
from obgyn.vision.places import Place

FAINTEST_LINE = 0.06
"""With less contrast there is no line to put a caliper on. Chosen by hand."""
_FEWEST_LINED_POINTS = 3
"""A band that has both lines at fewer points can't be measured. Chosen by hand."""

_THICKNESS_WEIGHT = 4.7
_SKIN_WEIGHT = 1.4
_MIDDLE_WEIGHT = 0.7
_HAZE_WEIGHT = 3.7
"""Sonographers measure where the band is wide, the skin bright, the ends far and the fluid dark."""
_SKIN_STRETCH_PARTS = 8
"""The skin counts by its faintest point within one in so many of the band's points."""
_LEAST_SKIN_CONTRAST = 0.02
_LEAST_THICKNESS = 1e-3
"""These two keep a logarithm finite."""
_NETWORK_WEIGHT = 0.5
"""The network's own choice of place counts by half, which best foretold the 67 readings' places."""
_WIDE_BAND = 0.04
"""A band is wide from this share of the scan's width on, which is about 2.3 mm."""
_MOST_WIDE_GAIN = 2
"""On a wide band thickness counts up to this much more, as it did in a fit to the 28 widest."""


@dataclass(frozen=True)
class Placed:
    """A band with its borders on their lines, and the pair of points at which to measure."""

    traced: Traced
    edges: Edges
    chances: Floats
    """That a sonographer would measure at each pair. They add up to 1."""
    inner_line: float
    """The contrast of any further line that runs between the calipers."""

    @property
    def calipers(self) -> int:
        """The likeliest pair."""
        return int(self.chances.argmax())

    @property
    def thickness(self) -> float:
        """Between the calipers, in the unit of the pixel size."""
        return float(self.edges.thickness[self.calipers])

    @property
    def contrast(self) -> float:
        """That of the fainter line, at the calipers."""
        return float(self.edges.contrast[self.calipers])

    @property
    def spread(self) -> float:
        """The share by which a reading at another likely place would differ, on average."""
        differences = np.abs(self.edges.thickness - self.thickness)
        return float(self.chances @ differences / self.thickness)


def place_calipers(place: Place, traced: Traced | None, level: float) -> Placed | None:
    """Refine a band and place the calipers, unless it has both its lines almost nowhere."""
    if traced is None:
        return None
    edges = find_edges(place.frame, traced.band, place.pixel, level)
    is_lined = edges.is_lined(FAINTEST_LINE)
    if is_lined.sum() < _FEWEST_LINED_POINTS:
        return None
    log_odds = np.where(is_lined, _log_odds(place, traced, edges), -np.inf)
    odds = np.exp(log_odds - log_odds.max())
    inner_line = inner_line_contrast(place.frame, edges.band, int(odds.argmax()))
    return Placed(traced, edges, odds / odds.sum(), inner_line)


def _log_odds(place: Place, traced: Traced, edges: Edges) -> Floats:
    count = len(edges.thickness)
    along = (np.arange(count) + 0.5) / count
    odd_stretch = 2 * (count // _SKIN_STRETCH_PARTS // 2) + 1
    skin_contrast = minimum_filter1d(edges.skin_contrast, odd_stretch)
    # Where a line fades, its edge strays outward. So the narrower of the two tracings counts.
    rough_thickness = 2 * Midline.of(traced.band, place.pixel).half_thickness
    thickness = np.maximum(np.minimum(edges.thickness, rough_thickness), _LEAST_THICKNESS)
    wide_gain = np.clip(wideness(place, thickness.max()), 1, _MOST_WIDE_GAIN)
    return np.asarray(
        wide_gain * _THICKNESS_WEIGHT * np.log(thickness)
        + _SKIN_WEIGHT * np.log(np.maximum(skin_contrast, _LEAST_SKIN_CONTRAST))
        + _MIDDLE_WEIGHT * np.log(along * (1 - along))
        - _HAZE_WEIGHT * edges.fluid_grey
        + _NETWORK_WEIGHT * traced.preference
    )


def wideness(place: Place, thickness: float) -> float:
    """Above 1, a band is unusually wide. It needs no scale, as NT images are magnified alike."""
    scan_width = (place.area[2] - place.area[0]) * place.pixel[0]
    return thickness / (_WIDE_BAND * scan_width)
