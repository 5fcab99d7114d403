"""Tell the user what the network saw of the plane and its landmarks."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from obgyn.messages import Message, joined
from obgyn.tasks.nuchal.landmarks import LANDMARKS

if TYPE_CHECKING:  # The network's libraries load only when it runs.
    from obgyn.tasks.nuchal.locate import Overview

_SEEN_IN_OLD_CASES = "Landmarks seen:"
"""Releases 0.1 and 0.2 stored a sentence that starts so."""


def plane_checks(overview: Overview) -> tuple[str, ...]:
    """A sentence on the plane, then the landmarks that the network didn't find.

    Those that it found are never listed. It finds most absent ones too, and a reader would take
    "nasal bone seen" for a normal marker.
    """
    unseen = [landmark for landmark in LANDMARKS if not overview.shows(landmark)]
    if not unseen:
        return (_plane(overview),)
    missing = Message(
        "Check the plane, as the model didn't find: {names}. This is no assessment of anatomy.",
        names=joined(unseen, ", "),
    )
    return _plane(overview), missing


def without_landmarks_seen(checks: Iterable[str]) -> list[str]:
    """A stored proposal's checks, less an earlier release's list of the landmarks seen."""
    return [check for check in checks if not check.startswith(_SEEN_IN_OLD_CASES)]


def _plane(overview: Overview) -> Message:
    """Whole sentences, as a stored check is translated only by looking it up."""
    if overview.is_standard and overview.face_down:
        return Message("Plane: standard, face down.")
    if overview.is_standard:
        return Message("Plane: standard, face up.")
    if overview.face_down:
        return Message("Plane: not standard, face down.")
    return Message("Plane: not standard, face up.")
