"""The bladder neck's curve through a clip: its strains, and the frames of rest and Valsalva.

Unless it says otherwise, each constant here was chosen by hand.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from obgyn.cases.case import Case
from obgyn.geometry.shapes import XY, Floats
from obgyn.results.findings import Phase
from obgyn.tasks.pelvic_floor.landmarks import landmarks, line_tilt, own_frames, to_nominal_mm
from obgyn.tasks.pelvic_floor.parts import NECK, ORIGIN, TRACKED_LANDMARKS, PelvicFloorOptions

_MOST_FRAMES_COMPARED = 200
"""A longer clip is sampled: a strain lasts seconds."""
_MOST_SMOOTHING_FRAMES = 2
"""On each side, for the running median of the heights."""
_FRAMES_FOR_SMOOTHING = 12
"""Each frame of that reach needs so many in the clip, so that a short clip keeps its peak."""
_END_PARTS = 16
"""The clip's opening and its close are each one part in so many of it."""
_STEADY_SHARE = 0.05
_STEADY_MM = 1.0
"""An end is steady if the neck moves by less than that share of its range, or than this."""
_STRAINING_BELOW = 0.4
"""An opening within this share of the way up from the lowest height is itself a strain."""
_AS_GOOD_WITHIN_MM = 2.0
"""A frame that the user has worked on is measured, unless another is better by more than this."""

_LEAST_STRAIN_MM = 3.0
_LEAST_STRAIN_SHARE = 0.3
"""A strain lowers the neck, and its release raises it, by that much and this share of its range."""
_ONSET_SHARE = 0.05
_RELEASE_SHARE = 0.8
"""A strain lasts from passing the first share of its depth to falling back under the other."""

_NOT_FOUND = -1
"""In place of the frame that was found, once the user has chosen her own."""


@dataclass(frozen=True)
class Strain:
    """One Valsalva manoeuvre."""

    first_frame: int
    last_frame: int
    lowest_mm: float


@dataclass(frozen=True)
class NeckCurve:
    """The bladder neck's height on some of a clip's frames, in about millimetres."""

    frames: list[int]
    heights_mm: Floats
    levels_mm: Floats
    """The heights without their noise."""

    @staticmethod
    def of(case: Case) -> NeckCurve | None:
        """None unless two frames have a bladder neck."""
        by_frame = _neck_heights_mm(case)
        if len(by_frame) < 2:
            return None
        heights_mm = np.array(list(by_frame.values()))
        return NeckCurve(list(by_frame), heights_mm, _running_median(heights_mm))

    @property
    def range_mm(self) -> float:
        """From the lowest level to the highest."""
        return float(np.ptp(self.levels_mm))

    def height_mm(self, frame: int) -> float:
        """On any frame."""
        return float(np.interp(frame, self.frames, self.heights_mm))

    def is_at_moving_end(self, frame: int) -> bool:
        """Whether a frame is at the clip's opening or close, and the neck isn't still there."""
        reach = self._end_frames
        most_mm = max(_STEADY_MM, _STEADY_SHARE * self.range_mm)
        levels = self.levels_mm
        if frame < self.frames[reach] and abs(levels[reach] - levels[0]) > most_mm:
            return True
        return frame > self.frames[-1 - reach] and abs(levels[-1 - reach] - levels[-1]) > most_mm

    def rest_frame(self) -> int:
        """How the clip starts, unless it starts in a strain. The highest may be a squeeze."""
        opening_mm = float(np.median(self.levels_mm[: self._end_frames]))
        is_low = opening_mm <= self.levels_mm.min() + _STRAINING_BELOW * self.range_mm
        is_highest = opening_mm >= self.levels_mm.max() - _STEADY_MM
        if not is_highest and (is_low or self.is_at_moving_end(self.frames[0])):
            return self._typical_of(self.levels_mm.max())
        offsets_mm = np.abs(self.heights_mm[: self._end_frames] - opening_mm)
        return self.frames[int(offsets_mm.argmin())]

    def peak_frame(self) -> int:
        """Where the neck is lowest, in the best of the strains."""
        return self._typical_of(self.levels_mm.min())

    def strains(self) -> list[Strain]:
        """In the clip's order."""
        depths_mm = np.maximum(self.height_mm(self.rest_frame()) - self.levels_mm, 0)
        least_mm = max(_LEAST_STRAIN_MM, _LEAST_STRAIN_SHARE * depths_mm.max())
        strains = []
        trough = peak = 0
        relaxed_mm = 0.0
        # The clip is taken to start and end at rest, so that a strain which it cuts off counts.
        for index, depth_mm in enumerate([*depths_mm, 0]):
            has_strained = depths_mm[peak] - relaxed_mm >= least_mm
            if has_strained and depths_mm[peak] - depth_mm >= least_mm:
                strains.append(self._strain(depths_mm[:index] - relaxed_mm, trough, peak))
                trough = peak = min(index, len(depths_mm) - 1)
                relaxed_mm = depth_mm
            elif depth_mm > depths_mm[peak]:
                peak = index
            elif not has_strained and depth_mm < relaxed_mm and index < len(depths_mm):
                trough = peak = index
                relaxed_mm = depth_mm
        return strains

    def _strain(self, depths_mm: Floats, trough: int, peak: int) -> Strain:
        is_relaxed = depths_mm[trough:peak] <= _ONSET_SHARE * depths_mm[peak]
        first = trough + max(np.flatnonzero(is_relaxed), default=0)
        last = np.flatnonzero(depths_mm >= _RELEASE_SHARE * depths_mm[peak])[-1]
        return Strain(self.frames[first], self.frames[last], float(self.levels_mm[peak]))

    @property
    def _end_frames(self) -> int:
        return max(1, len(self.frames) // _END_PARTS)

    def _typical_of(self, level_mm: float) -> int:
        """Of the frames on a plateau, the one that is typical of it rather than the noisiest."""
        offsets_mm = np.abs(self.heights_mm - level_mm) + np.abs(self.levels_mm - level_mm)
        return self.frames[int(offsets_mm.argmin())]


def times_s(case: Case) -> tuple[float, ...] | None:
    """Each frame's time: the file's own, or else by the frame rate that the user gave."""
    frame_rate = PelvicFloorOptions.of(case.options).frame_rate
    if case.source.times_s or not frame_rate or case.source.frames == 1:
        return case.source.times_s
    return tuple(frame / frame_rate for frame in range(case.source.frames))


def phase_frame(case: Case, phase: Phase) -> int:
    """The frame that is measured for a phase. Until one is chosen, the first that is outlined."""
    frame = _set_frame(PelvicFloorOptions.of(case.options), phase)
    if frame is None:
        frame = case.first_frame
    return min(max(frame, 0), case.source.frames - 1)


def is_fixed(case: Case, phase: Phase) -> bool:
    """Whether the user chose a phase's frame, so that no correction may change it."""
    options = PelvicFloorOptions.of(case.options)
    found = options.found_rest_frame if phase is Phase.REST else options.found_peak_frame
    if found is None and case.proposal:
        found = _set_frame(PelvicFloorOptions.of(case.proposal.options), phase)
    return _set_frame(options, phase) not in (None, found)


def with_phase_frame(case: Case, phase: Phase, frame: int) -> Case:
    """The case with the user's choice of frame for a phase."""
    return case.edited(options=with_fixed_frame(PelvicFloorOptions.of(case.options), phase, frame))


def with_fixed_frame(options: PelvicFloorOptions, phase: Phase, frame: int) -> PelvicFloorOptions:
    """Options with the user's choice of frame for a phase."""
    if phase is Phase.REST:
        return replace(options, rest_frame=frame, found_rest_frame=_NOT_FOUND)
    return replace(options, peak_frame=frame, found_peak_frame=_NOT_FOUND)


def with_phases_freed(case: Case) -> Case:
    """The case with rest and Valsalva found from its curve, whatever the user had chosen."""
    options = PelvicFloorOptions.of(case.options).updated(rest_and_peak(case))
    return case.with_inputs(options=options)


def with_phases_found(case: Case) -> Case:
    """The case with rest and Valsalva found from its curve, unless the user has fixed them."""
    options = PelvicFloorOptions.of(
        PelvicFloorOptions.of(case.options).updated(rest_and_peak(case))
    )
    for phase in Phase:
        if is_fixed(case, phase):
            options = with_fixed_frame(options, phase, phase_frame(case, phase))
    return replace(case, options=options)


def rest_and_peak(case: Case) -> PelvicFloorOptions:
    """Find the two frames. Neither is set unless two frames have a bladder neck."""
    curve = NeckCurve.of(case)
    if curve is None:
        return PelvicFloorOptions()
    rest = _worked_on_instead(case, curve, curve.rest_frame(), Phase.REST)
    peak = _worked_on_instead(case, curve, curve.peak_frame(), Phase.VALSALVA, other_than=rest)
    if peak == rest:
        peak = curve.frames[0] if rest == curve.frames[-1] else curve.frames[-1]
    return PelvicFloorOptions(
        rest_frame=rest, peak_frame=peak, found_rest_frame=rest, found_peak_frame=peak
    )


def trigone_is_checked(case: Case) -> bool:
    """Whether the retrovesical angle on Valsalva rests on the user's own work.

    From the model's outlines, it errs by more than normal lies from its cut-off.
    """
    touched = case.key_frames.get(phase_frame(case, Phase.VALSALVA), ())
    return case.proposal is None or "trigone" in touched or "bladder" in touched


def _set_frame(options: PelvicFloorOptions, phase: Phase) -> int | None:
    return options.rest_frame if phase is Phase.REST else options.peak_frame


def _worked_on_instead(
    case: Case, curve: NeckCurve, found: int, phase: Phase, other_than: int | None = None
) -> int:
    """A key frame that shows a phase as well as the frame that was found, or else that frame.

    The frame that is measured now comes first, so that a small correction doesn't move it.
    """
    current = _set_frame(PelvicFloorOptions.of(case.options), phase)
    keys = sorted(case.key_frames, key=lambda key: (key != current, curve.height_mm(key)))
    with_own_neck = own_frames(case, NECK, TRACKED_LANDMARKS[NECK])
    for key in keys:
        if key == other_than or key not in curve.frames:
            continue
        above_mm = curve.height_mm(key) - curve.height_mm(found)
        is_seen_lower = phase is Phase.VALSALVA and above_mm < 0 and key in with_own_neck
        is_other_end = phase is Phase.REST and key == phase_frame(case, Phase.VALSALVA) != current
        if is_seen_lower or (abs(above_mm) <= _AS_GOOD_WITHIN_MM and not is_other_end):
            return key
    return found


def _neck_heights_mm(case: Case) -> dict[int, float]:
    """Above the reference line. Where no frame has a symphysis, above the picture's edge."""
    step = len(case.shapes) // _MOST_FRAMES_COMPARED + 1
    sampled = {*sorted(case.shapes)[::step], *(case.key_frames.keys() & case.shapes.keys())}
    across, down = to_nominal_mm(case, case.first_frame)
    above_line = {}
    above_edge = {}
    for frame in sorted(sampled):
        neck = _landmark(case, frame, NECK)
        if neck is None:
            continue
        above_edge[frame] = neck[1] * down
        origin = _landmark(case, frame, ORIGIN)
        if origin:
            tilt = line_tilt(case, frame)
            posterior = (neck[0] - origin[0]) * across
            cranial = (neck[1] - origin[1]) * down
            above_line[frame] = cranial * math.cos(tilt) - posterior * math.sin(tilt)
    return above_line or above_edge


def _landmark(case: Case, frame: int, name: str) -> XY | None:
    """One tracked landmark, without working out the others unless it wasn't followed."""
    drawing = case.drawing(frame)
    if name not in drawing and TRACKED_LANDMARKS[name] in drawing:
        drawing = landmarks(case, frame)
    return drawing[name].points[0] if name in drawing else None


def _running_median(values: Floats) -> Floats:
    reach = min(_MOST_SMOOTHING_FRAMES, len(values) // _FRAMES_FOR_SMOOTHING)
    windows = sliding_window_view(np.pad(values, reach, "edge"), 2 * reach + 1)
    return np.asarray(np.median(windows, axis=1))
