"""What the finders ask of a network, whether it runs in ONNX Runtime or is being trained."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from obgyn.geometry.shapes import Floats, Pixels
from obgyn.geometry.views import View
from obgyn.models.card import Architecture

AS_IS = ((1, 1),)
BOTH_WAYS = ((1, 1), (-1, 1))
"""As it is, and mirrored left to right."""


class Predictor(Protocol):
    """Anything that runs a network."""

    architecture: Architecture

    def predict(self, images: Pixels) -> tuple[Floats, Floats]:
        """Images shaped (n, height, width) to the logits of maps and of scores."""


def look(
    predictor: Predictor, frame: Pixels, view: View, mirrors: Sequence[tuple[int, int]] = AS_IS
) -> tuple[Floats, Floats]:
    """Maps and scores of one view, for each (x, y) mirroring of it. The maps are mirrored back."""
    image = view.sample(frame)
    mirrored_maps, scores = predictor.predict(np.stack([image[::y, ::x] for x, y in mirrors]))
    maps = []
    for mirrored, (x, y) in zip(mirrored_maps, mirrors, strict=True):
        maps.append(mirrored[:, ::y, ::x])
    return np.stack(maps), scores


def sigmoid(logits: Floats | float) -> Floats:
    """Logits as chances. Written with tanh, which doesn't overflow."""
    return np.asarray(0.5 + 0.5 * np.tanh(np.divide(logits, 2)))
