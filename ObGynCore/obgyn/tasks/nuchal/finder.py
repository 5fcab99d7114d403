"""From a scan to borders and calipers: refuse other anatomy, trace, and choose where to measure.

The thresholds were chosen by hand.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from obgyn.cases.hint import Hint
from obgyn.errors import Refusal
from obgyn.geometry.shapes import XY, Box, bounds
from obgyn.messages import Message
from obgyn.models.predictor import Predictor
from obgyn.progress import Progress
from obgyn.scans.scan import Scan
from obgyn.tasks.nuchal.band import Band, Midline, Pose
from obgyn.tasks.nuchal.edges import ON_THE_LINE, Edges, find_edges
from obgyn.tasks.nuchal.fuzzy_mrf import paper_band
from obgyn.tasks.nuchal.joint_trace import trace_box
from obgyn.tasks.nuchal.locate import Overview, Traced, overview, trace
from obgyn.tasks.nuchal.plane_checks import plane_checks
from obgyn.vision.places import Place, least_probability, places

MAYBE_OTHER_PLANE = Message("It may not be a first-trimester sagittal plane.")
UNCERTAIN_BAND = Message(
    "The band is uncertain. Check that it lies between spine and skin, not between skin and amnion."
)
FAINT_LINES = Message("The lines are faint where the calipers are.")
WIDER_ELSEWHERE = Message("The band looks wider at another place.")
PAPER_IS_LESS_ACCURATE = Message("The paper's method is much less accurate than the default.")
NOT_STANDARD = Message("This isn't the standard midsagittal plane.")
_NO_BAND = Message(
    "No clear nuchal band was found. Draw a search box around it, or place the calipers by hand."
)

_LEAST_LANDMARK_CHANCE = 0.5
"""A fetus shows at least one landmark more likely than not."""
_CLICK_BOX_HALF_WIDTH = 0.18
_CLICK_BOX_HALF_HEIGHT = 0.05
"""The box that is searched around a click, as shares of the scan area's width."""
_CLICK_REACH = 1.3
_CLICK_MARGIN_PX = 2
"""A click is on a band within so many half thicknesses of its midline, plus this margin."""
_SURENESS_WITHOUT_NETWORK = 0.5
"""Even odds, for a band that the network didn't trace."""
_BOX_MARGIN = 0.5
_LEAST_BOX_MARGIN_PX = 6
"""A proposed search box passes the band by that share of its thickness, and at least by this."""

_FAINTEST_LINE = 0.06
"""With less contrast there is no line to put a caliper on."""
_FEWEST_LINED_POINTS = 3
"""A band that has both lines at fewer points is refused."""
_THICKNESS_POWER = 3
"""NT is taken at the widest part, so in choosing the place, thickness counts far above the rest."""

_SURE_SAGITTAL = 0.85
"""Below this, the plane is doubted."""
_SURE_FROM_AFAR = 0.5
_SURE_CLOSE_UP = 0.6
"""A band that either look gives a lower chance is called uncertain."""
_CLEAR_LINE = 2 * _FAINTEST_LINE
"""Below this contrast at the calipers, the lines are called faint."""
_RIVAL_CONTRAST = 0.6
_RIVAL_THICKNESS = 1.3
"""A place with that share of the best contrast is pointed out if it is so many times as wide."""


@dataclass(frozen=True)
class Nuchal:
    """The borders and calipers that are proposed, and the frame on which they lie."""

    frame: int
    box: Box
    """The user's search box, or one around the band."""
    band: Band
    """Each upper point faces its lower one."""
    calipers: int
    """The pair of points at which to measure."""
    certainty: float
    doubts: tuple[str, ...]
    checks: tuple[str, ...]
    """What was seen of the plane."""


@dataclass(frozen=True)
class _Plane:
    place: Place
    seen: Overview


def find_nuchal(
    predictor: Predictor, scan: Scan, hint: Hint, progress: Progress, level: float = ON_THE_LINE
) -> Nuchal:
    """Trace the nuchal band and place the calipers, or raise `Refusal`.

    `level` is the share of a line's rise above the fluid at which a caliper rests.
    """
    plane = _best_plane(predictor, scan, hint, progress)
    by_network = _trace_by_network(predictor, plane, hint)
    traced = by_network or _trace_by_edges(plane.place, hint)
    if traced is None:
        raise Refusal(_NO_BAND)
    edges = find_edges(plane.place.frame, traced.band, plane.place.pixel, level)
    calipers = _caliper_place(edges, traced)
    return Nuchal(
        frame=plane.place.index,
        box=hint.box or _box_around(edges.band),
        band=edges.band,
        calipers=calipers,
        certainty=float(traced.sureness[calipers] * plane.seen.sagittal),
        doubts=_doubts(plane.seen, by_network, edges, calipers) + _plane_doubts(plane.seen),
        checks=plane_checks(plane.seen),
    )


def find_nuchal_by_paper(
    predictor: Predictor, scan: Scan, hint: Hint, progress: Progress
) -> Nuchal:
    """Segment the band by the paper's method and measure its widest part, or raise `Refusal`.

    The paper starts from a region that is given. The network gives it, unless the user has.
    """
    plane = _best_plane(predictor, scan, hint, progress)
    place = plane.place
    traced = _trace_by_network(predictor, plane, hint) or _trace_by_edges(place, hint)
    if traced is None:
        raise Refusal(_NO_BAND)
    roi = hint.box or _box_around(traced.band)
    segmented = paper_band(place.frame, roi, traced.band.middle)
    if segmented is None:
        raise Refusal(_NO_BAND)
    midline = Midline.of(segmented, place.pixel)
    half_thickness = midline.half_thickness
    return Nuchal(
        frame=place.index,
        box=roi,
        band=midline.band(half_thickness, half_thickness, place.pixel),
        calipers=int(half_thickness.argmax()),
        certainty=0.0,
        doubts=(PAPER_IS_LESS_ACCURATE, *_plane_doubts(plane.seen)),
        checks=plane_checks(plane.seen),
    )


def _best_plane(predictor: Predictor, scan: Scan, hint: Hint, progress: Progress) -> _Plane:
    """The picture that shows the band best. A box or a click vouches for the anatomy."""
    best = max(_planes(predictor, scan, hint, progress), key=_promise, default=None)
    user_vouches = hint.box is not None or hint.click is not None
    if best is not None and (user_vouches or _is_fetus(best.seen, least_probability(scan, hint))):
        return best
    raise Refusal(
        "No first-trimester sagittal plane was found. "
        "If this is one, draw a search box around the NT."
    )


def _planes(predictor: Predictor, scan: Scan, hint: Hint, progress: Progress) -> Iterator[_Plane]:
    """One at a time, so that a long clip is never all in memory."""
    for place in places(scan, hint, progress):
        yield _Plane(place, overview(predictor, place, _search_box(hint, place)))


def _promise(plane: _Plane) -> float:
    """A clear band on a sagittal plane. The standard plane counts up to double."""
    return plane.seen.sagittal * plane.seen.strength * (1 + plane.seen.standard)


def _is_fetus(seen: Overview, least_sagittal: float) -> bool:
    """Anatomy that the network was never shown can pass for the plane, but has no landmark."""
    shows_landmark = max(seen.landmarks.values()) >= _LEAST_LANDMARK_CHANCE
    return seen.sagittal >= least_sagittal and shows_landmark


def _search_box(hint: Hint, place: Place) -> Box | None:
    """The user's box, or one around their click."""
    if hint.box or not hint.click:
        return hint.box
    area_width = place.area[2] - place.area[0]
    pixel_width, pixel_height = place.pixel
    shares = [_CLICK_BOX_HALF_WIDTH, _CLICK_BOX_HALF_HEIGHT * pixel_width / pixel_height]
    half_size = area_width * np.array(shares)
    return bounds([hint.click - half_size, hint.click + half_size])


def _trace_by_network(predictor: Predictor, plane: _Plane, hint: Hint) -> Traced | None:
    """The network's band, unless the user has clicked elsewhere."""
    if plane.seen.pose is None:
        return None
    traced = trace(predictor, plane.place, plane.seen.pose, plane.seen.face_down, hint.box)
    if traced and hint.click and not _holds(traced.band, hint.click, plane.place.pixel):
        return None
    return traced


def _holds(band: Band, click: XY, pixel: XY) -> bool:
    midline = Midline.of(band, pixel)
    distances = np.linalg.norm(midline.points - np.multiply(click, pixel), axis=1)
    reach = _CLICK_REACH * midline.half_thickness + _CLICK_MARGIN_PX * max(pixel)
    return bool((distances < reach).any())


def _trace_by_edges(place: Place, hint: Hint) -> Traced | None:
    """The user overrules the network: the clearest dark band in their box or at their click."""
    box = _search_box(hint, place)
    if box is None:
        return None
    if hint.box:
        band = trace_box(place.frame, box)
    else:
        band = trace_box(place.frame, box, through=hint.click)
    count = len(band.upper)
    sureness = np.full(count, _SURENESS_WITHOUT_NETWORK)
    return Traced(band, sureness, preference=np.zeros(count))


def _caliper_place(edges: Edges, traced: Traced) -> int:
    """The widest place among those where both lines are clear and sonographers measure."""
    is_lined = edges.is_lined(_FAINTEST_LINE)
    if is_lined.sum() < _FEWEST_LINED_POINTS:
        raise Refusal(_NO_BAND)
    likelihood = np.exp(traced.preference - traced.preference.max()) * traced.sureness
    merit = likelihood * edges.contrast * edges.thickness**_THICKNESS_POWER
    return int(np.argmax(np.where(is_lined, merit, 0)))


def _box_around(band: Band) -> Box:
    x0, y0, x1, y1 = bounds(np.vstack([band.upper, band.lower]))
    margin = max(_LEAST_BOX_MARGIN_PX, _BOX_MARGIN * Pose.of(band).thickness)
    return x0, y0 - margin, x1, y1 + margin


def _doubts(
    seen: Overview, by_network: Traced | None, edges: Edges, calipers: int
) -> tuple[str, ...]:
    doubts = []
    if seen.sagittal < _SURE_SAGITTAL:
        doubts.append(MAYBE_OTHER_PLANE)
    is_sure_close_up = by_network is not None and by_network.sureness[calipers] >= _SURE_CLOSE_UP
    if not is_sure_close_up or seen.strength < _SURE_FROM_AFAR:
        doubts.append(UNCERTAIN_BAND)
    if edges.contrast[calipers] < _CLEAR_LINE:
        doubts.append(FAINT_LINES)
    if _is_wider_elsewhere(edges, calipers):
        doubts.append(WIDER_ELSEWHERE)
    return tuple(doubts)


def _plane_doubts(seen: Overview) -> tuple[str, ...]:
    """What holds against the picture, by whichever method it is measured."""
    if seen.is_standard:
        return ()
    return (NOT_STANDARD,)


def _is_wider_elsewhere(edges: Edges, calipers: int) -> bool:
    is_clear = edges.is_lined(max(_FAINTEST_LINE, _RIVAL_CONTRAST * edges.contrast.max()))
    is_wider = edges.thickness > _RIVAL_THICKNESS * edges.thickness[calipers]
    return bool((is_clear & is_wider).any())
