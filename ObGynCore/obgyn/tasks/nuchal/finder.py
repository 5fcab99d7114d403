"""From a scan to borders and calipers: refuse other anatomy, trace, and choose where to measure.

The thresholds were chosen by hand, on the `train` pictures.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from obgyn.cases.hint import Hint
from obgyn.errors import Refusal
from obgyn.geometry.shapes import XY, Box, bounds
from obgyn.messages import Message
from obgyn.models.predictor import Predictor
from obgyn.progress import Progress
from obgyn.scans.scan import Scan
from obgyn.tasks.nuchal.band import Band, Midline, Pose
from obgyn.tasks.nuchal.edges import ON_THE_LINE
from obgyn.tasks.nuchal.fuzzy_mrf import paper_band
from obgyn.tasks.nuchal.joint_trace import trace_box
from obgyn.tasks.nuchal.locate import Overview, Traced, overview, trace, trace_wider
from obgyn.tasks.nuchal.placing import FAINTEST_LINE, Placed, place_calipers, wideness
from obgyn.tasks.nuchal.plane_checks import plane_checks
from obgyn.vision.places import Place, least_probability, places

MAYBE_OTHER_PLANE = Message("It may not be a first-trimester sagittal plane.")
UNCERTAIN_BAND = Message(
    "The band is uncertain. Check that it lies between spine and skin, not between skin and amnion."
)
FAINT_LINES = Message("The lines are faint where the calipers are.")
WIDER_ELSEWHERE = Message("The band looks wider at another place.")
UNEVEN_BAND = Message("The band is uneven, so the NT depends on where it is measured.")
LINE_IN_BAND = Message(
    "A line runs between the calipers. If it is the skin, one caliper is on the amnion."
)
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

_CONVINCING_LINE = 0.25
"""With less contrast, as on one `train` band in eight, the lines are also sought further out."""
_CLEARER = 1.2
"""Those are taken if they have so many times the contrast."""
_BULGE = 1.25
"""A place is a bulge when it is so many times as thick as most of its band."""

_SURE_SAGITTAL = 0.85
"""Below this, the plane is doubted."""
_SURE_FROM_AFAR = 0.5
_SURE_CLOSE_UP = 0.6
"""A band that either look gives a lower chance is called uncertain."""
_MOST_WIDENING = 1.15
"""So is one that the look further out found more than so many times as wide."""
_CLEAR_LINE = 2 * FAINTEST_LINE
"""Below this contrast at the calipers, the lines are called faint."""
_RIVAL_CONTRAST = 0.6
_RIVAL_THICKNESS = 1.3
"""A place with that share of the best contrast is pointed out if it is so many times as wide."""
_MOST_SPREAD = 0.13
"""Past this, as on 8% of `train` bands, other likely places would read too differently."""
_CLEAR_INNER_LINE = 0.12
"""A line within the band is pointed out from this contrast on, which 1% of `train` bands reach."""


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


@dataclass(frozen=True)
class _Measured:
    placed: Placed
    is_sure: bool
    """Whether the network's looks are sure of the band, and agree on it."""


def find_nuchal(
    predictor: Predictor, scan: Scan, hint: Hint, progress: Progress, level: float = ON_THE_LINE
) -> Nuchal:
    """Trace the nuchal band and place the calipers, or raise `Refusal`.

    `level` is the share of a line's rise above the fluid at which a caliper rests.
    """
    plane = _best_plane(predictor, scan, hint, progress)
    measured = _measure(predictor, plane, hint, level)
    placed = measured.placed
    band = placed.edges.band
    return Nuchal(
        frame=plane.place.index,
        box=hint.box or _box_around(band),
        band=band,
        calipers=placed.calipers,
        certainty=float(placed.traced.sureness[placed.calipers] * plane.seen.sagittal),
        doubts=_doubts(plane.seen, measured) + _plane_doubts(plane.seen),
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
    traced = _trace_by_network(predictor, plane, hint) or _trace_by_edges(plane, hint)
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


def _measure(predictor: Predictor, plane: _Plane, hint: Hint, level: float) -> _Measured:
    """Place the calipers on the network's band, or else on the one that the user points at."""
    place = plane.place
    traced = _trace_by_network(predictor, plane, hint)
    first = place_calipers(place, traced, level)
    if first and not _may_stop_short(plane, first):
        return _Measured(first, _is_sure(plane.seen, first))

    wider = place_calipers(place, _trace_further_out(predictor, plane, hint, traced), level)
    if first is None:
        last_resort = wider or place_calipers(place, _trace_by_edges(plane, hint), level)
        if last_resort is None:
            raise Refusal(_NO_BAND)
        return _Measured(last_resort, is_sure=False)
    if wider is None or wider.inner_line >= _CLEAR_INNER_LINE:
        return _Measured(first, _is_sure(plane.seen, first))

    is_clearer = wider.contrast > _CLEARER * first.contrast
    has_lines = is_clearer or wider.contrast >= _CLEAR_LINE
    looks_differ = has_lines and wider.thickness > _MOST_WIDENING * first.thickness
    best = first
    if is_clearer or (looks_differ and _is_bulge(place, first)):
        best = wider
    return _Measured(best, _is_sure(plane.seen, best) and not looks_differ)


def _is_bulge(place: Place, placed: Placed) -> bool:
    """The close view is made for most of a band, so it is too close for a wide bulge."""
    usual_thickness = Pose.of(placed.traced.band, place.pixel).thickness
    return wideness(place, placed.thickness) > 1 and placed.thickness > _BULGE * usual_thickness


def _may_stop_short(plane: _Plane, placed: Placed) -> bool:
    """Whether the true lines may lie further out: these are faint, or the band is wide."""
    thickness = placed.thickness
    if plane.seen.pose:
        thickness = max(thickness, plane.seen.pose.thickness)
    return placed.contrast < _CONVINCING_LINE or wideness(plane.place, thickness) > 1


def _is_sure(seen: Overview, placed: Placed) -> bool:
    sureness = placed.traced.sureness[placed.calipers]
    return bool(sureness >= _SURE_CLOSE_UP and seen.strength >= _SURE_FROM_AFAR)


def _trace_by_network(predictor: Predictor, plane: _Plane, hint: Hint) -> Traced | None:
    """The network's band, unless the user has clicked elsewhere."""
    if plane.seen.pose is None:
        return None
    traced = trace(predictor, plane.place, plane.seen.pose, plane.seen.face_down, hint.box)
    return _unless_clicked_elsewhere(traced, hint, plane.place.pixel)


def _trace_further_out(
    predictor: Predictor, plane: _Plane, hint: Hint, traced: Traced | None
) -> Traced | None:
    """Look again for a band's lines: a wide band with hazy fluid is first traced too thin."""
    pose = plane.seen.pose
    if pose is None:
        return None
    if traced:
        close_up = Pose.of(traced.band, plane.place.pixel)
        pose = replace(close_up, length=math.sqrt(close_up.length * pose.length))
    wider = trace_wider(predictor, plane.place, pose, plane.seen.face_down, hint.box)
    return _unless_clicked_elsewhere(wider, hint, plane.place.pixel)


def _unless_clicked_elsewhere(traced: Traced | None, hint: Hint, pixel: XY) -> Traced | None:
    if traced and hint.click and not _holds(traced.band, hint.click, pixel):
        return None
    return traced


def _holds(band: Band, click: XY, pixel: XY) -> bool:
    midline = Midline.of(band, pixel)
    distances = np.linalg.norm(midline.points - np.multiply(click, pixel), axis=1)
    reach = _CLICK_REACH * midline.half_thickness + _CLICK_MARGIN_PX * max(pixel)
    return bool((distances < reach).any())


def _trace_by_edges(plane: _Plane, hint: Hint) -> Traced | None:
    """The user overrules the network: the clearest dark band in their box or at their click."""
    place = plane.place
    box = _search_box(hint, place)
    if box is None:
        return None
    if hint.box:
        band = trace_box(place.frame, box)
    else:
        band = trace_box(place.frame, box, through=hint.click)
    if plane.seen.face_down:
        # As in the network's bands, the lower border is the skin.
        band = Band(upper=band.lower, lower=band.upper)
    count = len(band.upper)
    sureness = np.full(count, _SURENESS_WITHOUT_NETWORK)
    return Traced(band, sureness, preference=np.zeros(count))


def _box_around(band: Band) -> Box:
    x0, y0, x1, y1 = bounds(np.vstack([band.upper, band.lower]))
    margin = max(_LEAST_BOX_MARGIN_PX, _BOX_MARGIN * Pose.of(band).thickness)
    return x0, y0 - margin, x1, y1 + margin


def _doubts(seen: Overview, measured: _Measured) -> tuple[str, ...]:
    placed = measured.placed
    doubts = []
    if seen.sagittal < _SURE_SAGITTAL:
        doubts.append(MAYBE_OTHER_PLANE)
    if not measured.is_sure:
        doubts.append(UNCERTAIN_BAND)
    if placed.contrast < _CLEAR_LINE:
        doubts.append(FAINT_LINES)
    if placed.inner_line >= _CLEAR_INNER_LINE:
        doubts.append(LINE_IN_BAND)
    if _is_wider_elsewhere(placed):
        doubts.append(WIDER_ELSEWHERE)
    elif placed.spread > _MOST_SPREAD:
        doubts.append(UNEVEN_BAND)
    return tuple(doubts)


def _plane_doubts(seen: Overview) -> tuple[str, ...]:
    """What holds against the picture, by whichever method it is measured."""
    if seen.is_standard:
        return ()
    return (NOT_STANDARD,)


def _is_wider_elsewhere(placed: Placed) -> bool:
    edges = placed.edges
    is_clear = edges.is_lined(max(FAINTEST_LINE, _RIVAL_CONTRAST * edges.contrast.max()))
    is_wider = edges.thickness > _RIVAL_THICKNESS * placed.thickness
    return bool((is_clear & is_wider).any())
