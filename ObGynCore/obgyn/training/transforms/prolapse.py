"""Prolapse, made from an upright frame of a normal pelvic floor.

Bladder, uterus and rectum are each pulled toward the probe, and drag the tissue around them along.
The pubis keeps its shape, and the fan stays where it is. Places are complex numbers, x + iy in
pixels: x is posterior and y is cranial. Every chance and range was chosen by eye.
"""

from __future__ import annotations

import cmath
import math
from dataclasses import dataclass
from typing import Any, TypeAlias

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from obgyn.geometry.contours import closed_contours
from obgyn.geometry.raster import fill
from obgyn.geometry.shapes import Drawing, Floats, Outline, Pixels, Shape
from obgyn.training.draws import Range, happens, smooth_noise
from obgyn.training.pictures import Labels, Picture
from obgyn.training.transforms.base import Transform

_Places: TypeAlias = NDArray[np.complexfloating[Any, Any]]

_SCAN_DEPTH_MM = 94
"""Assumed, as the public frames have no scale."""
_NEEDED_ORGANS = {"pubis", "urethra", "bladder", "uterus", "rectum"}
_BRIGHTEST_BLACK = 11
_FACE_DEPTH_SHARE = 0.12
_SPECK = np.ones((5, 5), np.uint8)
"""Smaller bright spots are noise, and so much of the fan's edge is dim."""
_STEPS = 12
"""The motion is made in so many small steps, which keeps tissue from folding over."""
_GRID_STEP_PX = 3
_PUBIC_GRIP_MM = 5
"""Tissue moves freely from this far outside the pubis."""
_PROBE_GAP_MM = (0, 12)
"""The probe gives way, so that the lowest organ stays this far from it."""
_MOST_RETREAT_MM = 32
_LOWEST_NECK_MM = 26
_LOWEST_POSTERIOR_MM = 18
"""How far below the pubis the bladder neck may fall, and the cervix or the ampulla."""
_FULL_SWING_MM = 25
"""By this descent, the neck has swung as far back as it will."""
_MOST_TURN_DEG = 100
_DOME_CHANCE = 0.4
_COMPARTMENT_CHANCE = 0.35
_DEPTH_GAIN_PER_MM = (0, 0.01)
"""Tissue brightens as it nears the probe."""
_GRAIN_PX = (2.5, 1.5)
_GRAIN_SPREAD = 0.1
_THINNED_FROM_POINTS = 24


@dataclass(frozen=True)
class _Pull:
    """A place that travels along a curve, while the tissue around it turns and swells."""

    start: complex
    via: complex
    """The control point of a quadratic Bézier curve."""
    end: complex
    reach_px: float
    turn_radians: float = 0
    swelling: float = 1

    def at(self, time: float) -> complex:
        """Where it is, at a time from 0 to 1."""
        return (1 - time) ** 2 * self.start + 2 * time * (1 - time) * self.via + time**2 * self.end

    def step_back(self, places: _Places, time: float) -> tuple[_Places, Floats]:
        """How it would move some places in the step before `time`, and its hold on each."""
        offsets = places - self.at(time)
        undone = cmath.exp(complex(-math.log(self.swelling), self.turn_radians) / _STEPS)
        moves = self.at(time - 1 / _STEPS) + offsets * undone - places
        return moves, np.exp(-((np.abs(offsets) / self.reach_px) ** 2))


@dataclass(frozen=True)
class Prolapse(Transform[Picture]):
    """Lower the organs. A picture that lacks one of them is left as it is."""

    descent_mm: Range = (0, 48)
    """Of the bladder neck."""

    def __call__(self, picture: Picture, rng: Generator) -> Picture:
        if not picture.shapes.keys() >= _NEEDED_ORGANS:
            return picture
        _, top, _, bottom = picture.area
        px_per_mm = (bottom - top) / _SCAN_DEPTH_MM
        organs = {name: shape.trace() @ (1, 1j) for name, shape in picture.shapes.items()}
        pulls = self._pulls(organs, px_per_mm, rng)

        probe_y = organs["urethra"].imag.min()
        lowest_y = min(pull.end.imag for pull in pulls)
        retreat_px = probe_y + rng.uniform(*_PROBE_GAP_MM) * px_per_mm - lowest_y
        retreat_px = float(np.clip(retreat_px, 0, _MOST_RETREAT_MM * px_per_mm))

        labels = _painted(picture)
        pubis_label = list(picture.shapes).index("pubis") + 1
        soft_tissue = (labels != pubis_label).astype(np.uint8)
        from_pubis_px = cv2.distanceTransform(soft_tissue, cv2.DIST_L2, 3)
        freedom = np.clip((from_pubis_px - 1) / (_PUBIC_GRIP_MM * px_per_mm), 0, 1)
        origins = _origins(pulls, freedom, retreat_px)

        fan = _fan(picture.frame, labels)
        greys, labels = _beyond_fan(picture.frame, labels, fan, pubis_label)
        greys = _sampled(greys, origins, cv2.INTER_CUBIC)
        risen_mm = (origins.imag - np.arange(len(greys))[:, None]) / px_per_mm
        greys = greys * np.exp(risen_mm * rng.uniform(*_DEPTH_GAIN_PER_MM))
        greys = np.clip(_with_grain(greys, rng), 0, 255)
        frame = np.where(fan, greys, picture.frame).astype(np.uint8)
        shapes = _moved_outlines(list(picture.shapes), labels, origins, fan)
        return Picture(frame, picture.area, Labels(shapes))

    def _pulls(self, organs: dict[str, _Places], px_per_mm: float, rng: Generator) -> list[_Pull]:
        """The bladder neck swings about the symphysis. The rest follows it, or falls further."""
        pubis = organs["pubis"]
        symphysis = complex(pubis[np.argmax(pubis.real - pubis.imag / 2)])
        urethra = organs["urethra"]
        neck = complex(urethra[urethra.imag.argmax()])
        drop_px = rng.uniform(*self.descent_mm) * px_per_mm
        drop_px = min(drop_px, neck.imag - symphysis.imag + _LOWEST_NECK_MM * px_per_mm)
        effort = min(1, drop_px / (_FULL_SWING_MM * px_per_mm))

        back_px = effort * rng.uniform(2, 18) * px_per_mm
        end = neck + complex(back_px, -drop_px)
        via = neck + complex(1.2 * back_px, -0.3 * drop_px)
        swing = cmath.phase((neck - symphysis) / (end - symphysis))
        turn = min(swing * rng.uniform(0.3, 1), math.radians(_MOST_TURN_DEG))
        pulls = [_Pull(neck, via, end, rng.uniform(18, 45) * px_per_mm, turn)]

        if happens(rng, _DOME_CHANCE):
            pulls.append(_cystocele(organs["bladder"], pulls[0], px_per_mm, rng))
        for name in ("uterus", "rectum"):
            own_drop_px = drop_px * rng.uniform(0.3, 1)
            if happens(rng, _COMPARTMENT_CHANCE):
                own_drop_px = rng.uniform(*self.descent_mm) * px_per_mm
            pulls.append(_descent(name, organs, own_drop_px, pulls[0], px_per_mm, rng))
        return pulls


def _cystocele(bladder: _Places, neck: _Pull, px_per_mm: float, rng: Generator) -> _Pull:
    """The bladder's base bulges down behind the urethra, as low as the neck or lower."""
    base = complex(bladder[np.argmax(bladder.real - bladder.imag / 3)] + bladder.mean() / 4) / 1.25
    end = neck.end + complex(rng.uniform(8, 18), rng.uniform(-12, 6)) * px_per_mm
    via = complex(end.real + 4 * px_per_mm, base.imag)
    reach_px = rng.uniform(12, 22) * px_per_mm
    return _Pull(base, via, end, reach_px, neck.turn_radians * rng.random(), rng.uniform(1, 2.6))


def _descent(
    name: str,
    organs: dict[str, _Places],
    drop_px: float,
    neck: _Pull,
    px_per_mm: float,
    rng: Generator,
) -> _Pull:
    """The cervix or the rectal ampulla falls, and passes behind the bladder neck."""
    organ = organs[name]
    leading = organ[np.argmin(organ.imag)]
    if name == "uterus":
        leading = organ[np.argmax(organ.real / 2 - organ.imag)]
    start = complex(0.7 * leading + 0.3 * organ.mean())
    lowest_y = organs["pubis"].imag.mean() - _LOWEST_POSTERIOR_MM * px_per_mm
    back_px = (neck.end - neck.start).real * rng.uniform(0.3, 1.3)
    end = complex(start.real + back_px, max(start.imag - drop_px, lowest_y))
    via = complex(end.real + back_px / 2, (start.imag + end.imag) / 2)
    return _Pull(start, via, end, rng.uniform(16, 34) * px_per_mm, rng.normal(0.1, 0.2))


def _origins(pulls: list[_Pull], freedom: Floats, retreat_px: float) -> _Places:
    """Where each pixel's tissue lay at rest. `freedom` is 0 on bone, and 1 away from it."""
    height, width = freedom.shape
    pixels = np.dstack(np.meshgrid(np.arange(width), np.arange(height))).astype(np.float32)
    coarse_size = (width // _GRID_STEP_PX, height // _GRID_STEP_PX)
    grid = cv2.resize(pixels, coarse_size).view(np.complex64)[..., 0]
    places = grid - np.complex64(1j * retreat_px)
    for step in range(_STEPS, 0, -1):
        total_move = np.zeros_like(places)
        total_hold = np.zeros(places.shape, np.float32)
        for pull in pulls:
            moves, hold = pull.step_back(places, step / _STEPS)
            total_move += moves * hold
            total_hold += hold
        free = _sampled(freedom, places, cv2.INTER_LINEAR)
        places = places + free * total_move / np.maximum(total_hold, 1)
    shifts = (places - grid)[..., None].view(np.float32)
    origins = pixels + cv2.resize(shifts, (width, height), interpolation=cv2.INTER_LINEAR)
    return origins.view(np.complex64)[..., 0]


def _sampled(image: Floats, places: _Places, interpolation: int) -> Floats:
    where = places[..., None].view(np.float32)
    return np.asarray(cv2.remap(image, where, None, interpolation, borderMode=cv2.BORDER_REFLECT))


def _painted(picture: Picture) -> Pixels:
    labels = np.zeros_like(picture.frame)
    for label, shape in enumerate(picture.shapes.values(), 1):
        fill(labels, shape.trace(), label)
    return labels


def _fan(frame: Pixels, labels: Pixels) -> Pixels:
    """1 where the probe sees. Fluid is as black as the screen, so outlined organs count too."""
    is_lit = (cv2.blur(frame, (3, 3)) > _BRIGHTEST_BLACK) | (labels > 0)
    seen = np.asarray(cv2.morphologyEx(is_lit.astype(np.uint8), cv2.MORPH_OPEN, _SPECK))
    if not seen.any():
        return np.ones_like(frame)
    edges, _ = cv2.findContours(seen, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    fan = np.zeros_like(frame)
    cv2.fillConvexPoly(fan, cv2.convexHull(max(edges, key=cv2.contourArea)), 1)
    # The probe's face is hollow.
    face_rows = round(_FACE_DEPTH_SHARE * len(frame))
    fan[:face_rows][seen[:face_rows] == 0] = 0
    return fan


def _beyond_fan(
    frame: Pixels, labels: Pixels, fan: Pixels, pubis_label: int
) -> tuple[Floats, Pixels]:
    """Greys and labels with soft tissue all around the fan, which is mirrored in its edge."""
    inner = cv2.erode(fan, _SPECK, borderValue=0)
    _, nearest = cv2.distanceTransformWithLabels(
        1 - inner, cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    edge = np.argwhere(inner)[nearest.astype(int) - 1]
    mirrored = 2 * edge - np.moveaxis(np.indices(frame.shape), 0, -1)
    rows, columns = np.moveaxis(np.clip(mirrored, 0, np.subtract(frame.shape, 1)), -1, 0)
    greys = frame[rows, columns].astype(np.float32)
    is_false_bone = (labels[rows, columns] == pubis_label) & (labels != pubis_label) & (inner == 0)
    greys[is_false_bone] = np.median(frame[labels > 0])
    greys = np.where(inner, greys, cv2.blur(greys, (5, 3)))
    extended = labels[edge[..., 0], edge[..., 1]]
    extended[extended == pubis_label] = 0
    return greys, np.where(labels > 0, labels, extended)


def _with_grain(greys: Floats, rng: Generator) -> Floats:
    """Fresh speckle, as the old has been stretched with the tissue."""
    across, down = np.divide(greys.shape[::-1], _GRAIN_PX).astype(int).tolist()
    grain = smooth_noise(rng, greys.shape, (across, down))
    return np.asarray(greys * (1 + rng.uniform(0, _GRAIN_SPREAD) * grain))


def _moved_outlines(names: list[str], labels: Pixels, origins: _Places, fan: Pixels) -> Drawing:
    """Each organ's largest piece within the fan."""
    shapes: dict[str, Shape] = {}
    for label, name in enumerate(names, 1):
        inside = _sampled((labels == label).astype(np.float32), origins, cv2.INTER_LINEAR)
        curves = closed_contours(inside * fan - 0.5)
        if not curves:
            continue
        points = curves[0]
        if len(points) > _THINNED_FROM_POINTS:
            points = points[::2]
        shapes[name] = Outline.of(points)
    return shapes
