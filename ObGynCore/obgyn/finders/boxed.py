"""Outline what a box encloses, with the box assist."""

from __future__ import annotations

from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from obgyn.cases.case import Method
from obgyn.errors import ModelError, Refusal
from obgyn.geometry.contours import closed_contours
from obgyn.geometry.shapes import XY, Box, Floats, Pixels, bounds
from obgyn.geometry.views import View
from obgyn.models import assist
from obgyn.models.runtime import open_session
from obgyn.parallel import WORKERS

_SURROUNDINGS = 1.6


@lru_cache(maxsize=1)
def _sessions(folder: Path, modified: int) -> tuple[assist.AssistCard, list[Any]]:
    return assist.verified(folder), [open_session((folder / name).read_bytes(), name, WORKERS) for name in assist.PARTS]


def outline_box(frame: Pixels, box: Box, pixel: XY) -> tuple[Floats, Method]:
    if not assist.is_installed():
        raise ModelError("The box assist isn't installed. Run: obgyn models install assist --yes")
    card, (encoder, decoder) = _sessions(assist.folder(), (assist.folder() / assist.CARD).stat().st_mtime_ns)
    view = View.fitting(box, (card.side, card.side), pixel).warped(np.eye(2) * _SURROUNDINGS)
    features = encoder.run(None, {"image": view.sample(frame)[None, None].astype(np.float32)})
    prompt = np.array(bounds(view.from_frame(np.reshape(box, (2, 2)))), np.float32)
    masks, scores = decoder.run(None, dict(zip(("fine", "middle", "coarse", "box"), [*features, prompt], strict=True)))
    curves = closed_contours(masks[scores.argmax()])
    if not curves:
        raise Refusal("The box assist found nothing in the box. Draw it by hand.")
    method = Method("box assist (SAM 2.1 tiny)", "1", "not validated on labelled scans", card.sha256[assist.PARTS[0]])
    return view.resized(masks.shape[1:]).to_frame(curves[0]), method
