"""The network's two looks: at the whole picture for the band's place, and close up for its borders."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d

from obgyn.geometry.shapes import Box, Floats, slant, within
from obgyn.geometry.views import View
from obgyn.models.predictor import AS_IS, BOTH_WAYS, Predictor, look, sigmoid
from obgyn.tasks.nuchal.band import Band, Pose
from obgyn.vision.places import Place

_BAND, _BETWEEN, _PLACE, _FIRST_LANDMARK = range(4)


@dataclass(frozen=True)
class Overview:
    sagittal: float
    standard: float
    face_down: bool
    landmarks: dict[str, float]
    pose: Pose | None
    strength: float
    """How surely a band was seen, from 0 to 1."""


@dataclass(frozen=True)
class Traced:
    band: Band
    sureness: Floats
    """At each point of the borders, that it belongs to the nuchal band."""
    preference: Floats
    """At each point, the log-odds that a sonographer would measure there."""


def overview(predictor: Predictor, place: Place, box: Box | None = None) -> Overview:
    view = View.fitting(place.area, predictor.architecture.input_size, place.pixel)
    maps, scores = look(predictor, place.frame, view, ((1, 1), (1, -1)))
    down = int(scores[1, 2] < scores[0, 2])
    mirrored_maps, mirrored_scores = look(predictor, place.frame, view, ((-1, -1 if down else 1),))
    chances = (sigmoid(maps[down]) + sigmoid(mirrored_maps[0])) / 2
    sagittal, standard, _ = sigmoid((scores[down] + mirrored_scores[0]) / 2)
    view = view.resized(predictor.architecture.map_size)
    band = chances[_BAND] * (within(view.grid(), box) if box else 1)
    names = predictor.architecture.maps[_FIRST_LANDMARK:]
    landmarks = dict(zip(names, chances[_FIRST_LANDMARK:].max(axis=(1, 2)).tolist(), strict=True))
    pose = _pose(band * _strongest(band), view, place) if band.max() > 0.05 else None
    return Overview(
        float(sagittal), float(standard), bool(down), landmarks, pose, float(band.max())
    )


def _strongest(chances: Floats) -> NDArray[np.bool_]:
    _, labels = cv2.connectedComponents((chances > 0.3 * chances.max()).astype(np.uint8))
    masses = np.bincount(np.ravel(labels), np.ravel(chances))
    return np.asarray(labels == 1 + masses[1:].argmax())


def _pose(chances: Floats, view: View, place: Place) -> Pose | None:
    points, weights = view.grid()[chances > 0] * place.pixel, chances[chances > 0]
    if len(points) < 5:
        return None
    cell = float(np.linalg.norm(view.axes[0] * place.pixel))
    spreads, directions = np.linalg.eigh(np.cov(points.T, aweights=weights))
    if spreads[1] < 3 * spreads[0]:
        # A very wide NT is as thick as it is long. Bands are imaged nearly level.
        spreads[1], directions[:, 1] = np.cov(points[:, 0], aweights=weights), (1, 0)
    length = max(math.sqrt(12 * spreads[1]), 8 * cell)
    angle = slant(*directions[:, 1])
    thickness = max(weights.sum() / weights.max() * cell**2 / length, 1.5 * cell)
    return Pose(weights @ points / weights.sum(), angle, length * 1.1, thickness)


def trace(
    predictor: Predictor, place: Place, pose: Pose, face_down: bool, box: Box | None = None
) -> Traced | None:
    """Look, centre the view on what was seen, and look again."""
    first = _trace_once(predictor, place, pose, face_down, box, AS_IS)
    if first is None:
        return None
    closer = Pose.of(first.band, place.pixel)
    closer = replace(
        closer,
        length=math.sqrt(closer.length * pose.length),
        thickness=max(closer.thickness, pose.thickness / 3),
    )
    return _trace_once(predictor, place, closer, face_down, box, BOTH_WAYS)


def _trace_once(
    predictor: Predictor,
    place: Place,
    pose: Pose,
    face_down: bool,
    box: Box | None,
    mirrors: tuple[tuple[int, int], ...],
) -> Traced | None:
    view = pose.view(predictor.architecture.input_size, place.pixel, face_down)
    maps = look(predictor, place.frame, view, mirrors)[0].mean(axis=0)
    view = view.resized(predictor.architecture.map_size)
    grid = view.grid()
    chances = sigmoid(maps[_BAND]) * (maps[_BETWEEN] > 0) * within(grid, box or place.pane)
    if chances.max() < 0.3:
        return None
    chances = chances * _strongest(chances)
    columns = np.flatnonzero(chances.any(axis=0))
    if len(columns) < 10:
        return None
    between, chances = maps[_BETWEEN][:, columns], chances[:, columns]
    rows, each = np.arange(len(between))[:, None], np.arange(len(columns))
    middle = chances.argmax(axis=0)
    above = np.where((between <= 0) & (rows < middle), rows, 0).max(axis=0)
    below = np.where((between <= 0) & (rows > middle), rows, len(between) - 1).min(axis=0)

    def crossing(outer: NDArray[np.intp], inward: int) -> Floats:
        outside, inside = (
            np.minimum(between[outer, each], 0),
            between[np.clip(outer + inward, 0, len(between) - 1), each],
        )
        return np.asarray(
            gaussian_filter1d(
                outer + inward * outside / np.minimum(outside - inside, -1e-6), 1.0, mode="nearest"
            )
        )

    band = Band.seen(view, columns.astype(float), crossing(above, 1), crossing(below, -1))
    return Traced(
        band,
        chances.max(axis=0),
        (maps[_PLACE][:, columns] * chances).sum(axis=0) / chances.sum(axis=0),
    )
