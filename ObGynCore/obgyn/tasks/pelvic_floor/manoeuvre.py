"""Which frames are rest and Valsalva, and what changes between them."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from obgyn.cases.case import Case
from obgyn.geometry.shapes import Floats
from obgyn.messages import Message
from obgyn.results.findings import Note, Phase
from obgyn.results.result import Result
from obgyn.results.units import Unit
from obgyn.tasks.pelvic_floor import quantities
from obgyn.tasks.pelvic_floor.measures import on_frame
from obgyn.tasks.pelvic_floor.parts import ORGANS, PelvicFloorOptions
from obgyn.tasks.pelvic_floor.quantities import Change

_MOST_FRAMES_COMPARED = 101
"""A longer clip is sampled: a strain lasts seconds."""
_FRONT_ORGANS = ("pubis", "urethra", "bladder")
"""The bladder neck's height needs no other."""
_MOST_SMOOTHING_FRAMES = 2
"""On each side, for the running median of the heights."""
_FRAMES_FOR_SMOOTHING = 12
"""Each frame of that reach needs so many in the clip, so that a short clip keeps its peak."""
_OPENING_PARTS = 10
"""The clip's opening is its first tenth."""
_STRAINING_BELOW = 0.4
"""An opening within this share of the way up from the lowest height is itself a strain."""


def phase_frame(case: Case, phase: Phase) -> int:
    """The frame that is measured for a phase. Until one is chosen, the first that is outlined."""
    options = PelvicFloorOptions.of(case.options)
    frame = options.rest_frame if phase is Phase.REST else options.peak_frame
    if frame is None:
        frame = case.first_frame
    return min(max(frame, 0), case.source.frames - 1)


def with_phase_frame(case: Case, phase: Phase, frame: int) -> Case:
    """The case with the user's choice of frame for a phase."""
    options = PelvicFloorOptions.of(case.options)
    if phase is Phase.REST:
        return case.edited(options=replace(options, rest_frame=frame))
    return case.edited(options=replace(options, peak_frame=frame))


def trigone_is_checked(case: Case) -> bool:
    """Whether the retrovesical angle on Valsalva rests on the user's own work.

    From the model's outlines, it errs by more than normal lies from its cut-off.
    """
    touched = case.key_frames.get(phase_frame(case, Phase.VALSALVA), ())
    return case.proposal is None or "trigone" in touched or "bladder" in touched


def read(case: Case) -> list[Result]:
    """The changes, then each value at rest and on Valsalva. One frame gives each value once."""
    rest_frame = phase_frame(case, Phase.REST)
    peak_frame = phase_frame(case, Phase.VALSALVA)
    on_valsalva = on_frame(case, peak_frame)
    if rest_frame == peak_frame:
        # These have no phase, and so no finding: one frame can't be known to show Valsalva.
        return list(on_valsalva.values())
    at_rest = on_frame(case, rest_frame)

    results = []
    for change in quantities.CHANGES:
        if change.of in at_rest and change.of in on_valsalva:
            results += _changed(change, at_rest[change.of], on_valsalva[change.of])
    for quantity in at_rest | on_valsalva:
        is_rough = quantity is quantities.RETROVESICAL_ANGLE and not trigone_is_checked(case)
        for phase, values in ((Phase.REST, at_rest), (Phase.VALSALVA, on_valsalva)):
            if quantity in values:
                results.append(replace(values[quantity], phase=phase, is_rough=is_rough))
    return results


def _changed(change: Change, start: Result, end: Result) -> list[Result]:
    if start.number is None or end.number is None or start.unit is not end.unit:
        return []
    difference = change.sign * (end.number - start.number)
    if end.unit is Unit.DEGREE:
        difference = (difference + 180) % 360 - 180
    frames = Message("From frame {rest} to frame {peak}.", rest=start.frame, peak=end.frame)
    result = replace(
        end,
        quantity=change.quantity,
        value=difference,
        notes=(Note(frames), *end.notes),
        places=start.places + end.places,
    )
    return [result]


def rest_and_peak(case: Case) -> PelvicFloorOptions:
    """Propose the two frames. Neither is set unless two frames have a bladder neck.

    Valsalva is where the bladder neck is lowest. Rest is how the clip starts, unless it starts in
    Valsalva. The highest position is no better guess at rest: it may be a squeeze.
    """
    by_frame = _neck_heights(case)
    if len(by_frame) < 2:
        return PelvicFloorOptions()
    frames = list(by_frame)
    heights = np.array(list(by_frame.values()))
    level = _running_median(heights)

    opening_frames = max(1, len(heights) // _OPENING_PARTS)
    opening = float(np.median(level[:opening_frames]))
    if opening > level.min() + _STRAINING_BELOW * np.ptp(level):
        rest = int(np.argmin(np.abs(heights[:opening_frames] - opening)))
    else:
        rest = int(level.argmax())
    # Of the frames on the plateau, the one that is typical of it rather than the noisiest.
    peak = int(np.argmin(np.abs(heights - level.min()) + np.abs(level - level.min())))
    if peak == rest:
        peak = -1
    return PelvicFloorOptions(rest_frame=frames[rest], peak_frame=frames[peak])


def _neck_heights(case: Case) -> dict[int, float]:
    back_organs = set(ORGANS) - set(_FRONT_ORGANS)
    needed = {}
    for frame, drawing in case.shapes.items():
        needed[frame] = {name: shape for name, shape in drawing.items() if name not in back_organs}
    front = replace(case, shapes=needed)

    heights = {}
    step = len(case.shapes) // _MOST_FRAMES_COMPARED + 1
    for frame in sorted(case.shapes)[::step]:
        height = on_frame(front, frame, areas=False).get(quantities.BLADDER_NECK_HEIGHT)
        if height and height.number is not None:
            heights[frame] = height.number
    return heights


def _running_median(values: Floats) -> Floats:
    reach = min(_MOST_SMOOTHING_FRAMES, len(values) // _FRAMES_FOR_SMOOTHING)
    windows = sliding_window_view(np.pad(values, reach, "edge"), 2 * reach + 1)
    return np.asarray(np.median(windows, axis=1))
