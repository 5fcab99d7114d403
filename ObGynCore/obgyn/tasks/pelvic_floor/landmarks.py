"""Landmarks from outlines. Inside this file, x is posterior and y is cranial, in physical units."""

from __future__ import annotations

import math
from functools import lru_cache

import numpy as np

from obgyn.cases.case import Case
from obgyn.geometry.curves import midline, nearest, resampled, walk
from obgyn.geometry.shapes import XY, Drawing, Floats, Point, Ruler, Shape, slant
from obgyn.tasks.pelvic_floor.parts import ORGANS, ORIENTATIONS, ORIGIN, REFERENCE_LINE, UPRIGHT

_DENSE = 96
_RETROVESICAL_DEGREES = (45, 200)


def to_body(case: Case, frame: int) -> XY:
    """What to multiply a frame's pixel coordinates by, to get posterior and cranial."""
    shape = next(iter(case.drawing(frame).values()), None)
    x, y = case.calibration.pixel_at(np.array(shape.points[0] if shape else (0, 0)), frame)
    across, down = ORIENTATIONS[str(case.details.get("orientation", UPRIGHT))]
    return x * across, y * down


def landmarks(case: Case, frame: int) -> Drawing:
    """A frame's landmarks: the user's own, and the rest from its outlines.

    The symphysis doesn't deform, so a correction of it or of the line's tilt carries to the other frames.
    Otherwise correcting it at rest alone would show as descent.
    """
    drawing, body = case.drawing(frame), to_body(case, frame)
    found = {
        **_derived(case, frame),
        **{name: shape for name, shape in drawing.items() if name not in ORGANS},
    }
    if ORIGIN not in found:
        return found
    origin = found[ORIGIN].array[0]
    moved = {
        key: case.shapes[key][ORIGIN].array[0] - derived[ORIGIN].array[0]
        for key in _keyed(case, ORIGIN)
        if ORIGIN in (derived := _derived(case, key))
    }
    if moved and ORIGIN not in drawing:
        origin = origin + [
            np.interp(frame, list(moved), shifts) for shifts in np.transpose(list(moved.values()))
        ]
    tilts = {
        key: _tilt(case.shapes[key][REFERENCE_LINE], body) for key in _keyed(case, REFERENCE_LINE)
    }
    tilt = float(np.interp(frame, list(tilts), list(tilts.values()))) if tilts else 0.0
    posterior = (
        np.array([math.cos(tilt), math.sin(tilt)]) / body * abs(body[0]) * case.source.size[0]
    )
    return found | {
        ORIGIN: Point.of([origin]),
        REFERENCE_LINE: Ruler.of([origin - 0.12 * posterior, origin + 0.4 * posterior]),
    }


def _keyed(case: Case, name: str) -> list[int]:
    return [key for key in sorted(case.key_frames) if name in case.drawing(key)]


def _tilt(line: Shape, body: XY) -> float:
    return slant(*(line.array[1] - line.array[0]) * body)


def _derived(case: Case, frame: int) -> Drawing:
    outlines = tuple((name, shape) for name, shape in case.drawing(frame).items() if name in ORGANS)
    return _from_outlines(outlines, to_body(case, frame))


@lru_cache(maxsize=4096)
def _from_outlines(outlines: tuple[tuple[str, Shape], ...], body: XY) -> Drawing:
    corners = {
        name: shape.array * body
        for name, shape in outlines
        if np.ptp(shape.array, axis=0).min() > 0
    }
    organs = {name: resampled(points, _DENSE) for name, points in corners.items()}
    found: dict[str, Floats] = {}
    if "pubis" in organs:
        found[ORIGIN] = _furthest(organs["pubis"], organs["pubis"] @ (1, -0.5))
    if "urethra" in organs and _elongated(organs["urethra"]):
        found |= _urethra(organs["urethra"], organs.get("bladder"))
    for organ, name in (("bladder", "lowest bladder"), ("rectum", "ampulla")):
        if organ in organs:
            found[name] = corners[organ][corners[organ][:, 1].argmin()]
    if "uterus" in organs:
        uterus = organs["uterus"]
        vagina = organs.get("vagina")
        vault = (
            _furthest(uterus, uterus @ (1, -1))
            if vagina is None
            else _furthest(vagina, vagina[:, 1])
        )
        # An anteverted uterus may lie lower with its body than with its cervix.
        cervical = uterus[np.argsort(np.hypot(*(uterus - vault).T))[: _DENSE // 6]]
        found["cervix"] = cervical[cervical[:, 1].argmin()]
        if ORIGIN in found:
            found["fundus"] = _furthest(uterus, np.hypot(*(uterus - found[ORIGIN]).T), 0.01)
    if "levator ani" in organs and ORIGIN in found:
        found["puborectalis"] = organs["levator ani"][nearest(organs["levator ani"], found[ORIGIN])]
    if "anus" in organs and "rectum" in organs and _elongated(organs["anus"]):
        found |= _anorectum(organs["anus"], organs["rectum"])
    return {
        name: (Point if points.ndim == 1 else Ruler).of(points.reshape(-1, 2) / body)
        for name, points in found.items()
    }


def _furthest(points: Floats, scores: Floats, softness: float = 0.04) -> Floats:
    """The mean of the points that score near the top, which doesn't jump between two corners."""
    weights = np.exp((scores - scores.max()) / (softness * np.ptp(scores) + 1e-9))
    return np.asarray(weights @ points / weights.sum())


def _urethra(urethra: Floats, bladder: Floats | None) -> dict[str, Floats]:
    ends = midline(urethra, (0.05, 0.95), urethra.mean(axis=0) + np.array([0, 1]))
    gaps = (
        [1.0, 0.0]
        if bladder is None
        else [math.dist(end, bladder[nearest(bladder, end)]) for end in ends]
    )
    # The neck is the cranial end, unless a prolapse has turned the urethra over.
    middle, high = midline(urethra, (0.45, 0.85), ends[0] if gaps[0] < 0.5 * gaps[1] else ends[1])
    neck = high + (high - middle) * 0.15 / 0.4
    found = {"bladder neck": neck, "proximal urethra": middle}
    if bladder is not None and (trigone := _trigone(bladder, neck, middle)) is not None:
        found["trigone"] = trigone
    return found


def _trigone(bladder: Floats, neck: Floats, urethra: Floats) -> Floats | None:
    """Where the bladder's base, behind the urethra, crosses a circle about the neck. None if no base is seen."""
    rays, down = (bladder - neck) @ (1, 1j), (urethra - neck) @ (1, 1j)
    excess = np.abs(rays) - 0.8 * abs(down)
    crossed = np.flatnonzero(excess * np.roll(excess, -1) < 0)
    share = excess[crossed] / (excess[crossed] - np.roll(excess, -1)[crossed])
    crossings = rays[crossed] + share * (np.roll(rays, -1)[crossed] - rays[crossed])
    angles = np.degrees(np.angle(crossings / down)) % 360
    if not len(angles) or not _RETROVESICAL_DEGREES[0] < angles.min() < _RETROVESICAL_DEGREES[1]:
        return None
    base = crossings[angles.argmin()]
    return np.asarray(neck + np.array([base.real, base.imag]))


def _elongated(outline: Floats) -> bool:
    """A squat outline has no axis to speak of."""
    across, along = np.linalg.eigvalsh(np.cov(outline.T))
    return bool(along > 1.4**2 * across)


def _anorectum(anus: Floats, rectum: Floats) -> dict[str, Floats]:
    axis = midline(anus, (0.15, 0.85), rectum.mean(axis=0))
    length = math.dist(*axis)
    # The back wall starts where the rectum's outline, going backward, parts from the anus.
    start = walk(rectum, nearest(rectum, axis[1]), axis[1], 0.5 * length)
    return {
        "anal axis": axis,
        "rectal wall": np.array([start, walk(rectum, nearest(rectum, start), start, length)]),
    }
