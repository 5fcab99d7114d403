"""Positions, angles and areas on one frame; their change from rest to Valsalva; and the cut-offs."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from obgyn.cases.case import Case
from obgyn.errors import ScaleError
from obgyn.geometry.curves import crosses_itself
from obgyn.geometry.shapes import Drawing, Floats, Outline, within
from obgyn.tasks.lengths import CROSSED, OFF_THE_PICTURE
from obgyn.tasks.pelvic_floor.landmarks import landmarks, to_body
from obgyn.tasks.pelvic_floor.parts import ORGANS, ORIGIN, REFERENCE_LINE
from obgyn.tasks.task import Measurement

HEIGHTS = {
    "bladder_neck_height": "bladder neck",
    "bladder_height": "lowest bladder",
    "cervix_height": "cervix",
    "ampulla_height": "ampulla",
}
_DISTANCES = {"pubis_to_fundus": "fundus", "hiatal_ap_diameter": "puborectalis"}
CHANGES = {
    "bladder_neck_descent": ("bladder_neck_height", -1),
    "urethral_rotation": ("urethral_inclination", 1),
    "pubis_to_fundus_change": ("pubis_to_fundus", -1),
}
_MOST_FRAMES_COMPARED = 101
_SECONDARY = "not checked against the primary text"


@dataclass(frozen=True)
class _CutOff:
    passed: Callable[[float], bool]
    finding: str


_CUT_OFFS = {
    "bladder_neck_descent": _CutOff(
        lambda mm: mm >= 25, "Bladder neck descent of 25 mm or more (Naranjo-Ortiz 2016)."
    ),
    "urethral_rotation": _CutOff(
        lambda degrees: degrees >= 45,
        f"Urethral rotation of 45° or more (Chantarasorn and Dietz 2012, {_SECONDARY}).",
    ),
    "pubis_to_fundus_change": _CutOff(
        lambda mm: mm >= 15, "Pubis-to-fundus distance shortens by 15 mm or more (García-Mejido)."
    ),
    "retrovesical_angle_valsalva": _CutOff(
        lambda degrees: degrees >= 140,
        f"Retrovesical angle of 140° or more (Chantarasorn and Dietz 2012, {_SECONDARY}).",
    ),
    "bladder_height_valsalva": _CutOff(
        lambda mm: mm <= -10,
        f"Bladder 10 mm or more below the symphysis (Dietz and Lekskulchai 2007, {_SECONDARY}).",
    ),
    "cervix_height_valsalva": _CutOff(
        lambda mm: mm <= 15, "Cervix 15 mm above the symphysis or lower (Shek and Dietz 2015)."
    ),
    "ampulla_height_valsalva": _CutOff(
        lambda mm: mm <= -15,
        f"Ampulla 15 mm or more below the symphysis (Dietz and Lekskulchai 2007, {_SECONDARY}).",
    ),
    "hiatal_ap_diameter_valsalva": _CutOff(
        lambda mm: mm >= 60, "Hiatal AP diameter of 60 mm or more (Pineda 2013)."
    ),
}


def on_frame(case: Case, frame: int, areas: bool = True) -> dict[str, Measurement]:
    """Heights are above the reference line: positive is cranial."""
    drawing = case.drawing(frame)
    if not drawing:
        return {}
    body = np.array(to_body(case, frame))
    try:
        scale = case.calibration.scale_for(
            np.array([shape.points[0] for shape in drawing.values()]), frame
        )
    except ScaleError as error:
        return {
            "bladder_neck_height": Measurement(
                "bladder_neck_height", None, "", str(error), frame=frame
            )
        }
    placed = landmarks(case, frame)
    marks = {name: shape.array * np.copysign(scale.pixel, body) for name, shape in placed.items()}
    points = {name: each[0] for name, each in marks.items()}
    posterior = _unit(marks[REFERENCE_LINE]) if REFERENCE_LINE in marks else np.array([1.0, 0.0])
    cranial = np.array([-posterior[1], posterior[0]])
    found: dict[str, tuple[float, str]] = {}
    if ORIGIN in points:
        found |= {
            n: (float((points[m] - points[ORIGIN]) @ cranial), scale.unit)
            for n, m in HEIGHTS.items()
            if m in points
        }
        found |= {
            n: (math.dist(points[m], points[ORIGIN]), scale.unit)
            for n, m in _DISTANCES.items()
            if m in points
        }
    if "bladder neck" in points and "proximal urethra" in points:
        urethra = points["bladder neck"] - points["proximal urethra"]
        found["urethral_inclination"] = (_turn(urethra, cranial), "deg")
        if "trigone" in points:
            found["retrovesical_angle"] = (
                _turn(-urethra, points["trigone"] - points["bladder neck"]) % 360,
                "deg",
            )
    if "anal axis" in marks and "rectal wall" in marks:
        found["anorectal_angle"] = (
            abs(_turn(-_unit(marks["anal axis"]), _unit(marks["rectal wall"]))),
            "deg",
        )
    unusable = _off_the_picture(case, placed)
    for organ in ORGANS if areas else ():
        if isinstance(outline := drawing.get(organ), Outline):
            found[f"{organ.replace(' ', '_')}_area"] = (outline.area(scale.pixel), f"{scale.unit}2")
            unusable |= (
                {organ: CROSSED}
                if crosses_itself(outline.array[:: len(outline.points) // 200 + 1])
                else {}
            )

    def measured(name: str, value: float, unit: str) -> Measurement:
        for shape in unusable.keys() & shapes_of(name) if unusable else ():
            return Measurement(name, None, "", unusable[shape], frame=frame)
        note = "" if unit == "deg" else scale.note
        return Measurement(name, value, unit, note, frame=frame, decimals=int(unit == scale.unit))

    return {
        name: measured(name, value, unit)
        for name, (value, unit) in found.items()
        if math.isfinite(value)
    }


def _off_the_picture(case: Case, placed: Drawing) -> dict[str, str]:
    """A landmark that follows an outline may lie just past the edge."""
    names = [name for name in placed if name != REFERENCE_LINE]
    points = np.reshape([placed[name].points[-1] for name in names], (-1, 2))
    inside = within(points, case.source.box, 0.03 * min(case.source.size))
    off = [name for name, is_inside in zip(names, inside, strict=True) if not is_inside]
    return dict.fromkeys(off + [REFERENCE_LINE] * (ORIGIN in off), OFF_THE_PICTURE)


def shapes_of(name: str) -> tuple[str, ...]:
    name = (
        CHANGES[name][0]
        if name in CHANGES
        else name.removesuffix("_rest").removesuffix("_valsalva")
    )
    if name in HEIGHTS or name in _DISTANCES:
        return (HEIGHTS[name], REFERENCE_LINE) if name in HEIGHTS else (_DISTANCES[name], ORIGIN)
    return {
        "urethral_inclination": ("bladder neck", "proximal urethra"),
        "retrovesical_angle": ("proximal urethra", "bladder neck", "trigone"),
        "anorectal_angle": ("anal axis", "rectal wall"),
    }.get(name, (name.removesuffix("_area").replace("_", " "),))


def _unit(line: Floats) -> Floats:
    return np.asarray((line[1] - line[0]) / (math.dist(*line) or 1))


def _turn(start: Floats, end: Floats) -> float:
    """Degrees from one direction to another, positive from posterior toward cranial. NaN if one has no length."""
    if not (start.any() and end.any()):
        return math.nan
    return math.degrees(math.atan2(start[0] * end[1] - start[1] * end[0], start @ end))


def manoeuvre(case: Case, rest: int, peak: int) -> list[Measurement]:
    before, after = on_frame(case, rest), on_frame(case, peak)
    found = []
    for name, (of, sign) in CHANGES.items():
        start, end = before.get(of), after.get(of)
        if (
            start
            and end
            and start.value is not None
            and end.value is not None
            and start.unit == end.unit
        ):
            change = sign * (end.value - start.value)
            change = (change + 180) % 360 - 180 if end.unit == "deg" else change
            found.append(
                replace(
                    end,
                    name=name,
                    value=change,
                    note=f"From frame {rest} to frame {peak}. {end.note}".strip(),
                )
            )
    for name in dict.fromkeys([*before, *after]):
        found += [
            replace(at[name], name=f"{name}_{when}")
            for when, at in (("rest", before), ("valsalva", after))
            if name in at
        ]
    unplaced = () if trigone_is_checked(case, peak) else ("retrovesical_angle_valsalva",)
    return [each if each.name in unplaced else _with_finding(each) for each in found]


def trigone_is_checked(case: Case, frame: int) -> bool:
    """From the model's outlines, the retrovesical angle errs by more than normal lies from its cut-off."""
    return case.proposal is None or bool(
        {"trigone", "bladder"} & set(case.key_frames.get(frame, ()))
    )


def _with_finding(measurement: Measurement) -> Measurement:
    cut_off, value = _CUT_OFFS.get(measurement.name), measurement.value
    if cut_off and value is not None and measurement.unit != "px" and cut_off.passed(value):
        return replace(measurement, finding=cut_off.finding)
    return measurement


def rest_and_peak(case: Case) -> dict[str, int]:
    """Valsalva is where the bladder neck is lowest. Rest is how the clip starts, unless it starts in Valsalva.

    The highest position is no better guess at rest: it may be a squeeze.
    """
    sampled = sorted(case.shapes)[:: len(case.shapes) // _MOST_FRAMES_COMPARED + 1]
    needed = {
        n: {name: shape for name, shape in case.shapes[n].items() if name not in ORGANS[3:]}
        for n in case.shapes
    }
    front = replace(case, shapes=needed)
    heights = {
        frame: height.value
        for frame in sampled
        if (height := on_frame(front, frame, areas=False).get("bladder_neck_height"))
        and height.value is not None
    }
    if len(heights) < 2:
        return {}
    frames, raw = list(heights), np.array(list(heights.values()))
    half = min(2, len(raw) // 12)
    level = np.median(
        np.lib.stride_tricks.sliding_window_view(np.pad(raw, half, "edge"), 2 * half + 1), axis=1
    )
    opening = float(np.median(level[: max(1, len(level) // 10)]))
    if opening > level.min() + 0.4 * np.ptp(level):
        rest = int(np.argmin(np.abs(raw[: max(1, len(raw) // 10)] - opening)))
    else:
        rest = int(level.argmax())
    # Of the frames on the plateau, the one that is typical of it rather than the noisiest.
    peak = int(np.argmin(np.abs(raw - level.min()) + np.abs(level - level.min())))
    return {"rest_frame": frames[rest], "peak_frame": frames[peak if peak != rest else -1]}
