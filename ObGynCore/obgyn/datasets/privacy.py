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
from obgyn.scans.area import scan_outline
from obgyn.scans.calibration import Calibration

LOOK_AT_THE_IMAGES = (
    "Text inside the scan area is not removed: look through the images before you share them."
)
_AROUND_SHAPES = 1.08


def pseudonymiser() -> Callable[[str], str]:
    """Keyed by a secret that stays on this machine. A plain hash of an ID could be reversed by trying every ID."""
    path = home() / "pseudonym.key"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with (
            suppress(FileExistsError),
            open(path, "x", opener=lambda name, flags: os.open(name, flags, 0o600)) as file,
        ):
            file.write(secrets.token_hex(32))
        key = path.read_bytes().strip()
    except OSError as error:
        raise ObGynError(
            f"Can't keep the key of the pseudonyms in {path}: {error.strerror}."
        ) from error
    if len(key) < 32:
        raise ObGynError(
            f"{path} is damaged. Restore it, or remove it to give every patient a new pseudonym."
        )
    return lambda identity: hmac.new(key, os.fsencode(identity), "sha256").hexdigest()[:16]


def blanked(frame: Pixels, calibration: Calibration, index: int, shapes: Drawing) -> Pixels:
    """Only the echoes stay, within the scanner's own regions if it gave any, and whatever was labelled."""
    kept, (height, width) = np.zeros_like(frame), frame.shape
    for box, _ in calibration.panes(index, (0, 0, width - 1, height - 1)):
        x0, y0, x1, y1 = map(round, box)
        pane = frame[y0 : y1 + 1, x0 : x1 + 1]
        if min(pane.shape) >= 8 and len(outline := scan_outline(pane)):
            fill(kept, np.add(outline, (x0, y0)), 1)
    if shapes:
        hull = convex_hull(np.vstack([shape.trace() for shape in shapes.values()] * 4))
        fill(kept, hull.mean(axis=0) + (hull - hull.mean(axis=0)) * _AROUND_SHAPES, 1)
    return np.asarray(frame * kept)
