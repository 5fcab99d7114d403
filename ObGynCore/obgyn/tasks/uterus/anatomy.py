"""Key points from a uterus's outline. Coordinates are upright and physical: x is posterior or left, y inferior or back.

A chain of tapered capsules, two for the body and one for the cervix, is fitted to the outline. It gives the two axes
and the place where they meet. The ends and the thickness are then read off the outline itself.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from itertools import permutations

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.optimize import least_squares

from obgyn.geometry.curves import resampled
from obgyn.geometry.raster import fill
from obgyn.geometry.shapes import Drawing, Floats, Point, Ruler, signed_area
from obgyn.tasks.uterus.parts import POINTS, THICKNESS

_Complex = NDArray[np.complexfloating]
_SAMPLES, _GRID = 64, 72
_USUAL_CERVIX_SHARE = 0.36
_DOWN_THE_PELVIS = np.radians(70)
"""Down and a little back: the cervix points this way more often than the fundus does."""
_ROUND = 0.87
"""The radius of the largest circle inside an outline, over that of a circle of its area."""


@dataclass(frozen=True)
class Anatomy:
    points: Floats
    """Fundus, isthmus and exocervix."""
    thickness: Floats
    misfit: float
    """RMS distance of the outline from the fitted chain, as a share of the outline's mean radius."""
    lead: float
    """By how much this reading beats the best one with the cervix elsewhere."""
    has_cervix: bool
    is_waisted: bool
    """Whether the cervix is a part of its own, and not just the narrow end of an oval."""

    def drawing(self, to_pixels: Floats) -> Drawing:
        points = {
            name: Point.of([(each @ to_pixels).round(2)])
            for name, each in zip(POINTS, self.points, strict=True)
        }
        return {**points, THICKNESS: Ruler.of((self.thickness @ to_pixels).round(2))}

    def doubts(self) -> dict[str, bool]:
        return {
            "No cervix stands out from the outline: check the isthmus and the exocervix.": not self.has_cervix,
            "Which end is the fundus is uncertain.": self.lead < 0.01,
            "The outline is irregular, so the axis is uncertain.": self.misfit > 0.06,
        }


def _xy(points: _Complex | complex) -> Floats:
    return np.stack([np.asarray(points).real, np.asarray(points).imag], axis=-1)


def _capsule(
    points: _Complex,
    start: _Complex,
    direction: _Complex,
    length: Floats,
    near: Floats,
    far: Floats,
) -> Floats:
    """Signed distance from the hull of two circles."""
    local = (points - start) / direction
    slope = np.clip((far - near) / length, -0.9, 0.9)
    along = np.clip(local.real + np.abs(local.imag) * slope / np.sqrt(1 - slope**2), 0, length)
    return np.asarray(np.abs(local - along) - (near + (far - near) * along / length))


def _residuals(trials: Floats, ring: _Complex) -> Floats:
    """A row for each row of parameters. Lengths are logarithms, in units of the outline's mean radius."""
    x, y, up, down = trials.T[:4, :, None]
    neck, to_widest, widest, to_top, top, to_tip, tip = np.exp(trials.T[4:, :, None].clip(-4, 2))
    isthmus, body, cervix = x + 1j * y, np.exp(1j * up), np.exp(1j * down)
    distances = np.minimum(
        np.minimum(
            _capsule(ring, isthmus, body, to_widest, neck, widest),
            _capsule(ring, isthmus + to_widest * body, body, to_top, widest, top),
        ),
        _capsule(ring, isthmus, cervix, to_tip, neck, tip),
    )
    cervix_length, body_length = to_tip + tip, to_widest + to_top + top
    # A myoma bulges outward, so the outline may lie far outside the chain at little cost.
    scale = np.where(distances > 0, 0.04, 0.1)
    priors = [
        0.25 * (cervix_length / (cervix_length + body_length) - _USUAL_CERVIX_SHARE),
        0.12 * np.log(tip / neck),
        0.8 * np.maximum(np.log(neck / tip / 1.15), 0),
        0.3 * np.maximum(np.log(neck / widest), 0),
        0.25 * np.maximum(np.log(tip / widest / 0.85), 0),
        0.8 * np.maximum(np.log(0.9 * widest / to_widest), 0),
        0.04 * np.log(top / widest / 0.8),
        0.04 * np.log(to_top / to_widest / 0.5),
        0.012 * np.angle(-body / cervix),
    ]
    return np.hstack(
        [np.sign(distances) * scale * np.sqrt(np.log1p((distances / scale) ** 2)), *priors]
    )


def _fit(start: Floats, ring: _Complex, evaluations: int) -> tuple[Floats, float]:
    def slopes(at: Floats) -> Floats:
        values = _residuals(at + np.vstack([np.zeros(len(at)), 1e-5 * np.eye(len(at))]), ring)
        return np.asarray((values[1:] - values[0]).T / 1e-5)

    found = least_squares(
        lambda at: _residuals(at[None], ring)[0],
        start,
        slopes,
        method="lm",
        max_nfev=evaluations,
        ftol=1e-3,
        x_scale=1.0,
    )
    up, down = np.cos(found.x[2:4] - _DOWN_THE_PELVIS)
    return found.x, float(found.cost) + 0.012 * (up - down) + 0.01 * max(0.0, -down)


def _depths(ring: _Complex) -> tuple[_Complex, Floats]:
    """Points inside an outline, and the distance of each from it."""
    corner, cell = (
        complex(ring.real.min(), ring.imag.min()),
        max(np.ptp(ring.real), np.ptp(ring.imag)) / (_GRID - 3),
    )
    mask = np.zeros((_GRID, _GRID), np.uint8)
    fill(mask, _xy((ring - corner) / cell) + 1, 1)
    depth = cv2.distanceTransform(mask, cv2.DIST_L2, 5)[mask > 0] * cell
    return (np.argwhere(mask)[:, ::-1] - 1) @ (1, 1j) * cell + corner, depth


def _starts(ring: _Complex) -> list[Floats]:
    """The outline's most outlying points, taken two at a time as fundus and exocervix."""
    inside, depth = _depths(ring)
    tips = [ring[np.abs(ring).argmax()]]
    while len(tips) < 3:
        tips.append(ring[np.abs(ring[:, None] - tips).min(axis=1).argmax()])
    starts = []
    for fundus, exocervix in permutations(tips, 2):
        to_fundus, to_exocervix = np.abs(inside - fundus), np.abs(inside - exocervix)
        share = to_exocervix / (to_fundus + to_exocervix)
        at = int(np.argmax(depth - 10 * np.abs(share - _USUAL_CERVIX_SHARE)))
        isthmus, body, cervix = inside[at], to_fundus[at], to_exocervix[at]
        widest, neck = depth[share >= share[at]].max(), min(depth[at], 0.6 * cervix)
        sizes = np.maximum(
            [neck, 0.45 * body, widest, 0.2 * body, 0.35 * body, cervix - neck, neck], 0.05
        )
        starts.append(
            np.hstack(
                [_xy(isthmus), np.angle([fundus - isthmus, exocervix - isthmus]), np.log(sizes)]
            )
        )
    return starts


def _ball_on_a_stalk(ring: _Complex) -> Floats:
    """The chain's parameters for a round body, whose cervix is what juts out below and behind it."""
    jut = np.abs(ring) - 0.3 * np.angle(ring / np.exp(1j * _DOWN_THE_PELVIS)) ** 2
    jut = np.where(jut > jut.max() - 0.06, jut - jut.max() + 0.06, 0)
    tip = complex(jut @ ring / jut.sum())
    down = tip / abs(tip)
    depth = min(abs(tip) - 0.35, 0.85)
    sizes = [0.25, depth, 0.95, 0.05, 0.9, max(0.05, abs(tip) - depth - 0.25), 0.25]
    return np.hstack([_xy(depth * down), np.angle([-down, down]), np.log(sizes)])


def crossings(ring: _Complex, through: complex, direction: complex) -> Floats:
    """Where a line meets the outline, as sorted distances along it."""
    local = (ring - through) / direction
    following = np.roll(local, -1)
    met = (local.imag > 0) != (following.imag > 0)
    share = local.imag[met] / (local.imag[met] - following.imag[met])
    return np.sort(local.real[met] + share * (following.real[met] - local.real[met]))


def _exit(ring: _Complex, inside: complex, direction: complex) -> complex:
    ahead = [each for each in crossings(ring, inside, direction).tolist() if each > 0]
    return complex(inside + direction * (ahead[0] if ahead else 0))


def _widest_chord(
    ring: _Complex, places: _Complex, across: complex, limit: Callable[[complex, complex], bool]
) -> Floats:
    chords = [
        (_exit(ring, place, -across), _exit(ring, place, across)) for place in places.tolist()
    ]
    best = max(
        [chord for chord in chords if limit(*chord)] or chords[-1:],
        key=lambda ends: abs(ends[1] - ends[0]),
    )
    return _xy(np.array(best))


def sagittal_anatomy(outline: Floats, cavity: Floats | None = None) -> Anatomy:
    """`cavity` holds points of the endometrium. A myoma pulls the outline's axis aside, but not the cavity's."""
    dense = resampled(outline, 4 * _SAMPLES) @ (1, 1j)
    centre, radius = dense.mean(), np.sqrt(abs(signed_area(outline)) / np.pi)
    dense = (dense - centre) / radius
    ring = dense[::4]
    fits = sorted((_fit(start, ring, 14) for start in _starts(ring)), key=lambda fit: fit[1])
    best, cost = _fit(fits[0][0], ring, 40)
    # Any chain fits a uterus that a myoma has made round, so there the fit says nothing.
    is_round = _depths(ring)[1].max() > _ROUND
    if is_round:
        best = _ball_on_a_stalk(dense)
    isthmus, (body, cervix) = complex(*best[:2]), np.exp(1j * best[2:4])
    neck, to_widest, widest, _, _, to_tip, tip = np.exp(best[4:].clip(-4, 2))
    if cavity is not None and len(cavity):
        local = ((cavity @ (1, 1j) - centre) / radius - isthmus) / body
        far = local[local.real >= np.percentile(local.real, 85)].mean()
        if far.real > to_widest and abs(np.angle(far)) < 0.6:
            body *= far / abs(far)
    fundus = _exit(dense, isthmus + to_widest * body, body)
    exocervix = _exit(dense, isthmus + 0.5 * to_tip * cervix, cervix)

    def stays_in_the_body(*ends: complex) -> bool:
        """In a sharply flexed uterus, a line across the body runs on into the cervix."""
        return not any(
            _capsule(
                np.array(ends), isthmus + 0.5 * to_tip * cervix, cervix, 0.5 * to_tip, tip, tip
            )
            < 0.1
        )

    places = isthmus + (fundus - isthmus) * np.linspace(0.3, 0.85, 23)
    thickness = _widest_chord(dense, places, 1j * body, stays_in_the_body)
    elsewhere = [
        other for found, other in fits if abs(np.angle(np.exp(1j * found[3]) / cervix)) > 1.2
    ]
    return Anatomy(
        _xy(np.array([fundus, isthmus, exocervix]) * radius + centre),
        thickness * radius + _xy(centre),
        float(np.sqrt(np.mean(_residuals(best[None], ring)[0, :_SAMPLES] ** 2))),
        np.inf if is_round else min(elsewhere, default=np.inf) - cost,
        not is_round
        and bool(abs(exocervix - isthmus - to_widest * body) > 1.35 * max(widest, neck)),
        not is_round and bool(to_tip > 0.7 * neck and tip > 0.8 * neck),
    )


def axial_width(outline: Floats, lateral: Floats) -> Floats:
    """The longest chord from side to side. It turns with a section that is clearly oblong and turned a little."""
    ring = resampled(outline, 4 * _SAMPLES) @ (1, 1j)
    across, centre = complex(*lateral) / float(np.hypot(*lateral)), ring.mean()
    moment = np.mean((ring - centre) ** 2) / np.mean(np.abs(ring - centre) ** 2)
    turn = np.angle((moment / across**2) ** 2) / 4
    if abs(moment) > 0.1 and abs(turn) < np.radians(30):
        across *= np.exp(1j * turn)
    levels = ((ring - centre) / across).imag
    chords = []
    for level in np.linspace(levels.min(), levels.max(), 42)[1:-1]:
        through = centre + 1j * across * level
        chords.append(through + across * crossings(ring, through, across)[[0, -1]])
    return _xy(max(chords, key=lambda ends: abs(ends[1] - ends[0])))
