"""Landmarks from outlines.

They are found in body coordinates, which are physical: x is posterior and y is cranial. Unless it
says otherwise, each constant here was chosen by hand.
"""

from __future__ import annotations

import math
from functools import lru_cache
from typing import TypeAlias

import numpy as np

from obgyn.cases.case import Case
from obgyn.geometry.curves import midline, nearest, resampled, walk
from obgyn.geometry.shapes import XY, Drawing, Floats, Point, Ruler, Shape, slant
from obgyn.tasks.pelvic_floor.parts import (
    NECK,
    ORGANS,
    ORIENTATIONS,
    ORIGIN,
    REFERENCE_LINE,
    TRACKED_LANDMARKS,
    UPRIGHT,
    PelvicFloorOptions,
)

_Named: TypeAlias = tuple[tuple[str, Shape], ...]

_DENSE_POINTS = 96
"""Outlines are resampled to so many evenly spaced points."""
_CRANIAL = np.array([0, 1])
_MIN_ELONGATION = 1.4
"""An outline that isn't so many times longer than it is wide has no axis to speak of."""
_EXTREME_SOFTNESS = 0.04
"""An extreme point is the mean of those within about this share of the outline's extent of it."""

_LINE_ANTERIOR_SHARE = 0.12
_LINE_POSTERIOR_SHARE = 0.4
"""How far the reference line is drawn each way from the symphysis, in widths of the picture."""
_STORED_LINE_MM = 20
_TOWARD_SYMPHYSIS_MARGIN = (1, -0.5)
"""The infero-posterior margin is the pubis's extreme in this direction."""

_URETHRA_ENDS = (0.05, 0.95)
_PROXIMAL_URETHRA = 0.45
_UPPER_URETHRA = 0.85
_UPPER_URETHRA_TO_NECK = 0.15
_PROXIMAL_TO_UPPER_URETHRA = 0.4
"""Shares of the urethra's length. Its outline flares at the neck, so its axis is extended there."""
_INVERTED_GAP_RATIO = 0.5
"""The urethra is turned over if its caudal end is this much nearer the bladder than the other."""

_TRIGONE_RADIUS_SHARE = 0.8
"""The trigone's distance from the neck, over that of the proximal urethra."""
_MIN_RETROVESICAL_DEG = 45
_MAX_RETROVESICAL_DEG = 200
"""A point of the bladder at any other angle from the urethra isn't on its base."""

_TOWARD_VAULT = (1, -1)
"""Without a vagina's outline, its vault is taken as the uterus's extreme in this direction."""
_CERVIX_POINTS = _DENSE_POINTS // 6
"""The cervix is the sixth of the uterus's outline that is nearest the vault."""
_FUNDUS_SOFTNESS = 0.01
"""As `_EXTREME_SOFTNESS`, for the fundus."""

_ANAL_AXIS = (0.15, 0.85)
"""The shares of the anal canal's length between which its axis is drawn."""
_RECTAL_WALL_START = 0.5
"""The rectum's back wall starts this far from the top of the anal axis, in lengths of that axis."""

_ASSUMED_HEIGHT_MM = 110
"""Of a picture with no scale, as is usual for this view. Only thresholds use it, and no value."""


def to_body(case: Case, frame: int) -> XY:
    """What to multiply a frame's pixel coordinates by, to get posterior and cranial."""
    shapes = list(case.drawing(frame).values())
    # A screen may hold several regions, and the scale is that of the one with the shapes.
    place = shapes[0].points[0] if shapes else (0, 0)
    pixel_width, pixel_height = case.calibration.pixel_at(np.array(place), frame)
    across, down = ORIENTATIONS[PelvicFloorOptions.of(case.options).orientation or UPRIGHT]
    return pixel_width * across, pixel_height * down


def to_nominal_mm(case: Case, frame: int) -> XY:
    """As `to_body`, but in about millimetres even without a scale."""
    across, down = to_body(case, frame)
    if case.calibration.on_frame(frame):
        return across, down
    mm_per_unit = _ASSUMED_HEIGHT_MM / case.source.size[1] / abs(down)
    return across * mm_per_unit, down * mm_per_unit


def own_frames(case: Case, *names: str) -> list[int]:
    """The frames on which the user drew, corrected or confirmed any of some shapes, in order."""
    frames = []
    for key in sorted(case.key_frames):
        if any(case.is_users_own(key, name) for name in names):
            frames.append(key)
    return frames


def landmarks(case: Case, frame: int) -> Drawing:
    """A frame's landmarks: the user's own, those that were tracked, and the rest from its outlines.

    Where the symphysis wasn't tracked, a correction of it or of the reference line's tilt on other
    frames still applies. Otherwise correcting it at rest alone would show as descent.
    """
    drawing = case.drawing(frame)
    found = dict(_derived(case, frame))
    for name, shape in drawing.items():
        if name not in ORGANS:
            found[name] = shape
    if ORIGIN not in found:
        return found

    symphysis = found[ORIGIN].array[0]
    if ORIGIN not in drawing:
        symphysis = symphysis + _symphysis_correction(case, frame)
    found[ORIGIN] = Point.of([symphysis])
    found[REFERENCE_LINE] = _reference_line(case, frame, symphysis)
    return found


def _symphysis_correction(case: Case, frame: int) -> Floats:
    """How far the user moved the symphysis, in pixels, interpolated between the key frames."""
    keys = []
    shifts = []
    for key in own_frames(case, ORIGIN):
        derived = _derived(case, key)
        if ORIGIN in derived:
            keys.append(key)
            shifts.append(case.shapes[key][ORIGIN].array[0] - derived[ORIGIN].array[0])
    if not keys:
        return np.zeros(2)
    across, down = np.transpose(shifts)
    return np.array([np.interp(frame, keys, across), np.interp(frame, keys, down)])


def _reference_line(case: Case, frame: int, symphysis: Floats) -> Ruler:
    """The line through the symphysis: at its tilt."""
    body = to_body(case, frame)
    tilt = line_tilt(case, frame)
    direction = np.array([math.cos(tilt), math.sin(tilt)])
    picture_width = direction / body * abs(body[0]) * case.source.size[0]
    front = symphysis - _LINE_ANTERIOR_SHARE * picture_width
    back = symphysis + _LINE_POSTERIOR_SHARE * picture_width
    return Ruler.of([front, back])


def stored_line(case: Case, frame: int, symphysis: Shape, tilt: float) -> Ruler:
    """A reference line as a frame holds it. Only its tilt is read, so it is short."""
    across, down = to_nominal_mm(case, frame)
    x, y = symphysis.points[0]
    end_x = x + _STORED_LINE_MM * math.cos(tilt) / across
    end_y = y + _STORED_LINE_MM * math.sin(tilt) / down
    return Ruler(((x, y), (round(end_x, 2), round(end_y, 2))))


def line_tilt(case: Case, frame: int) -> float:
    """The reference line's, in radians toward cranial: the frame's own, or as on the key frames."""
    line = case.drawing(frame).get(REFERENCE_LINE)
    if line:
        (x0, y0), (x1, y1) = line.points
        across, down = to_body(case, frame)
        return slant((x1 - x0) * across, (y1 - y0) * down)
    keys = own_frames(case, REFERENCE_LINE)
    if not keys:
        return 0.0
    return float(np.interp(frame, keys, [line_tilt(case, key) for key in keys]))


def _derived(case: Case, frame: int) -> Drawing:
    """The landmarks that follow from a frame's outlines, and from its tracked landmarks."""
    drawing = case.drawing(frame)
    outlines = tuple((name, shape) for name, shape in drawing.items() if name in ORGANS)
    tracked = []
    for name in TRACKED_LANDMARKS:
        if name in drawing and name != REFERENCE_LINE and not case.is_users_own(frame, name):
            tracked.append((name, drawing[name]))
    return _from_outlines(outlines, tuple(tracked), to_body(case, frame))


@lru_cache(maxsize=4096)
def _from_outlines(outlines: _Named, tracked: _Named, body: XY) -> Drawing:
    """Cached, as an edit leaves most of a clip's frames as they are, and all are plotted."""
    vertices = {}
    for organ, shape in outlines:
        points = shape.array
        is_flat = np.ptp(points, axis=0).min() == 0
        if not is_flat:
            vertices[organ] = points * body

    drawing: dict[str, Shape] = {}
    known = {name: shape.array[0] * body for name, shape in tracked}
    for name, points in in_body(vertices, known).items():
        if points.ndim == 1:
            drawing[name] = Point.of([points / body])
        else:
            drawing[name] = Ruler.of(points / body)
    return drawing


def in_body(vertices: dict[str, Floats], known: dict[str, Floats]) -> dict[str, Floats]:
    """The known landmarks, and each that these organs add: a point, or the two ends of a line."""
    organs = {organ: resampled(points, _DENSE_POINTS) for organ, points in vertices.items()}
    found = dict(known)
    if "pubis" in organs and ORIGIN not in found:
        pubis = organs["pubis"]
        found[ORIGIN] = _extreme(pubis, pubis @ _TOWARD_SYMPHYSIS_MARGIN)
    has_urethra = NECK in found and "proximal urethra" in found
    if not has_urethra and "urethra" in organs and _is_elongated(organs["urethra"]):
        found = _urethral_landmarks(organs["urethra"], organs.get("bladder")) | found
        has_urethra = True
    if has_urethra and "bladder" in organs:
        trigone = _trigone(organs["bladder"], found[NECK], found["proximal urethra"])
        if trigone is not None:
            found["trigone"] = trigone
    if "bladder" in organs:
        found["lowest bladder"] = _lowest(vertices["bladder"])
    if "rectum" in organs:
        found["ampulla"] = _lowest(vertices["rectum"])
    if "uterus" in organs:
        uterus = organs["uterus"]
        if "cervix" not in found:
            found["cervix"] = _cervix(uterus, organs.get("vagina"))
        if ORIGIN in found:
            found["fundus"] = _extreme(uterus, _distances(uterus, found[ORIGIN]), _FUNDUS_SOFTNESS)
    if "levator ani" in organs and ORIGIN in found:
        levator = organs["levator ani"]
        found["puborectalis"] = levator[nearest(levator, found[ORIGIN])]
    if "anus" in organs and "rectum" in organs and _is_elongated(organs["anus"]):
        found |= _anorectal_lines(organs["anus"], organs["rectum"])
    return found


def _urethral_landmarks(urethra: Floats, bladder: Floats | None) -> dict[str, Floats]:
    neck_end = _neck_end(urethra, bladder)
    proximal, upper = midline(urethra, (_PROXIMAL_URETHRA, _UPPER_URETHRA), neck_end)
    neck = upper + (upper - proximal) * _UPPER_URETHRA_TO_NECK / _PROXIMAL_TO_UPPER_URETHRA
    return {NECK: neck, "proximal urethra": proximal}


def _neck_end(urethra: Floats, bladder: Floats | None) -> Floats:
    """The urethra's end at the bladder: the cranial one, unless a prolapse has turned it over."""
    caudal, cranial = midline(urethra, _URETHRA_ENDS, urethra.mean(axis=0) + _CRANIAL)
    if bladder is not None:
        caudal_gap = math.dist(caudal, bladder[nearest(bladder, caudal)])
        cranial_gap = math.dist(cranial, bladder[nearest(bladder, cranial)])
        if caudal_gap < _INVERTED_GAP_RATIO * cranial_gap:
            return np.asarray(caudal)
    return np.asarray(cranial)


def _trigone(bladder: Floats, neck: Floats, proximal_urethra: Floats) -> Floats | None:
    """Where the bladder's base, behind the urethra, crosses a circle about the neck, if it does."""
    # As complex numbers about the neck.
    rays = (bladder - neck) @ (1, 1j)
    urethra = (proximal_urethra - neck) @ (1, 1j)

    outside = np.abs(rays) - _TRIGONE_RADIUS_SHARE * abs(urethra)
    next_outside = np.roll(outside, -1)
    crossed = np.flatnonzero(outside * next_outside < 0)
    if not len(crossed):
        return None
    share = outside[crossed] / (outside[crossed] - next_outside[crossed])
    crossings = rays[crossed] + share * (np.roll(rays, -1)[crossed] - rays[crossed])

    angles_deg = np.degrees(np.angle(crossings / urethra)) % 360
    if not _MIN_RETROVESICAL_DEG < angles_deg.min() < _MAX_RETROVESICAL_DEG:
        return None
    base = crossings[angles_deg.argmin()]
    return np.asarray(neck + np.array([base.real, base.imag]))


def _cervix(uterus: Floats, vagina: Floats | None) -> Floats:
    """The lowest point near the vault. An anteverted uterus may lie lower still with its body."""
    if vagina is None:
        vault = _extreme(uterus, uterus @ _TOWARD_VAULT)
    else:
        vault = _extreme(vagina, vagina[:, 1])
    nearest_first = np.argsort(_distances(uterus, vault))
    return _lowest(uterus[nearest_first[:_CERVIX_POINTS]])


def _anorectal_lines(anus: Floats, rectum: Floats) -> dict[str, Floats]:
    """The two arms of the anorectal angle, which are equally long."""
    axis = midline(anus, _ANAL_AXIS, rectum.mean(axis=0))
    verge, top = axis
    length = math.dist(verge, top)
    wall_start = walk(rectum, nearest(rectum, top), top, _RECTAL_WALL_START * length)
    wall_end = walk(rectum, nearest(rectum, wall_start), wall_start, length)
    return {"anal axis": axis, "rectal wall": np.array([wall_start, wall_end])}


def _extreme(points: Floats, scores: Floats, softness: float = _EXTREME_SOFTNESS) -> Floats:
    """The mean of the points that score near the top, which doesn't jump between two corners."""
    weights = np.exp((scores - scores.max()) / (softness * np.ptp(scores) + 1e-9))
    return np.asarray(weights @ points / weights.sum())


def _lowest(points: Floats) -> Floats:
    return np.asarray(points[points[:, 1].argmin()])


def _distances(points: Floats, origin: Floats) -> Floats:
    return np.asarray(np.hypot(*(points - origin).T))


def _is_elongated(outline: Floats) -> bool:
    variance_across, variance_along = np.linalg.eigvalsh(np.cov(outline.T))
    return bool(variance_along > _MIN_ELONGATION**2 * variance_across)
