"""Reasons to distrust a value. Each is worked out from the case, and lasts as long as its cause.

No sonographer's outlines of the 778 `train` frames pass a limit of anatomy that is set here.
"""

from __future__ import annotations

import math
from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from obgyn.cases.case import Case
from obgyn.geometry.curves import resampled
from obgyn.geometry.shapes import SQUARE, Floats, Outline
from obgyn.messages import Message, as_message, joined
from obgyn.results.findings import Note, Phase, Side
from obgyn.results.result import Result
from obgyn.results.units import Unit
from obgyn.tasks.pelvic_floor.key_frames import follows_tissue
from obgyn.tasks.pelvic_floor.landmarks import landmarks, line_tilt, own_frames, to_nominal_mm
from obgyn.tasks.pelvic_floor.manoeuvre import NeckCurve, is_fixed, phase_frame
from obgyn.tasks.pelvic_floor.parts import (
    NECK,
    ORGANS,
    ORIGIN,
    REFERENCE_LINE,
    TRACKED_LANDMARKS,
    PelvicFloorOptions,
)
from obgyn.tasks.pelvic_floor.quantities import AMPULLA_HEIGHT

_MOST_NECK_GAP_MM = 6
"""From the bladder neck to the bladder's outline. Theirs reach 3.8 mm."""
_MOST_BLADDER_ABOVE_NECK_MM = 4
"""Theirs reach 0.6 mm."""
_MOST_BLADDER_BEFORE_PUBIS_MM = 8
"""Of the bladder's hindmost point, in front of the symphysis. Theirs reach 7.5 mm."""
_LEAST_NECK_AT_REST_MM = 5
"""Above the symphysis. Theirs are at least 9.6 mm."""
_LEAST_PUBIS_SHARE = 2 / 3
"""Of its area on the other measured frame."""
_GAP_POINTS = 200

_MOST_TILT_DEG = 14
"""The search for the pubis turns it by 18° at most."""
_NOTED_TILT_DEG = 3
_HIGHER_THAN_REST_MM = 6
"""Far more than tracking drifts by."""
_FEWEST_FRAMES_OF_A_CURVE = 6
_LONGEST_GAP_FRAMES = 4
"""The probe may lose contact for a moment."""
_EDGE_MM = 5
"""The face of a curved probe is about so deep."""
_CHANGE_ERROR_MM = 4
_POSITION_ERROR_MM = 6
"""About twice the mean error of an unchecked descent, and of a height, on `train` warps."""
_ROTATION_ERROR_DEG = 15
"""About as much as an unchecked rotation reads too small, on warps."""

_OF_THE_PUBIS = (ORIGIN, REFERENCE_LINE)
_OF_THE_BLADDER = (NECK, "lowest bladder", "trigone", "bladder")
_ORGAN_OF: dict[str, str] = {
    NECK: "urethra",
    "lowest bladder": "bladder",
    "cervix": "uterus",
    "fundus": "uterus",
    "ampulla": "rectum",
    "puborectalis": "levator ani",
}
_OF_MOTION = tuple(_ORGAN_OF)

_DETACHED = Message("The bladder is detached from the urethra: correct one of them.")
_ABOVE_NECK = Message("The bladder's lowest point lies above its neck: correct one of them.")
_IN_SHADOW = Message("The bladder lies in the shadow of the pubis, and may be that shadow.")
_PUBIS_CHANGES = Message(
    "The pubis differs in size by a third or more between rest and Valsalva: correct it."
)
_UNTRACKED = Message(
    "An earlier release proposed this, and it read large descents at half their size or less. "
    "Segment again."
)
_NECK_LOST = Message(
    "The bladder neck could not be followed from rest to Valsalva: place or confirm it on both."
)
_PUBIS_LOST = Message(
    "The symphysis could not be followed from rest to Valsalva: place or confirm it on both."
)
_FRAMES_UNMEASURED = Message(
    "The bladder neck or the symphysis was lost on some frames, where it may lie lower still. "
    "Place both on the frame of the greatest strain, and use that frame."
)
_MODEL_DISAGREES = Message(
    "On Valsalva the model sees the bladder neck elsewhere than tracking does: "
    "correct or confirm it there."
)
_NO_REST = Message(
    "The clip may not show rest, so the descent may be too small: choose the frame of rest."
)
_HIGHER_ELSEWHERE = Message(
    "The bladder neck lies higher on other frames. Unless that is a squeeze, choose rest there."
)
_TILTED = Message(
    "The probe tilts too far to be allowed for: set the reference line at rest and on Valsalva."
)
_ORGANS_LOST = Message(
    "The organs could not be followed from rest to Valsalva: correct or confirm them there."
)
_INTERPOLATED = Message(
    "Linear interpolation doesn't follow the tissue: correct or confirm the outlines on Valsalva."
)
_SAME_FRAME = Message(
    "Rest and Valsalva are the same frame, so nothing gets a finding: choose another for one."
)
_ROUGH_AMPULLA = Message("For the ampulla's height, correct or confirm the rectum on Valsalva.")


@dataclass(frozen=True)
class Concern:
    """A note for each value that is read from any of some shapes."""

    note: Note
    shapes: Collection[str]
    frame: int | None = None
    """If given, only where they are read on this frame."""

    def concerns(self, result: Result) -> bool:
        """Whether it is about a result."""
        for frame, shape in result.places:
            if shape in self.shapes and self.frame in (None, frame):
                return True
        return False


def _doubt(text: str, shapes: Collection[str], frame: int | None = None) -> Concern:
    return Concern(Note(text, is_doubt=True), shapes, frame)


def attached(results: list[Result], concerns: list[Concern]) -> list[Result]:
    """The results, each with the notes that concern it."""
    noted = []
    for result in results:
        notes = [concern.note for concern in concerns if concern.concerns(result)]
        if notes:
            result = replace(result, notes=tuple(dict.fromkeys([*notes, *result.notes])))
        noted.append(result)
    return noted


def of_case(case: Case) -> list[str]:
    """What the model doubted of the picture, and the organs that the measured frames lack."""
    if case.proposal is None:
        return []
    return [*case.proposal.doubts, *not_found(case), *_out_of_sight(case)]


def not_found(case: Case) -> list[str]:
    """Which organs the model didn't find at rest, and the user hasn't drawn."""
    at_rest = case.drawing(phase_frame(case, Phase.REST))
    missing = [organ for organ in _wanted_organs(case) if organ not in at_rest]
    if not missing:
        return []
    return [Message("Not found: {organs}.", organs=joined(missing, ", "))]


def _out_of_sight(case: Case) -> list[str]:
    at_rest = case.drawing(phase_frame(case, Phase.REST))
    on_valsalva = case.drawing(phase_frame(case, Phase.VALSALVA))
    wanted = _wanted_organs(case)
    gone = [organ for organ in wanted if organ in at_rest and organ not in on_valsalva]
    if not gone:
        return []
    return [Message("Out of sight on Valsalva: {organs}.", organs=joined(gone, ", "))]


def _wanted_organs(case: Case) -> list[str]:
    if case.proposal is None:
        return []
    wanted = [organ for organ in ORGANS if not _was_removed(case, organ)]
    if own_frames(case, ORIGIN) and "pubis" in wanted:
        wanted.remove("pubis")
    return wanted


def _was_removed(case: Case, organ: str) -> bool:
    is_touched = any(organ in names for names in case.key_frames.values())
    return is_touched and not own_frames(case, organ)


def of_anatomy(case: Case, frame: int) -> list[Concern]:
    """What no pelvis looks like, on one frame."""
    shapes = {**case.drawing(frame), **landmarks(case, frame)}
    to_mm = np.array(to_nominal_mm(case, frame))
    marks = {name: shape.array * to_mm for name, shape in shapes.items()}
    bladder = marks.get("bladder")
    impossible = []
    if bladder is not None and NECK in marks:
        gap_mm = _gap_mm(bladder, marks[NECK][0])
        if gap_mm > _MOST_NECK_GAP_MM:
            impossible.append(_DETACHED)
    if "lowest bladder" in marks and NECK in marks:
        above_neck_mm = marks["lowest bladder"][0, 1] - marks[NECK][0, 1]
        if above_neck_mm > _MOST_BLADDER_ABOVE_NECK_MM:
            impossible.append(_ABOVE_NECK)
    if bladder is not None and ORIGIN in marks:
        in_front_mm = marks[ORIGIN][0, 0] - bladder[:, 0].max()
        if in_front_mm > _MOST_BLADDER_BEFORE_PUBIS_MM:
            impossible.append(_IN_SHADOW)
    return [_doubt(text, _OF_THE_BLADDER, frame) for text in impossible]


def _gap_mm(outline: Floats, point: Floats) -> float:
    return float(np.hypot(*(resampled(outline, _GAP_POINTS) - point).T).min())


def of_single_frame(case: Case, frame: int) -> list[Concern]:
    """All that concerns the values of a still, or of a clip of which one frame is measured."""
    concerns = of_anatomy(case, frame)
    if len(case.shapes) > 1 and (is_fixed(case, Phase.REST) or is_fixed(case, Phase.VALSALVA)):
        concerns.append(_doubt(_SAME_FRAME, _OF_MOTION))
    return concerns


def of_manoeuvre(case: Case, curve: NeckCurve | None) -> list[Concern]:
    """All that concerns the values of rest and Valsalva."""
    rest = phase_frame(case, Phase.REST)
    peak = phase_frame(case, Phase.VALSALVA)
    concerns = [*of_anatomy(case, rest), *of_anatomy(case, peak), *_of_pubis(case, rest, peak)]
    if case.proposal or case.key_frames:
        concerns += _of_tracking(case, rest, peak, curve)
    if not follows_tissue(case):
        concerns.append(_doubt(_INTERPOLATED, _redrawn(case, peak), peak))
    if curve and not is_fixed(case, Phase.REST):
        concerns += _of_rest(case, curve, rest)
    if case.is_decided:
        # Approval ends the case's own doubts, but an organ may have left the fan by prolapsing.
        unmeasured = _ORGAN_OF.keys() - landmarks(case, peak).keys()
        concerns += (_doubt(text, unmeasured, rest) for text in _out_of_sight(case))
    return concerns


def _of_pubis(case: Case, rest: int, peak: int) -> list[Concern]:
    concerns = []
    areas = []
    for frame in (rest, peak):
        pubis = case.drawing(frame).get("pubis")
        if isinstance(pubis, Outline):
            areas.append(pubis.area(SQUARE))
    is_placed = case.is_users_own(rest, ORIGIN) and case.is_users_own(peak, ORIGIN)
    if areas and min(areas) <= _LEAST_PUBIS_SHARE * max(areas) and not is_placed:
        concerns.append(_doubt(_PUBIS_CHANGES, (*_OF_THE_PUBIS, "pubis")))

    tilt_deg = abs(math.degrees(line_tilt(case, peak) - line_tilt(case, rest)))
    if tilt_deg >= _MOST_TILT_DEG and not case.is_users_own(peak, REFERENCE_LINE):
        concerns.append(_doubt(_TILTED, [REFERENCE_LINE], peak))
    elif tilt_deg >= _NOTED_TILT_DEG:
        tilted = Message("The probe tilts by {tilt:.0f}°, which is allowed for.", tilt=tilt_deg)
        concerns.append(Concern(Note(tilted), [REFERENCE_LINE], peak))
    return concerns


def _of_tracking(case: Case, rest: int, peak: int, curve: NeckCurve | None) -> list[Concern]:
    proposed = PelvicFloorOptions.of(case.proposal.options) if case.proposal else None
    has_neck = _was_followed(case, rest, NECK) and _was_followed(case, peak, NECK)
    has_origin = _was_followed(case, rest, ORIGIN) and _was_followed(case, peak, ORIGIN)
    if proposed and not proposed.is_tracked:
        return [_doubt(_UNTRACKED, _unchecked(case, peak), peak)]

    concerns = []
    if not has_neck:
        concerns.append(_doubt(_NECK_LOST, _OF_MOTION, peak))
    elif _model_lost_the_neck(case, rest, peak):
        extremes = set(_unchecked(case, peak)) - TRACKED_LANDMARKS.keys()
        concerns.append(_doubt(_ORGANS_LOST, extremes, peak))
    if not has_origin:
        concerns.append(_doubt(_PUBIS_LOST, _OF_THE_PUBIS, peak))
    if proposed and proposed.model_disagrees and not _is_vouched_for(case, peak, NECK):
        concerns.append(_doubt(_MODEL_DISAGREES, _OF_THE_BLADDER, peak))
    if curve and not is_fixed(case, Phase.VALSALVA) and _may_miss_the_peak(case, curve):
        concerns.append(_doubt(_FRAMES_UNMEASURED, [NECK], peak))
    for landmark in ("proximal urethra", "cervix"):
        if has_neck and not _was_followed(case, peak, landmark):
            lost = Message(
                "The {landmark} could not be followed: place or confirm it on Valsalva.",
                landmark=as_message(landmark),
            )
            concerns.append(_doubt(lost, [landmark], peak))
    if proposed and proposed.probe_row is not None:
        for landmark in _at_the_edge(case, peak, proposed.probe_row):
            at_the_edge = Message(
                "The {organ} reaches the edge of the picture, and may lie lower than measured.",
                organ=as_message(_ORGAN_OF[landmark]),
            )
            concerns.append(_doubt(at_the_edge, [landmark], peak))
    return concerns


def _unchecked(case: Case, frame: int) -> list[str]:
    """The landmarks that are read from an outline as the model left it on a frame.

    Confirming another frame changes no outline here, whereas a correction is carried.
    """
    drawing = case.drawing(frame)
    proposed = case.proposal.shapes.get(frame, {}) if case.proposal else {}
    unchecked = []
    for landmark, organ in _ORGAN_OF.items():
        is_as_proposed = drawing.get(organ) == proposed.get(organ)
        if is_as_proposed and landmark not in drawing and not case.is_users_own(frame, organ):
            unchecked.append(landmark)
    return unchecked


def _redrawn(case: Case, frame: int) -> list[str]:
    """The landmarks that are read from an outline which was carried to a frame from another."""
    if frame in own_frames(case, *ORGANS):
        return []
    unchanged = _unchecked(case, frame)
    redrawn = []
    for landmark, organ in _ORGAN_OF.items():
        is_from_outline = landmark not in case.drawing(frame)
        if own_frames(case, organ) and is_from_outline and landmark not in unchanged:
            redrawn.append(landmark)
    return redrawn


def _model_lost_the_neck(case: Case, rest: int, peak: int) -> bool:
    proposed = case.proposal.shapes if case.proposal else {}
    return NECK in proposed.get(rest, {}) and NECK not in proposed.get(peak, {})


def _at_the_edge(case: Case, frame: int, probe_row: float) -> list[str]:
    """The organs' lowest points that have reached the probe, and that the user hasn't placed."""
    _, down = to_nominal_mm(case, frame)
    found = []
    for name, shape in landmarks(case, frame).items():
        is_lowest = name in ("lowest bladder", "ampulla") and not case.is_users_own(frame, name)
        if is_lowest and (shape.points[0][1] - probe_row) * down < _EDGE_MM:
            found.append(name)
    return found


def _is_vouched_for(case: Case, frame: int, landmark: str) -> bool:
    organ = TRACKED_LANDMARKS[landmark]
    return case.is_users_own(frame, landmark) or case.is_users_own(frame, organ)


def _was_followed(case: Case, frame: int, landmark: str) -> bool:
    return landmark in case.drawing(frame) or _is_vouched_for(case, frame, landmark)


def _may_miss_the_peak(case: Case, curve: NeckCurve) -> bool:
    """Whether the curve stops, or has a long gap, right beside its lowest part."""
    frames = np.array([-1, *curve.frames, case.source.frames])
    usual_step = np.median(np.diff(curve.frames))
    is_long_gap = np.diff(frames) > max(2 * usual_step, _LONGEST_GAP_FRAMES)
    is_beside_gap = is_long_gap[:-1] | is_long_gap[1:]
    is_lowest = curve.levels_mm <= curve.levels_mm.min() + _CHANGE_ERROR_MM
    return bool((is_beside_gap & is_lowest).any())


def _of_rest(case: Case, curve: NeckCurve, rest: int) -> list[Concern]:
    is_curve = len(curve.frames) >= _FEWEST_FRAMES_OF_A_CURVE
    is_low = ORIGIN in landmarks(case, rest) and curve.height_mm(rest) < _LEAST_NECK_AT_REST_MM
    if is_low or (is_curve and curve.is_at_moving_end(rest)):
        return [_doubt(_NO_REST, [NECK], rest)]
    if curve.levels_mm.max() - curve.height_mm(rest) > _HIGHER_THAN_REST_MM:
        return [_doubt(_HIGHER_ELSEWHERE, [NECK], rest)]
    return []


def with_doubt_if_borderline(case: Case, result: Result) -> Result:
    """A value that just misses its cut-off is doubted, until its landmark has been seen to."""
    cut_off = result.quantity.cut_off
    is_rotation = result.unit is Unit.DEGREE and result.quantity.change_of is not None
    value = result.number if is_rotation else result.mm
    if cut_off is None or value is None or result.phase is not cut_off.phase:
        return result
    margin = _CHANGE_ERROR_MM if result.quantity.change_of else _POSITION_ERROR_MM
    if is_rotation:
        margin = _ROTATION_ERROR_DEG
    if cut_off.side is Side.AT_MOST:
        margin = -margin
    if cut_off.is_passed_by(value) or not cut_off.is_passed_by(value + margin):
        return result
    peak = phase_frame(case, Phase.VALSALVA)
    touched = case.key_frames.get(peak, ())
    quantity = result.quantity.change_of or result.quantity
    landmark = quantity.shapes[0]
    if case.proposal is None or landmark not in _ORGAN_OF:
        return result
    if landmark in touched or _ORGAN_OF[landmark] in touched:
        return result
    close = Message(
        "{title} is within its error of the cut-off: correct or confirm its landmarks on Valsalva.",
        title=result.quantity.title,
    )
    return replace(result, notes=(Note(close, is_doubt=True), *result.notes))


def is_ampulla_unchecked(case: Case) -> bool:
    """Whether only tracking says how low the rectum comes, which it reads at about half."""
    if case.proposal is None or not PelvicFloorOptions.of(case.proposal.options).is_tracked:
        return False
    peak = phase_frame(case, Phase.VALSALVA)
    if peak == phase_frame(case, Phase.REST):
        return False
    return not (case.is_users_own(peak, "ampulla") or case.is_users_own(peak, "rectum"))


def without_unchecked_ampulla(case: Case, result: Result) -> Result:
    """On Valsalva it has no value until it has been seen to, unless it is past its cut-off."""
    is_ampulla = result.quantity is AMPULLA_HEIGHT and result.phase is Phase.VALSALVA
    if not is_ampulla or result.against_cut_off().findings or not is_ampulla_unchecked(case):
        return result
    missing = Result.missing(AMPULLA_HEIGHT, _ROUGH_AMPULLA, result.frame)
    return replace(missing, phase=result.phase)
