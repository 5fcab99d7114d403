"""Lengths, volume and flexion from the points, and the sentence for a report."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from obgyn.cases.case import Case
from obgyn.geometry.shapes import XY, Floats
from obgyn.tasks.lengths import length
from obgyn.tasks.task import Measurement
from obgyn.tasks.uterus.parts import POINTS, THICKNESS, WIDTH
from obgyn.tasks.uterus.stance import Stance

SIZES = {
    "length": (POINTS[::2], "Straight from fundus to exocervix.", (15, 350)),
    "length_3pt": (POINTS, "From fundus to exocervix through the isthmus.", (15, 400)),
    "thickness": ((THICKNESS,), "Across the body, square to its axis.", (6, 250)),
    "width": ((WIDTH,), "Side to side, on the axial series.", (10, 300)),
}
"""Each one's shapes, its definition, and the sizes outside which the scale must be wrong."""
_STRAIGHT_DEG = 10
"""Within this the direction is noise. It is no clinical cut-off."""


def _points(case: Case, names: tuple[str, ...]) -> tuple[int, Floats] | None:
    for frame, drawing in case.shapes.items():
        if drawing.keys() >= set(names):
            return frame, np.vstack([drawing[name].array for name in names])
    return None


def _along(points: Floats) -> Callable[[XY], float]:
    return lambda pixel: float(np.linalg.norm(np.diff(points * pixel, axis=0), axis=1).sum())


def measure(case: Case) -> list[Measurement]:
    if case.details.get("observable") is False and not case.shapes:
        return [Measurement("length", None, "", "The uterus is not observable.")]
    found, planes = {}, Stance.by_plane(case)
    for name, (shapes, definition, plausible_mm) in SIZES.items():
        plane = "axial" if name == WIDTH else "sagittal"
        if placed := _points(case, shapes):
            found[name] = length(
                name, _along(placed[1]), placed[1], case, placed[0], plausible_mm, [definition]
            )
        else:
            why = (
                f"Place the {' and the '.join(shapes)}."
                if plane in planes
                else f"It needs the {plane} series."
            )
            found[name] = Measurement(name, None, "", f"No {name}: {why[0].lower()}{why[1:]}")
    return (
        [*found.values(), *_volumes(found), *(_flexion(case) if found["length_3pt"].value else ())]
        if case.shapes
        else []
    )


def _volumes(sizes: dict[str, Measurement]) -> list[Measurement]:
    """π/6 · L · W · AP (Kung and Chang 1996). Sources differ on the length, so both are given."""
    found = []
    for name, of in (("volume", "length"), ("volume_3pt", "length_3pt")):
        values = [
            sizes[each].value or 0 for each in (of, THICKNESS, WIDTH) if sizes[each].unit == "mm"
        ]
        if len(values) == 3:
            note = f"Ellipsoid, π/6 × {of} × thickness × width, cervix included."
            found.append(
                Measurement(name, math.pi / 6 * math.prod(values) / 1000, "mL", note, decimals=0)
            )
    return found or [
        Measurement("volume", None, "", "No volume: it needs all three sizes in millimetres.")
    ]


def _flexion(case: Case) -> list[Measurement]:
    if not (placed := _points(case, POINTS)):
        return []
    proposal = case.proposal
    if (
        proposal
        and proposal.details.get("has_cervix") is False
        and not set(POINTS[1:]) & set(case.key_frames.get(placed[0], ()))
    ):
        return [
            Measurement(
                "flexion",
                None,
                "",
                "No flexion: the cervix wasn't seen. Place the isthmus and exocervix.",
            )
        ]
    fundus, isthmus, exocervix = (Stance.of(case, placed[0]).upright(placed[1]) @ (1, 1j)).tolist()
    if isthmus in (fundus, exocervix):
        return []
    degrees = -math.degrees(np.angle((fundus - isthmus) / (isthmus - exocervix)))
    note = f"{direction(degrees).capitalize()}. The body's turn from the cervix's axis; forward is positive."
    return [Measurement("flexion", degrees, "deg", note, frame=placed[0], decimals=0)]


def direction(degrees: float) -> str:
    return (
        "straight"
        if abs(degrees) < _STRAIGHT_DEG
        else "anteflexed"
        if degrees > 0
        else "retroflexed"
    )


def sentence(case: Case) -> str:
    found = {
        each.name: replace(each, decimals=0) for each in measure(case) if each.value is not None
    }
    if case.state == "rejected" or case.is_blank:
        return ""
    words = {
        "length": "{} long",
        "length_3pt": "{} along its axis",
        "thickness": "{} thick",
        "width": "{} wide",
    }
    sizes = ", ".join(
        text.format(found[name].text()) for name, text in words.items() if name in found
    )
    parts = [
        f"The uterus is {sizes}"
        + ", cervix included." * ("length" in found)
        + "." * ("length" not in found)
    ]
    if not sizes:
        parts = [] if case.shapes else ["The uterus is not observable."]
    if "volume" in found:
        parts.append(f"Its ellipsoid volume is {found['volume'].text()}, from the straight length.")
    if flexion := found.get("flexion"):
        way = direction(flexion.value or 0)
        parts.append(
            f"It is {way}" + f" by {abs(flexion.value or 0):.0f}°" * (way != "straight") + "."
        )
    return " ".join(parts + ["(Not approved.)"] * (case.state != "approved" and bool(parts)))
