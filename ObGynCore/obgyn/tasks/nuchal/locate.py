"""The network's two looks: at the whole picture for the band's place, and close up for its borders.

The constants were chosen by hand.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d

from obgyn.geometry.shapes import XY, Box, Floats, slant, within
from obgyn.geometry.views import View
from obgyn.models.predictor import AS_IS, BOTH_WAYS, Predictor, look, sigmoid
from obgyn.tasks.nuchal.band import Band, Pose
from obgyn.vision.places import Place
from obgyn.vision.whole import whole_view

# The network's maps and scores, in the order of its card.
_BAND_MAP, _BETWEEN_BORDERS_MAP, _CALIPER_PLACE_MAP, _FIRST_LANDMARK_MAP = range(4)
_SAGITTAL_SCORE, _STANDARD_SCORE, _FACE_DOWN_SCORE = range(3)

_AS_IS_AND_UPSIDE_DOWN = ((1, 1), (1, -1))
_MIRRORED = ((-1, 1),)
_MIRRORED_UPSIDE_DOWN = ((-1, -1),)

_LEAST_STANDARD_PROBABILITY = 0.5
"""A plane is called standard when that is more likely than not."""
_CLEAR_LANDMARK_CHANCE = 0.8
"""From this chance on, a landmark is said to be seen."""
_FAINTEST_FROM_AFAR = 0.05
"""From afar, any chance of a band above this deserves a closer look."""
_FAINTEST_CLOSE_UP = 0.3
"""Close up, a band whose chance is nowhere this high is no band."""
_REGION_LEVEL = 0.3
"""A band's region is where its chance is above this share of the highest."""
_FEWEST_CELLS = 5
"""A region of fewer cells of the map has no direction."""
_LEAST_ELONGATION = 3
"""Nor has one whose variance along it is less than this many times that across it."""
_SHORTEST_CELLS = 8
_THINNEST_CELLS = 1.5
"""The least size that a band is taken to have, as the map is too coarse to show a smaller one."""
_LENGTH_MARGIN = 1.1
"""A band's ends fade in the map, so it is taken to be this much longer."""
_MOST_THINNING = 3
"""The second close view takes the band to be at most this many times thinner than the first did."""
_WIDER_VIEW = 1.8
"""The look for lines further out takes the band to be this many times as thick."""
_FEWEST_COLUMNS = 10
"""A band that spans fewer columns of the close map is too short to measure."""
_BORDER_SIGMA = 1.0
"""The smoothing of a traced border, in columns of the map."""
_FLAT_SLOPE = 1e-6
"""It only keeps a division from being by zero."""


@dataclass(frozen=True)
class Overview:
    """What the network makes of a whole picture."""

    sagittal: float
    """The probability that it is a first-trimester sagittal plane."""
    standard: float
    """The probability that it is the standard midsagittal plane."""
    face_down: bool
    landmarks: dict[str, float]
    """Each landmark's highest chance anywhere on the picture."""
    pose: Pose | None
    """Where the band lies, if one was seen."""
    strength: float
    """How surely a band was seen, from 0 to 1."""

    @property
    def is_standard(self) -> bool:
        """Whether it is taken for the standard midsagittal plane."""
        return self.standard >= _LEAST_STANDARD_PROBABILITY

    def shows(self, landmark: str) -> bool:
        """Whether a landmark is clearly seen."""
        return self.landmarks[landmark] >= _CLEAR_LANDMARK_CHANCE


@dataclass(frozen=True)
class Traced:
    """A band's rough borders, and what the network thinks of each pair of their points."""

    band: Band
    sureness: Floats
    """The chance that it belongs to the nuchal band."""
    preference: Floats
    """The log-odds that a sonographer would measure there."""


def overview(predictor: Predictor, place: Place, box: Box | None = None) -> Overview:
    """Judge the plane and find the band, within `box` if one is given.

    The picture is turned so that the fetus faces up, and looked at as it is and mirrored.
    """
    view = whole_view(predictor, place)
    both_maps, both_scores = look(predictor, place.frame, view, _AS_IS_AND_UPSIDE_DOWN)
    as_is_face_down, turned_face_down = both_scores[:, _FACE_DOWN_SCORE]
    face_down = bool(turned_face_down < as_is_face_down)
    if face_down:
        maps, scores = both_maps[1], both_scores[1]
        mirrored_maps, mirrored_scores = look(predictor, place.frame, view, _MIRRORED_UPSIDE_DOWN)
    else:
        maps, scores = both_maps[0], both_scores[0]
        mirrored_maps, mirrored_scores = look(predictor, place.frame, view, _MIRRORED)
    chances = (sigmoid(maps) + sigmoid(mirrored_maps[0])) / 2
    probabilities = sigmoid((scores + mirrored_scores[0]) / 2)

    map_view = view.resized(predictor.architecture.map_size)
    band_chances = chances[_BAND_MAP]
    if box:
        band_chances = np.where(within(map_view.grid(), box), band_chances, 0)
    landmark_names = predictor.architecture.maps[_FIRST_LANDMARK_MAP:]
    landmark_chances = chances[_FIRST_LANDMARK_MAP:].max(axis=(1, 2)).tolist()
    return Overview(
        sagittal=float(probabilities[_SAGITTAL_SCORE]),
        standard=float(probabilities[_STANDARD_SCORE]),
        face_down=face_down,
        landmarks=dict(zip(landmark_names, landmark_chances, strict=True)),
        pose=_pose(band_chances, map_view, place.pixel),
        strength=float(band_chances.max()),
    )


def _strongest_region(chances: Floats) -> Floats:
    """The chances of the connected region that has the most of them, and zero elsewhere."""
    is_likely = chances > _REGION_LEVEL * chances.max()
    _, labels = cv2.connectedComponents(is_likely.astype(np.uint8))
    masses = np.bincount(np.ravel(labels), np.ravel(chances))
    strongest_label = 1 + masses[1:].argmax()
    return np.where(labels == strongest_label, chances, 0)


def _pose(chances: Floats, map_view: View, pixel: XY) -> Pose | None:
    """The bar that has the same centre, direction, spread and mass as the strongest region."""
    if chances.max() <= _FAINTEST_FROM_AFAR:
        return None
    region = _strongest_region(chances)
    points = map_view.grid()[region > 0] * pixel
    weights = region[region > 0]
    if len(points) < _FEWEST_CELLS:
        return None

    variances, directions = np.linalg.eigh(np.cov(points.T, aweights=weights))
    variance_across, variance_along = variances
    angle = slant(*directions[:, 1])
    if variance_along < _LEAST_ELONGATION * variance_across:
        # A very wide NT is as thick as it is long. Bands are imaged nearly level.
        variance_along = float(np.cov(points[:, 0], aweights=weights))
        angle = 0.0

    cell = float(np.linalg.norm(map_view.axes[0] * pixel))
    # An even bar of length L has a variance of L² / 12 along it.
    length = max(math.sqrt(12 * variance_along), _SHORTEST_CELLS * cell)
    area = weights.sum() / weights.max() * cell**2
    thickness = max(area / length, _THINNEST_CELLS * cell)
    centre = weights @ points / weights.sum()
    return Pose(centre, angle, length * _LENGTH_MARGIN, thickness)


def trace(
    predictor: Predictor, place: Place, pose: Pose, face_down: bool, box: Box | None = None
) -> Traced | None:
    """Trace a band's borders: look, centre the view on what was seen, and look again."""
    first = _trace_once(predictor, place, pose, face_down, box, AS_IS)
    if first is None:
        return None
    seen = Pose.of(first.band, place.pixel)
    closer = replace(
        seen,
        length=math.sqrt(seen.length * pose.length),
        thickness=max(seen.thickness, pose.thickness / _MOST_THINNING),
    )
    return _trace_once(predictor, place, closer, face_down, box, BOTH_WAYS)


def trace_wider(
    predictor: Predictor, place: Place, pose: Pose, face_down: bool, box: Box | None = None
) -> Traced | None:
    """Trace a band in a view for a thicker one. In too close a view, a border stops short."""
    wider = replace(pose, thickness=_WIDER_VIEW * pose.thickness)
    return _trace_once(predictor, place, wider, face_down, box, BOTH_WAYS)


def _trace_once(
    predictor: Predictor,
    place: Place,
    pose: Pose,
    face_down: bool,
    box: Box | None,
    mirrors: Sequence[tuple[int, int]],
) -> Traced | None:
    view = pose.view(predictor.architecture.input_size, place.pixel, face_down)
    each_mirrors_maps, _ = look(predictor, place.frame, view, mirrors)
    maps = each_mirrors_maps.mean(axis=0)
    map_view = view.resized(predictor.architecture.map_size)

    allowed = (maps[_BETWEEN_BORDERS_MAP] > 0) & within(map_view.grid(), box or place.pane)
    chances = np.where(allowed, sigmoid(maps[_BAND_MAP]), 0)
    if chances.max() < _FAINTEST_CLOSE_UP:
        return None
    region = _strongest_region(chances)
    columns = np.flatnonzero(region.any(axis=0))
    if len(columns) < _FEWEST_COLUMNS:
        return None

    chances = region[:, columns]
    upper, lower = _borders(maps[_BETWEEN_BORDERS_MAP][:, columns], chances.argmax(axis=0))
    caliper_logits = maps[_CALIPER_PLACE_MAP][:, columns]
    return Traced(
        band=Band.seen(map_view, columns.astype(float), upper, lower),
        sureness=chances.max(axis=0),
        preference=(caliper_logits * chances).sum(axis=0) / chances.sum(axis=0),
    )


def _borders(between: Floats, middle_rows: NDArray[np.intp]) -> tuple[Floats, Floats]:
    """In each column, the rows above and below the middle at which the logits cross zero."""
    last_row = len(between) - 1
    rows = np.arange(len(between))[:, None]
    is_outside = between <= 0
    nearest_above = np.where(is_outside & (rows < middle_rows), rows, 0).max(axis=0)
    nearest_below = np.where(is_outside & (rows > middle_rows), rows, last_row).min(axis=0)
    upper = _zero_crossing(between, nearest_above, inward=1)
    lower = _zero_crossing(between, nearest_below, inward=-1)
    return upper, lower


def _zero_crossing(between: Floats, outer_rows: NDArray[np.intp], inward: int) -> Floats:
    """Interpolate between each column's row outside the band and its neighbour inside."""
    columns = np.arange(between.shape[1])
    inner_rows = np.clip(outer_rows + inward, 0, len(between) - 1)
    outside = np.minimum(between[outer_rows, columns], 0)
    inside = between[inner_rows, columns]
    fraction = outside / np.minimum(outside - inside, -_FLAT_SLOPE)
    rows = outer_rows + inward * fraction
    return np.asarray(gaussian_filter1d(rows, _BORDER_SIGMA, mode="nearest"))
