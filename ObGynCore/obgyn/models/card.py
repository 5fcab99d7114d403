"""The card that says what a model is, how it was made and how far to trust it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from obgyn import documents
from obgyn.errors import ModelError
from obgyn.files import replacing

FORMAT_VERSION = 1
SHIPPED = Path(__file__).parent / "shipped"


@dataclass(frozen=True)
class Architecture:
    """All that is needed to rebuild the network in torch."""

    encoder: str
    decoder_channels: tuple[int, ...]
    """Each block doubles the size of the encoder's deepest map, which is 1/32 of the input."""
    maps: tuple[str, ...]
    """Labels of the `maps` output's channels."""
    scores: tuple[str, ...]
    """Labels of the `scores` output, which describe the whole input."""
    input_size: tuple[int, int]
    """Width and height."""

    @property
    def map_size(self) -> tuple[int, int]:
        stride = 32 >> len(self.decoder_channels)
        return self.input_size[0] // stride, self.input_size[1] // stride


@dataclass(frozen=True)
class Card:
    name: str
    release: str
    task: str
    architecture: Architecture
    sha256: str
    command: str
    training_data: tuple[str, ...]
    """Each set with its credit and licence."""
    input_scaling: str = "One grey channel, 0 to 255, square pixels; the network standardises it"
    evidence: str = "not validated on labelled scans"
    results: Mapping[str, float] = field(default_factory=dict)
    limits: tuple[str, ...] = ()


def read_card(model: Path) -> Card:
    path = model.with_suffix(".json")
    if not path.is_file():
        raise ModelError(f"The model's card, {path}, is missing. Keep it beside the model.")
    return documents.loads(path.read_bytes(), Card, "model-card", FORMAT_VERSION)


def write_card(card: Card, model: Path) -> None:
    with replacing(model.with_suffix(".json")) as draft:
        draft.write_text(documents.dumps(card, "model-card", FORMAT_VERSION, indent=2), encoding="utf-8")
