"""What keeps a patient out of a dataset: pseudonyms, and a blank screen around the scan."""

from __future__ import annotations

import hmac
import os
import secrets
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from obgyn.errors import ObGynError
from obgyn.files import home
from obgyn.geometry.raster import fill
from obgyn.geometry.rectangles import convex_hull
from obgyn.geometry.shapes import Drawing, Pixels
from obgyn.messages import Message
from obgyn.scans.area import scan_outline
from obgyn.scans.calibration import Calibration

LOOK_AT_THE_IMAGES = Message(
    "Text inside the scan area is not removed: look through the images before you share them."
)
_KEY_BYTES = 32
"""The size of SHA-256's own output."""
_PSEUDONYM_DIGITS = 16
"""64 bits, which no two of a site's patients share by chance."""
_OWNER_ONLY = 0o600
_SMALLEST_PANE_PX = 8
"""A narrower region holds no picture."""
_AROUND_SHAPES = 1.08
"""The labels' hull is grown by this factor, to keep the edge that they follow. Chosen by hand."""
_FEWEST_HULL_POINTS = 4
"""Qhull needs this many. Repeating the points gives a single ruler enough."""


def pseudonymiser() -> Callable[[str], str]:
    """A function from an identity to its pseudonym, keyed by a secret that stays on this machine.

    A plain hash of an ID could be reversed by trying every ID.
    """
    key = _key()

    def pseudonym(identity: str) -> str:
        return hmac.new(key, os.fsencode(identity), "sha256").hexdigest()[:_PSEUDONYM_DIGITS]

    return pseudonym


def _key() -> bytes:
    """This machine's secret, which is made on first use."""
    path = home() / "pseudonym.key"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with suppress(FileExistsError), open(path, "x", opener=_open_privately) as file:
            file.write(secrets.token_hex(_KEY_BYTES))
        key = path.read_bytes().strip()
    except OSError as error:
        raise ObGynError(
            Message(
                "Can't keep the key of the pseudonyms in {path}: {reason}.",
                path=path,
                reason=error.strerror,
            )
        ) from error
    if len(key) < _KEY_BYTES:
        raise ObGynError(
            Message(
                "{path} is damaged. Restore it, or remove it to give every patient a new "
                "pseudonym.",
                path=path,
            )
        )
    return key


def _open_privately(name: str, flags: int) -> int:
    return os.open(name, flags, _OWNER_ONLY)


def blanked(frame: Pixels, calibration: Calibration, index: int, shapes: Drawing) -> Pixels:
    """A frame that is black but for its echoes and whatever was labelled.

    If the scanner gave regions, only the echoes within them stay.
    """
    height, width = frame.shape
    kept = np.zeros_like(frame)
    for pane in calibration.panes(index, (0, 0, width - 1, height - 1)):
        x0, y0, x1, y1 = map(round, pane.box)
        picture = frame[y0 : y1 + 1, x0 : x1 + 1]
        if min(picture.shape) < _SMALLEST_PANE_PX:
            continue
        outline = scan_outline(picture)
        if len(outline):
            fill(kept, np.add(outline, (x0, y0)), 1)
    if shapes:
        traces = [shape.trace() for shape in shapes.values()]
        hull = convex_hull(np.vstack(traces * _FEWEST_HULL_POINTS))
        centre = hull.mean(axis=0)
        fill(kept, centre + (hull - centre) * _AROUND_SHAPES, 1)
    return np.asarray(frame * kept)
