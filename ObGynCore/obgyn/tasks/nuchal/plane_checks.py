"""Tell the user what the network saw of the plane and its landmarks."""

from __future__ import annotations

from obgyn.messages import Message, joined
from obgyn.tasks.nuchal.landmarks import LANDMARKS
from obgyn.tasks.nuchal.locate import Overview


def plane_checks(overview: Overview) -> tuple[str, ...]:
    """A sentence on the plane, then the landmarks that were seen and those that weren't."""
    seen = []
    unseen = []
    for landmark in LANDMARKS:
        if overview.shows(landmark):
            seen.append(landmark)
        else:
            unseen.append(landmark)
    checks = [_plane(overview)]
    if seen:
        checks.append(Message("Landmarks seen: {names}.", names=joined(seen, ", ")))
    if unseen:
        checks.append(Message("Landmarks not clearly seen: {names}.", names=joined(unseen, ", ")))
    return tuple(checks)


def _plane(overview: Overview) -> Message:
    """Whole sentences, as a stored check is translated only by looking it up."""
    if overview.is_standard and overview.face_down:
        return Message("Plane: standard, face down.")
    if overview.is_standard:
        return Message("Plane: standard, face up.")
    if overview.face_down:
        return Message("Plane: not standard, face down.")
    return Message("Plane: not standard, face up.")
