"""The card that says what a model is, how it was made and how far to trust it."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from obgyn import documents
from obgyn.errors import ModelError
from obgyn.files import write_text

FORMAT_VERSION = 1
SHIPPED = Path(__file__).parent / "shipped"

Family = Literal[
    "compact",
    "unet",
    "unet++",
    "deeplabv3",
    "resunet",
    "fpn",
    "linknet",
    "dropout-unet",
    "forest",
    "vgg",
]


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
    family: Family = "compact"
    """Every family but ours gives maps at the input's size, and looks once at the whole scan."""

    def __post_init__(self) -> None:
        # timm would go online for a name with a prefix such as `hf-hub:`.
        if not re.fullmatch(r"[\w.-]*", self.encoder):
            raise ModelError(f"{self.encoder} isn't the name of an encoder.")
        if (
            not all(32 <= side <= 2048 and side % 32 == 0 for side in self.input_size)
            or len(self.decoder_channels) > 5
        ):
            raise ModelError(
                "An input's sides are multiples of 32 up to 2048, and a decoder has at most 5 blocks."
            )

    @property
    def map_size(self) -> tuple[int, int]:
        stride = 32 >> len(self.decoder_channels) if self.family == "compact" else 1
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
    refuses: bool = True
    """Whether it has learned to tell other anatomy. If not, the shipped model does that for it."""
    patients: tuple[str, ...] = ()
    """Pseudonyms of the patients that it learned from, so that it is never tested on them."""
    rival_sha256: str = ""
    rival_results: Mapping[str, float] = field(default_factory=dict)
    """Those of the model that was in use when this one was trained, on the same cases as `results`."""


def read_card(model: Path) -> Card:
    path = model.with_suffix(".json")
    if not path.is_file():
        raise ModelError(f"The model's card, {path}, is missing. Keep it beside the model.")
    return documents.read(path, Card, "model-card", FORMAT_VERSION)


def write_card(card: Card, model: Path) -> None:
    write_text(
        model.with_suffix(".json"), documents.dumps(card, "model-card", FORMAT_VERSION, indent=2)
    )
