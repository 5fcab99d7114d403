"""Outline what a box encloses, with the box assist."""

from __future__ import annotations

from functools import lru_cache
from pathlib import Path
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

_SURROUNDINGS = 2.5
_TIGHTNESS = (1.0, 0.87, 0.74)
"""SAM fills a box to its edges, and users draw loosely, so the box is also tried smaller."""


@lru_cache(maxsize=1)
def _sessions(folder: Path, modified: int) -> tuple[assist.AssistCard, list[Any]]:
    return assist.verified(folder), [open_session((folder / name).read_bytes(), name, WORKERS) for name in assist.PARTS]


def outline_box(frame: Pixels, box: Box, pixel: XY) -> tuple[list[tuple[Floats, float]], Method]:
    """Several readings of a box, each with SAM's own score from 0 to 1. The caller knows which is its anatomy."""
    if not assist.is_installed():
        raise ModelError("The box assist isn't installed. Run: obgyn models install assist --yes")
    card, (encoder, decoder) = _sessions(assist.folder(), (assist.folder() / assist.CARD).stat().st_mtime_ns)
    view = View.fitting(box, (card.side, card.side), pixel).warped(np.eye(2) * _SURROUNDINGS)
    features = encoder.run(None, {"image": view.sample(frame)[None, None].astype(np.float32)})
    corners, outlines = view.from_frame(np.reshape(box, (2, 2))), []
    for tightness in _TIGHTNESS:
        prompt = np.array(bounds(corners.mean(axis=0) + (corners - corners.mean(axis=0)) * tightness), np.float32)
        masks, scores = decoder.run(
            None, dict(zip(("fine", "middle", "coarse", "box"), [*features, prompt], strict=True))
        )
        for mask, score in zip(masks, scores, strict=True):
            if curves := closed_contours(mask):
                outlines.append((view.resized(mask.shape).to_frame(curves[0]), float(score)))
    method = Method("box assist (SAM 2.1 tiny)", "1", "not validated on labelled scans", card.sha256[assist.PARTS[0]])
    return outlines, method
