"""Outline what a box encloses, with the box assist, which is SAM 2.1."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from threading import Lock

import numpy as np

from obgyn.cases.method import Method
from obgyn.errors import ModelError
from obgyn.geometry.contours import closed_contours
from obgyn.geometry.shapes import XY, Box, Floats, Pixels, bounds
from obgyn.geometry.views import View
from obgyn.messages import Message
from obgyn.models import assist
from obgyn.models.runtime import open_session
from obgyn.parallel import WORKERS

SURROUNDINGS = 2.5
"""The side of the view that SAM sees, over that of the box in it. Chosen by hand."""
TIGHTNESS = (1.0, 0.87, 0.74)
"""SAM fills a box to its edges, and users draw loosely, so a box is tried at each of these sizes.

Chosen by hand.
"""

_loading = Lock()


@dataclass(frozen=True, eq=False)
class Encoded:
    """SAM's features of a view. They are the slow step: each box then takes a tenth as long."""

    view: View
    features: list[Floats]


@dataclass(frozen=True, eq=False)
class Mask:
    """One of SAM's answers to a box."""

    logits: Floats
    """Positive inside, at a quarter of the view's size."""
    score: float
    """SAM's own estimate of its overlap with the truth."""


class Assist:
    """SAM's image encoder and mask decoder, loaded from an installed folder."""

    def __init__(self, folder: Path) -> None:
        card = assist.verified(folder)
        encoder, decoder = assist.PARTS
        self.size = card.side, card.side
        self.method = Method(
            Message("box assist (SAM 2.1 tiny)"),
            "1",
            Message("not validated on labelled scans"),
            card.sha256[encoder],
        )
        self._encoder = open_session((folder / encoder).read_bytes(), encoder, WORKERS)
        self._decoder = open_session((folder / decoder).read_bytes(), decoder, WORKERS)

    def encode(self, frame: Pixels, view: View) -> Encoded:
        """Compute the features of a view of a frame."""
        image = view.sample(frame)[None, None].astype(np.float32)
        return Encoded(view, self._encoder.run(None, {"image": image}))

    def masks(self, encoded: Encoded, box: Box, tightness: float = 1.0) -> list[Mask]:
        """SAM's three masks for a box in the view's pixels, once it is scaled by `tightness`."""
        corners = np.reshape(box, (2, 2))
        centre = corners.mean(axis=0)
        prompt = np.array(bounds(centre + (corners - centre) * tightness), np.float32)
        fine, middle, coarse = encoded.features
        inputs = {"fine": fine, "middle": middle, "coarse": coarse, "box": prompt}
        logits, scores = self._decoder.run(None, inputs)
        return list(map(Mask, logits, scores.tolist()))


@lru_cache(maxsize=1)
def _load(folder: Path, modified_ns: int) -> Assist:
    """The card's time is part of the cache's key, so that a new installation is loaded anew."""
    return Assist(folder)


def load_assist() -> Assist:
    """The installed assist, loaded once. Raises ModelError if there is none."""
    if not assist.is_installed():
        raise ModelError("The box assist isn't installed. Run: obgyn models install assist --yes")
    card = assist.folder() / assist.CARD
    with _loading:
        return _load(assist.folder(), card.stat().st_mtime_ns)


def outline_box(frame: Pixels, box: Box, pixel: XY) -> tuple[list[Floats], Method]:
    """Candidate outlines for a box, and their method. The caller knows which is its anatomy."""
    sam = load_assist()
    view = View.fitting(box, sam.size, pixel).warped(np.eye(2) * SURROUNDINGS)
    encoded = sam.encode(frame, view)
    box_in_view = bounds(view.from_frame(np.reshape(box, (2, 2))))
    outlines = []
    for tightness in TIGHTNESS:
        for mask in sam.masks(encoded, box_in_view, tightness):
            contours = closed_contours(mask.logits)
            if contours:
                outlines.append(view.resized(mask.logits.shape).to_frame(contours[0]))
    return outlines, sam.method
