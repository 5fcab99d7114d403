"""Outline what a box encloses, with the box assist."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np

from obgyn.cases.case import Method
from obgyn.errors import ModelError
from obgyn.geometry.contours import closed_contours
from obgyn.geometry.shapes import XY, Box, Floats, Pixels, bounds
from obgyn.geometry.views import View
from obgyn.models import assist
from obgyn.models.runtime import open_session
from obgyn.parallel import WORKERS

SURROUNDINGS = 2.5
TIGHTNESS = (1.0, 0.87, 0.74)
"""SAM fills a box to its edges, and users draw loosely, so the box is also tried smaller."""
_loading = Lock()


@dataclass(frozen=True, eq=False)
class Encoded:
    """A view as SAM has seen it. That is the slow step: each box in it then takes a tenth as long."""

    view: View
    features: list[Floats]


class Assist:
    def __init__(self, folder: Path) -> None:
        card = assist.verified(folder)
        self.size = card.side, card.side
        self.method = Method(
            "box assist (SAM 2.1 tiny)",
            "1",
            "not validated on labelled scans",
            card.sha256[assist.PARTS[0]],
        )
        self._sessions: list[Any] = [
            open_session((folder / name).read_bytes(), name, WORKERS) for name in assist.PARTS
        ]

    def encode(self, frame: Pixels, view: View) -> Encoded:
        return Encoded(
            view,
            self._sessions[0].run(
                None, {"image": view.sample(frame)[None, None].astype(np.float32)}
            ),
        )

    def masks(
        self, encoded: Encoded, box: Box, tightness: float = 1.0
    ) -> list[tuple[Floats, float]]:
        """Three readings of a box in the view's pixels: logits at a quarter of its size, and SAM's score of them."""
        corners = np.reshape(box, (2, 2))
        prompt = np.array(
            bounds(corners.mean(axis=0) + (corners - corners.mean(axis=0)) * tightness), np.float32
        )
        inputs = dict(
            zip(("fine", "middle", "coarse", "box"), [*encoded.features, prompt], strict=True)
        )
        masks, scores = self._sessions[1].run(None, inputs)
        return list(zip(masks, scores.tolist(), strict=True))


@lru_cache(maxsize=1)
def _load(folder: Path, modified: int) -> Assist:
    return Assist(folder)


def load_assist() -> Assist:
    if not assist.is_installed():
        raise ModelError("The box assist isn't installed. Run: obgyn models install assist --yes")
    with _loading:
        return _load(assist.folder(), (assist.folder() / assist.CARD).stat().st_mtime_ns)


def outline_box(frame: Pixels, box: Box, pixel: XY) -> tuple[list[Floats], Method]:
    """Several readings of a box. The caller knows which is its anatomy."""
    sam = load_assist()
    encoded = sam.encode(frame, View.fitting(box, sam.size, pixel).warped(np.eye(2) * SURROUNDINGS))
    seen = bounds(encoded.view.from_frame(np.reshape(box, (2, 2))))
    outlines = [
        encoded.view.resized(mask.shape).to_frame(curve)
        for tightness in TIGHTNESS
        for mask, _ in sam.masks(encoded, seen, tightness)
        for curve in closed_contours(mask)[:1]
    ]
    return outlines, sam.method
