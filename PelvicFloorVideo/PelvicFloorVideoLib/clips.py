"""Say how a clip is to be read, and move among its frames."""

from __future__ import annotations

from collections.abc import Sequence

from obgyn.cases.hint import Hint
from obgyn.errors import ObGynError
from obgyn.messages import Message
from obgyn.results.findings import Phase
from obgyn.tasks.pelvic_floor.editor import confirmed, edited_shapes
from obgyn.tasks.pelvic_floor.manoeuvre import (
    phase_frame,
    with_phase_frame,
    with_phases_found,
    with_phases_freed,
)
from obgyn.tasks.pelvic_floor.parts import TRACKED_LANDMARKS, PelvicFloorOptions
from obgyn_slicer.session import Session
from obgyn_slicer.tools import proposing
from obgyn_slicer.tools.options import set_options

_PHASES = {"rest": Phase.REST, "peak": Phase.VALSALVA}
_NO_FRAME = -1
"""For an edit that concerns the whole clip."""
_UNCERTAIN_FRAMES = 10
"""So many of the least certain frames are gone through in turn. Chosen by hand."""


def set_orientation(session: Session, orientation: str, overwrite: bool, wait: bool) -> None:
    """Say which way the picture lies, and propose again if there was a proposal."""
    if session.case.proposal:
        hint = Hint(options=PelvicFloorOptions(orientation=orientation))
        proposing.measure(session, hint, overwrite, wait)
    else:
        set_options(session, orientation=orientation)


def set_interpolation(session: Session, between: str) -> None:
    """Choose how the frames between key frames are filled, and fill them again."""
    case = session.settled()
    case = case.with_inputs(options=case.options.changed(between=between))
    session.edit(case, _NO_FRAME, *edited_shapes(case))


def use_frame_as(session: Session, phase: str) -> None:
    """Make the frame in view the `rest` or the `peak` frame."""
    if not session.case.drawing(session.frame):
        raise ObGynError("This frame has no outlines to measure.")
    session.change(with_phase_frame(session.settled(), _phase_named(phase), session.frame))


def find_phases(session: Session) -> None:
    """Find rest and Valsalva from the curve again, and go to Valsalva."""
    session.change(with_phases_freed(session.settled()))
    session.show_measured()


def confirm_frame(session: Session, names: Sequence[str]) -> None:
    """Vouch for shapes of the frame in view, or for all of it.

    A landmark that had been lost there is followed again from there.
    """
    frame = session.frame
    before = session.settled()
    lost = []
    for landmark, organ in TRACKED_LANDMARKS.items():
        is_named = not names or landmark in names or organ in names
        if is_named and landmark not in before.drawing(frame):
            lost.append(landmark)
    session.edit(with_phases_found(confirmed(before, frame, *names)), frame, *lost)


def go_to_phase(session: Session, phase: str) -> None:
    """Go to the `rest` or the `peak` frame."""
    session.go_to(phase_frame(session.case, _phase_named(phase)))


def _phase_named(name: str) -> Phase:
    if name not in _PHASES:
        raise ObGynError(Message("A frame is for rest or peak, not {name}.", name=name))
    return _PHASES[name]


def next_key_frame(session: Session) -> None:
    """Go to the next key frame, and from the last to the first."""
    key_frames = session.case.key_frames
    if not key_frames:
        raise ObGynError("There is no key frame yet. Correct an outline to make one.")
    in_view = session.frame
    later = [frame for frame in key_frames if frame > in_view]
    session.go_to(min(later or key_frames))


def least_certain_frame(session: Session) -> None:
    """Go to the least certain frame that isn't a key frame, or to the next after this one."""
    case = session.case
    certainty = case.proposal.certainty if case.proposal else {}
    uncorrected = certainty.keys() - case.key_frames.keys()
    ranked = sorted(uncorrected, key=certainty.__getitem__)[:_UNCERTAIN_FRAMES]
    if not ranked:
        raise ObGynError("There is no uncorrected frame from the model.")
    place = 0
    if session.frame in ranked:
        place = (ranked.index(session.frame) + 1) % len(ranked)
    session.go_to(ranked[place])
