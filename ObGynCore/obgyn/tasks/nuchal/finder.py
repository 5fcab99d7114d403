"""From a scan to borders and calipers: refuse other anatomy, trace, and choose where to measure."""

from __future__ import annotations

import heapq
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from obgyn.cases.case import that_apply
from obgyn.cases.hint import Hint
from obgyn.errors import Refusal
from obgyn.geometry.shapes import Box, bounds
from obgyn.models.predictor import Predictor
from obgyn.progress import Progress
from obgyn.scans.scan import Scan
from obgyn.tasks.nuchal.band import Band, Pose, trace_box
from obgyn.tasks.nuchal.edges import ON_THE_LINE, Edges, find_edges, squared
from obgyn.tasks.nuchal.fuzzy_mrf import paper_band
from obgyn.tasks.nuchal.locate import Overview, Traced, overview, trace
from obgyn.vision.places import Place, least_probability, places

_FAINTEST_LINE = 0.06
_NO_BAND = (
    "No clear nuchal band was found. Draw a search box around it, or place the calipers by hand."
)


@dataclass(frozen=True)
class Nuchal:
    frame: int
    box: Box
    band: Band
    """Each upper point faces its lower one."""
    calipers: int
    """The pair of points at which to measure."""
    seen: Overview
    certainty: float
    doubts: tuple[str, ...]


def find_nuchal(
    predictor: Predictor, scan: Scan, hint: Hint, progress: Progress, level: float = ON_THE_LINE
) -> Nuchal:
    looked = (
        (overview(predictor, place, _search_box(hint, place)), place)
        for place in places(scan, hint, progress)
    )
    best = heapq.nlargest(
        1, looked, key=lambda each: each[0].sagittal * each[0].strength * (1 + each[0].standard)
    )
    directed = hint.box is not None or hint.click is not None
    if not best or not (directed or _is_fetus(best[0][0], least_probability(scan, hint))):
        raise Refusal(
            "No first-trimester sagittal plane was found. If this is one, draw a search box around the NT."
        )
    seen, place = best[0]
    box = _search_box(hint, place)
    traced = trace(predictor, place, seen.pose, seen.face_down, hint.box) if seen.pose else None
    by_network = traced is not None and (
        hint.click is None or _holds(traced.band, hint.click, place)
    )
    if box and not by_network:
        traced = _trace_by_edges(place, box, hint)
    if hint.details.get("method") == "paper":
        return _by_paper(place, seen, traced, hint.box)
    if traced is None:
        raise Refusal(_NO_BAND)
    edges = find_edges(place.frame, traced.band, place.pixel, level)
    at, clear = _choose(edges, traced)
    doubts = {
        "It may not be a first-trimester sagittal plane.": seen.sagittal < 0.85,
        "The band is uncertain. Check that it lies between spine and skin, not between skin and amnion.": not by_network
        or traced.sureness[at] < 0.6
        or seen.strength < 0.5,
        "The lines are faint where the calipers are.": edges.contrast[at] < 2 * _FAINTEST_LINE,
        "The band looks wider at another place.": edges.thickness[clear].max()
        > 1.3 * edges.thickness[at],
    }
    return Nuchal(
        place.index,
        hint.box or _around(edges.band, 0.5),
        edges.band,
        at,
        seen,
        float(traced.sureness[at] * seen.sagittal),
        that_apply(doubts),
    )


def _is_fetus(seen: Overview, least: float) -> bool:
    """Anatomy that the network was never shown can pass for the plane, but has none of its landmarks."""
    return seen.sagittal >= least and max(seen.landmarks.values()) >= 0.5


def _search_box(hint: Hint, place: Place) -> Box | None:
    if hint.box or not hint.click:
        return hint.box
    half = (place.area[2] - place.area[0]) * np.array(
        [0.18, 0.05 * place.pixel[0] / place.pixel[1]]
    )
    return bounds([hint.click - half, hint.click + half])


def _holds(band: Band, click: tuple[float, float], place: Place) -> bool:
    middle, _, half = squared(band, place.pixel)
    return bool(
        (
            np.linalg.norm(middle - np.multiply(click, place.pixel), axis=1)
            < 1.3 * half + 2 * max(place.pixel)
        ).any()
    )


def _trace_by_edges(place: Place, box: Box, hint: Hint) -> Traced:
    """The user overrules the network: take the clearest dark band in their box, or through their click."""
    band = trace_box(place.frame, box, None if hint.box else hint.click)
    return Traced(band, np.full(len(band.upper), 0.5), np.zeros(len(band.upper)))


def _choose(edges: Edges, traced: Traced) -> tuple[int, NDArray[np.bool_]]:
    """The widest place among those where both lines are clear and sonographers measure."""
    lined = (edges.contrast >= _FAINTEST_LINE) & (edges.thickness > 0)
    if lined.sum() < 3:
        raise Refusal(_NO_BAND)
    clear = lined & (edges.contrast >= 0.6 * edges.contrast.max())
    likely = np.exp(traced.preference - traced.preference.max()) * traced.sureness
    return int(np.argmax(likely * edges.contrast * edges.thickness**3 * lined)), clear


def _around(band: Band, margin: float) -> Box:
    x0, y0, x1, y1 = bounds(np.vstack([band.upper, band.lower]))
    extra = max(6, margin * Pose.of(band).thickness)
    return x0, y0 - extra, x1, y1 + extra


def _by_paper(place: Place, seen: Overview, traced: Traced | None, box: Box | None) -> Nuchal:
    """The paper starts from a region that is given. The network gives it, unless the user has."""
    roi = box or (traced and _around(traced.band, 0.5))
    band = roi and paper_band(place.frame, roi, traced.band.middle if traced else None)
    if not roi or not band:
        raise Refusal(_NO_BAND)
    middle, normal, half = squared(band, place.pixel)
    band = Band(*((middle + side * half[:, None] * normal) / place.pixel for side in (-1, 1)))
    doubt = "The paper's method is much less accurate than the default."
    return Nuchal(place.index, roi, band, int(half.argmax()), seen, 0.0, (doubt,))
